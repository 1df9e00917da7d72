"""People's time: on each task, over all of them, and what it was spent on."""

from collections.abc import Sequence

from msgspec.structs import astuple
from scipy import stats

from codeturn.sandbox.records import Record
from codeturn.sessions.timing import Timing
from codeturn.studies.report.groups import split
from codeturn.studies.report.statistics.times import Seconds, Survival, geometric_mean, survival
from codeturn.studies.report.trials import Trial


class TaskTime(Record, frozen=True):
    attempts: int
    solved: int
    seconds: float | None
    """The geometric mean of the successes."""


class HumanTime(Record, frozen=True):
    timed: int
    untimed: int
    geometric_mean: Seconds | None
    survival: Survival
    total: Timing
    tasks: dict[str, TaskTime]


def human_time(trials: Sequence[Trial]) -> HumanTime | None:
    """None if no session has a time."""
    timed = [(trial.attempt, trial.timing.active) for trial in trials if trial.timing]
    if not timed:
        return None
    tasks = {}
    for task, found in sorted(split(timed, lambda pair: pair[0].task).items()):
        times = [seconds for attempt, seconds in found if attempt.solved]
        tasks[task] = TaskTime(len(found), len(times), float(stats.gmean(times)) if times else None)
    parts = zip(*(astuple(trial.timing) for trial in trials if trial.timing), strict=True)
    total = Timing(*map(sum, parts))
    return HumanTime(
        len(timed), len(trials) - len(timed), geometric_mean(timed), survival(timed), total, tasks
    )
