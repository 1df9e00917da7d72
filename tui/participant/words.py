"""What the pages between tasks say."""

from rich.text import Text

from codeturn.sessions.state import State
from codeturn.studies.study.steps import ConsentStep, TaskStep
from codeturn.tui.render import lines
from codeturn.tui.render.lines import BLANK, Block, Line
from codeturn.tui.screens.help import rules_text

_LANGUAGES = {"bash": "Bash", "sql": "SQL", "python": "Python"}
_CLOCK = (
    "The clock starts when the task appears. Pause stops it and hides the task. If your connection"
    " drops, the clock stops and your work is kept."
)


def paragraphs(*parts: str | tuple[str, str]) -> Block:
    """Each part is a text, or a text and its style. Empty ones are left out."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return tuple(
        line for text, style in styled if text for line in (*lines.prose(text, style), BLANK)
    )


def progress(step: TaskStep) -> str:
    return f"{'Practice' if step.practice else 'Task'} {step.number} of {step.total}"


def consent(step: ConsentStep) -> Block:
    changed = "These words have changed since you agreed to them. Please read them again."
    return paragraphs((changed * step.changed, "warning"), step.text)


def before(step: TaskStep, problem: str) -> Block:
    """Nothing here gives the task away, because the clock is not running."""
    marks = Text.assemble(
        ("● " * (step.number - 1), "success"),
        ("◉ ", "strong.primary"),
        ("○ " * (step.total - step.number), "muted"),
    )
    if step.failed:
        opening = "This task could not be run or graded. That is our fault, and not yours."
    elif step.session:
        opening = "Your work on this task is kept, and its clock is stopped."
    elif step.practice:
        opening = "This is practice, and does not count. A guide takes you through the screen."
    else:
        opening = f"The next task is in {_LANGUAGES[step.task.language]}."
    told = paragraphs(
        (problem, "error"), (opening, "bold"), step.instructions, rules_text(step.rules), _CLOCK
    )
    return (*[Line(marks, "words"), BLANK] * (1 < step.total <= 100), *told)


def after(step: TaskStep, state: State) -> tuple[str, Block] | None:
    """A title and a text. A verdict would colour the answers to questions, and later tasks."""
    reason = state.end.reason if state.end else ""
    if step.practice:
        verdict = ("You solved it.", "strong.success") if state.solved else "That was not solved."
        more = "In the tasks that count, you will not be told the result at the end."
        return "Result", paragraphs(reason, verdict, more)
    if reason:
        return "This task is over", paragraphs((reason, "bold"), "Your work was handed in.")
    return None


def completion(code: str) -> Block:
    return paragraphs(
        "That was the last task. Thank you for taking part.",
        "Your completion code is:",
        (code, "strong.success"),
        "Give it to the researcher. Your participant code will bring you back to this page.",
    )
