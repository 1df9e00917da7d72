"""The limits and feedback of a session. They are the same for people and models."""

from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from codeturn.errors import BadInput
from codeturn.sandbox.records import Record
from codeturn.tasks.environments import environment_of
from codeturn.tasks.model import TaskView

Feedback = Literal["none", "score", "tests"]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=7 * 24 * 3600)]


class Rules(Record, frozen=True, forbid_unknown_fields=True):
    """No limit has a default, so a log always spells out those that it was played under."""

    name: str
    max_turns: Annotated[int, msgspec.Meta(ge=1)]
    timeout: _Seconds
    """For one action."""
    time_limit: _Seconds | None
    """For the session, in active time."""
    max_output: Annotated[int, msgspec.Meta(ge=100, le=1_000_000)]
    max_checks: Annotated[int, msgspec.Meta(ge=0)]
    feedback: Feedback
    grader: Literal["strict", "paper"] = "strict"
    """Whose score says whether the session is solved."""
    every_turn: bool = False
    """Each turn is scored and the player told. A score of 1 ends it, and the best turn counts."""
    intercode_shell: bool = False
    interactive: bool = True
    """If not, Python code becomes the solution as it is, and runs only under the tests."""
    test_timeout: _Seconds | None = None
    """For a Python solution's tests, in place of the task's own limit."""

    @property
    def allows_checks(self) -> bool:
        return self.max_checks > 0 and self.feedback != "none"


STANDARD = Rules(
    name="standard",
    max_turns=30,
    timeout=30.0,
    time_limit=None,
    max_output=16_000,
    max_checks=3,
    feedback="tests",
)
PRESETS = ("standard", "paper")
_PAPER = replace(STANDARD, name="paper", grader="paper", max_checks=0, feedback="none")
_TRY_AGAIN = replace(_PAPER, max_turns=10, every_turn=True, feedback="score")


class RuleChoice(Record, frozen=True):
    """A preset and changes to it. What `paper` means depends on the task."""

    name: str = "standard"
    changes: dict[str, object] = {}

    def for_task(self, task: TaskView, strategy: str | None = None) -> Rules:
        preset = _paper(task) if self.name == "paper" else STANDARD
        return self.applied_to(_under(strategy, preset, task))

    def applied_to(self, preset: Rules) -> Rules:
        try:
            return msgspec.convert(msgspec.structs.asdict(preset) | self.changes, Rules)
        except msgspec.ValidationError as error:
            raise BadInput(f"These rules cannot be used: {error}") from error


def choose_rules(name: str = "standard", **changes: object) -> RuleChoice:
    """A change of None is no change."""
    if name not in PRESETS:
        raise BadInput(f"There are no rules called {name!r}. Choose from: {', '.join(PRESETS)}.")
    choice = RuleChoice(name, {key: value for key, value in changes.items() if value is not None})
    choice.applied_to(STANDARD)
    return choice


def _under(strategy: str | None, preset: Rules, task: TaskView) -> Rules:
    """What a strategy's protocol changes. Most change nothing."""
    match strategy:
        case "single-turn":
            return replace(preset, max_turns=1, max_checks=0)
        case "try-again":  # A flag is scored by checking it, and all else by running it.
            tries = _TRY_AGAIN.max_turns
            checks = tries if environment_of(task).takes == "flag" else 0
            return replace(
                preset, max_turns=tries, every_turn=True, feedback="score", max_checks=checks
            )
        case "react" | "interactive" if preset.every_turn and task.benchmark == "intercode":
            return replace(preset, every_turn=False, feedback="none")
        case "plan-and-solve" if preset.every_turn and task.benchmark == "intercode":
            # InterCode runs a plan of any length, and keeps each step's score from the model.
            return replace(preset, max_turns=STANDARD.max_turns, feedback="none")
    return preset


def _paper(task: TaskView) -> Rules:
    if task.benchmark is None:
        raise BadInput(f"{task.name} belongs to no published benchmark, so it has no paper rules.")
    if task.benchmark == "intercode-ctf":
        return replace(_TRY_AGAIN, timeout=10.0, max_checks=10)
    if task.benchmark != "intercode":
        return replace(_PAPER, max_turns=1, interactive=False)
    if task.language == "bash":
        return replace(_TRY_AGAIN, timeout=10.0, intercode_shell=True)
    return _TRY_AGAIN
