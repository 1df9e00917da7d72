"""What stands beside the transcript: the task, the answer so far, and the latest tests."""

from rich.text import Text

from codeturn.sessions import display
from codeturn.sessions.state import State
from codeturn.tasks.environments import environment_of
from codeturn.tasks.model import TaskView
from codeturn.tasks.syntax import functions
from codeturn.tui.render import lines, outcomes
from codeturn.tui.render.lines import BLANK, Block, Line

_MAX_SCORES = 30


def task(view: TaskView, with_grading: bool = True) -> Block:
    found = lines.prose_with_code(view.instructions, view.language)
    if with_grading:
        found += [BLANK, *lines.prose(environment_of(view).graded, "muted")]
    return tuple(found)


def answer_in_brief(state: State, named_turn: int | None = None) -> str:
    handed_in = state.answer(named_turn, state.end.answer if state.end else "")
    takes = environment_of(state.task).takes
    if takes == "flag":
        return (
            f"the flag {display.one_line(handed_in.text)}"
            if handed_in.text
            else "the flag that you give"
        )
    if takes and (
        names := [handed_in.text] * bool(handed_in.text) or functions.candidates(handed_in.solution)
    ):
        return f"the function {names[0]}"
    if environment_of(state.task).has_solution:
        size = display.counted(len(handed_in.solution.splitlines()), "line")
        return f"the solution ({size})" if handed_in.solution else "nothing yet"
    if handed_in.turn is None:
        return "the files as they are" if state.turns and _is_bash(state) else "nothing yet"
    if _is_bash(state):
        return f"the files, and turn {handed_in.turn}'s output"
    if any(turn.outcome and turn.outcome.tables for turn in state.turns):
        return f"the tables, and turn {handed_in.turn}'s result"
    return f"turn {handed_in.turn}'s result"


def answer(state: State, named_turn: int | None = None) -> Block:
    handed_in = state.answer(named_turn)
    said = answer_in_brief(state, named_turn)
    brief = lines.prose(f"{said[0].upper()}{said[1:]}.", "muted")
    if environment_of(state.task).has_solution:
        return tuple(lines.code(handed_in.solution, "python") if handed_in.solution else brief)
    if handed_in.outcome is None or environment_of(state.task).takes:
        return tuple(brief)
    return (*brief, *(outcomes.output(handed_in.outcome) or lines.prose("(no output)", "muted")))


def tests(state: State) -> Block:
    if (final := state.scores.get("strict")) and final.results:
        return _tests("At the end", final.value, outcomes.results(final.results))
    for turn in reversed(state.turns):
        if turn.outcome and turn.outcome.score is not None:
            results = outcomes.results(turn.outcome.results)
            return _tests(f"Check at turn {turn.number}", turn.outcome.score, results)
    if told := [
        f"Turn {turn.number}: {display.reward(turn.outcome.rewards[state.rules.grader])}"
        for turn in state.turns[-_MAX_SCORES:]
        if turn.outcome and state.rules.grader in turn.outcome.rewards
    ]:
        is_hidden = state.rules.feedback == "none" and not state.end
        return tuple(
            lines.prose("Scores are not shown." if is_hidden else "\n".join(told), "muted")
        )
    why = "No check yet." if state.rules.allows_checks else "The rules allow no check."
    return tuple(lines.prose(why, "muted"))


def _tests(when: str, score: float, results: list[Line]) -> Block:
    verdict = ("passed", "strong.success") if score == 1 else ("failed", "strong.error")
    return (Line(Text.assemble((f"{when}: ", "muted"), verdict), "words"), *results)


def _is_bash(state: State) -> bool:
    return state.task.language == "bash"
