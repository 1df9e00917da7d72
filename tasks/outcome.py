"""What a turn gives back, what is handed in, and how it is graded."""

from typing import Any

import msgspec

from codeturn.sandbox.records import Execution, Record, TestResult

_KINDS = {"fail": "WrongAnswer", "error": "EndedEarly", "not-run": "EndedEarly"}


class Outcome(Execution, frozen=True):
    """The result of one turn, as the player saw it."""

    notes: tuple[str, ...] = ()
    """What we told the player, apart from their program's output."""
    invalid: bool = False
    """The action could not be understood or was not allowed, so nothing ran."""
    lost: bool = False
    """The sandbox failed under this action twice, so it was rebuilt without it."""
    failed: bool = False
    """An imported action failed, by a source that gives no exit code."""
    solution: str | None = None
    """The Python solution, if this turn changed it."""
    score: float | None = None
    results: tuple[TestResult, ...] = ()
    rewards: dict[str, float] = {}
    """The benchmark's scores after this turn, under rules that score every one."""

    @classmethod
    def of(cls, execution: Execution, **more: Any) -> "Outcome":
        return cls(**msgspec.structs.asdict(execution) | more)


class Answer(Record, frozen=True):
    """What a check or a submission hands in, beside the state of the sandbox."""

    turn: int | None = None
    outcome: Outcome | None = None
    solution: str = ""
    text: str = ""
    """A flag, or the name of a function."""


class Score(Record, frozen=True):
    grader: str
    version: int
    value: float
    results: tuple[TestResult, ...] = ()


def strict(version: int, results: tuple[TestResult, ...]) -> Score:
    """1 only when there was something to get right, and all of it is right."""
    passed = bool(results) and all(result.status == "pass" for result in results)
    return Score("strict", version, float(passed), results)


def failure_class(score: Score) -> str | None:
    """Why a score is not 1: the first failure's exception, or else its kind."""
    for result in score.results:
        if result.status != "pass":
            return (
                "Timeout" if result.status == "timeout" else result.error or _KINDS[result.status]
            )
    return None


def part(name: str, problem: str | None) -> TestResult:
    return TestResult(name, "fail", problem) if problem else TestResult(name, "pass")
