"""A session's turns as blocks of lines, for playing, watching and replay alike."""

from rich.text import Text

from codeturn.sessions import display
from codeturn.sessions.events import Replied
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
        """While a session is played, a person sees what a model would: diffs come with detail."""
        self._detailed = detailed
        self._made: dict[int, tuple[Turn, Block]] = {}

    def blocks(self, state: State) -> list[Block]:
        for turn in state.turns:
            if turn.number not in self._made or self._made[turn.number][0] is not turn:
                self._made[turn.number] = turn, self._turn(turn, state)
        blocks = [self._made[turn.number][1] for turn in state.turns]
        if state.reply:
            blocks.append(thinking(state, _whole(state.reply)))
        if state.end:
            blocks.append(_ending(state))
        return blocks

    def _turn(self, turn: Turn, state: State) -> Block:
        outcome, language = turn.outcome, state.task.language
        by = f" · {turn.actor}" if turn.actor != state.player else ""
        waiting = "unfinished" if self._detailed else "running"
        ending = Text(display.ending(outcome), outcomes.role(outcome)) if outcome else Text(waiting)
        found = [Line(lines.safe(f"Turn {turn.number}{by}", "bold"), "rule", ending)]
        if turn.reply:
            found += lines.prose(commentary(state, turn.reply), "muted", _THOUGHT)
            if self._detailed:
                found += lines.prose(display.spending(turn.reply.usage), "muted", _THOUGHT)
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
        return (*found, BLANK)


def thinking(state: State, text: str) -> Block:
    """A model's reply that no turn has followed yet."""
    heading = Line(lines.safe(str(state.player), "bold"), "rule", Text())
    return (heading, *lines.prose(text, "muted", _THOUGHT), BLANK)


def notice(text: str, role: str) -> Block:
    return (*lines.prose(text, role), BLANK)


def verdict_role(solved: bool | None) -> str:
    return "warning" if solved is None else "success" if solved else "error"


def _whole(reply: Replied) -> str:
    return f"{reply.reasoning}\n\n{reply.text}".strip()


def _ending(state: State) -> Block:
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
    took = f" · {display.counted(len(state.turns), 'turn')} · {display.clock(state.active)}"
    return (*found, Line(Text.assemble(verdict, (took, "muted"))))
