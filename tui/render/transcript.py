"""A session's turns as blocks of lines, for playing, watching and replay alike."""

from rich.text import Text

from codeturn.sessions import display
from codeturn.sessions.events import Replied, Usage
from codeturn.sessions.players.conversation import commentary
from codeturn.sessions.state import State, Turn
from codeturn.sessions.store.summary import Summary
from codeturn.tui.render import lines, outcomes
from codeturn.tui.render.lines import BLANK, Block, Line

_PROMPTS = {"bash": "$ ", "sql": "> ", "python": ">>> ", "text": "→ "}
_THOUGHT = Text("┃ ", "rule")


class Transcript:
    """Keeps each turn's block, so that a new turn costs the same however many came before."""

    def __init__(self, *, detailed: bool) -> None:
        """In play, a person sees only what a model would: diffs and notes come with detail."""
        self._detailed = detailed
        self._made: dict[int, tuple[object, Block]] = {}

    def blocks(self, state: State, skipped: int = 0) -> list[Block]:
        """One for each turn after the `skipped` ones, and then what has followed them."""
        blocks = [self._kept(turn, state) for turn in state.turns[skipped:]]
        blocks += [thinking(state, _whole(reply)) for reply in state.replies]
        return [*blocks, ending(state)] if state.end else blocks

    def _kept(self, turn: Turn, state: State) -> Block:
        key = turn, display.remarks(state, turn.number, self._detailed)
        if turn.number not in self._made or self._made[turn.number][0] != key:
            self._made[turn.number] = key, self.turn(turn, state)
        return self._made[turn.number][1]

    def turn(self, turn: Turn, state: State) -> Block:
        outcome, language = turn.outcome, state.task.language
        heading = [f"Turn {turn.number}", str(turn.actor) * (turn.actor != state.player)]
        if self._detailed and turn.active is not None:
            heading.append(f"at {display.clock(turn.active)}")
        waiting = "unfinished" if self._detailed else "running"
        how = Text(display.ending(outcome), outcomes.role(outcome)) if outcome else Text(waiting)
        found = [Line(lines.safe(" · ".join(filter(None, heading)), "bold"), "rule", how)]
        for reply in turn.replies:
            found += lines.prose(commentary(state, reply), "muted", _THOUGHT)
            if self._detailed:
                found += lines.prose(_expense(reply), "muted", _THOUGHT)
        if turn.proposed:
            found += lines.prose("The model's action, before it was changed:", "warning")
            found += lines.plain(turn.proposed, "muted", 2)
        if turn.action:
            is_other_file = (action := turn.parsed) and action.path and action.path[-3:] != ".py"
            found += lines.code(
                turn.action, "text" if is_other_file else language, _PROMPTS[language]
            )
        if outcome:
            found += outcomes.output(outcome)
            found += [line for note in outcome.notes for line in lines.prose(note, "warning")]
            found += outcomes.changes(outcome, diffs=self._detailed)
            if self._detailed and outcome.solution is not None:
                found += outcomes.revision(state.answer(turn.number - 1).solution, outcome.solution)
        return (*found, *remark_lines(state, turn.number, self._detailed), BLANK)


def remark_lines(state: State, turn: int, with_notes: bool = True) -> Block:
    return tuple(lines.prose("\n".join(display.remarks(state, turn, with_notes)), "primary"))


def thinking(state: State, text: str) -> Block:
    """A model's reply that no turn has followed yet."""
    heading = Line(lines.safe(str(state.holder), "bold"), "rule", Text())
    return (heading, *lines.prose(text, "muted", _THOUGHT), BLANK)


def notice(text: str, role: str) -> Block:
    return (*lines.prose(text, role), BLANK)


def verdict_role(solved: bool | None) -> str:
    return "warning" if solved is None else "success" if solved else "error"


def _whole(reply: Replied) -> str:
    return f"{reply.reasoning}\n\n{reply.text}".strip()


def _expense(reply: Replied) -> str:
    spent = display.spending(reply.usage) if reply.usage != Usage() or reply.duration else ""
    return " · ".join(
        filter(None, [display.duration(reply.duration) * bool(reply.duration), spent])
    )


def ending(state: State) -> Block:
    """The verdict comes last, where it stays in view however many tests there are."""
    assert state.end is not None
    found = [Line(Text("Result", "bold"), "rule")]
    if state.end.answer_turn:
        found += lines.prose(f"The answer was taken from turn {state.end.answer_turn}.", "muted")
    if score := state.scores.get("strict"):
        found += outcomes.results(score.results)
    found += lines.prose(state.end.reason, "warning")
    found += lines.prose(display.scores(state).capitalize(), "muted")
    verdict = Summary.of(state).verdict.capitalize(), f"strong.{verdict_role(state.solved)}"
    took = f" · {display.counted(len(state.turns), 'turn')}"
    took += f" · {display.clock(state.active)}" * (state.active is not None)
    return (*found, Line(Text.assemble(verdict, (took, "muted"))))
