"""A success rate, and the difference between two on the same tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from codeturn.sandbox.records import Record
from codeturn.studies.report.statistics.clusters import repeating, spread

_ROUNDING = 1e-12


class Attempt(NamedTuple):
    task: str
    player: str
    solved: bool


class Rate(Record, frozen=True):
    n: int
    solved: int
    rate: float
    low: float
    high: float
    interval: Literal["wilson", "cluster-bootstrap"]


class Difference(Record, frozen=True):
    """The first side's rate less the second's. Each shared task counts equally."""

    tasks: int
    first: float
    second: float
    difference: float
    low: float
    high: float
    first_ahead: int
    second_ahead: int
    """The tasks on which that side did better. With one attempt each: that it alone solved."""
    p: float
    test: Literal["exact-mcnemar", "cluster-bootstrap-t"]


def success_rate(attempts: Iterable[Attempt]) -> Rate:
    """Wilson's interval. Clusters shrink its sample to one of the same variance without them."""
    tasks, players, solved = zip(*sorted(attempts), strict=True)
    n, rate = len(solved), fmean(solved)
    size = float(n)
    clusters = repeating(tasks, players)
    if clusters and rate in (0, 1):  # Nothing shows how alike a cluster is, so assume the worst.
        size = min(len(set(labels)) for labels in clusters)
    elif clusters:
        error = spread(solved, *clusters).margin / stats.norm.ppf(0.975)
        size = min(n, rate * (1 - rate) / error**2)
    low, high = proportion_confint(rate * size, size, method="wilson")
    low, high = 0.0 if rate == 0 else float(low), 1.0 if rate == 1 else float(high)
    return Rate(n, sum(solved), rate, low, high, "cluster-bootstrap" if clusters else "wilson")


def task_rates(attempts: Iterable[Attempt]) -> dict[str, float]:
    results = defaultdict(list)
    for attempt in attempts:
        results[attempt.task].append(attempt.solved)
    return {task: fmean(solved) for task, solved in results.items()}


def paired(first: Sequence[Attempt], second: Sequence[Attempt]) -> Difference:
    """The sides share a task. The first side's players are taken as a sample of players."""
    ours, theirs = task_rates(first), task_rates(second)
    shared = sorted(ours.keys() & theirs.keys())
    tasks, players, solved = zip(*sorted(a for a in first if a.task in theirs), strict=True)
    gaps = [ours[task] - theirs[task] for task in shared]
    ahead, behind = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    counts = Counter(tasks)
    repeats = len(tasks) + sum(a.task in ours for a in second) > 2 * len(shared)
    clustered = bool(repeats or repeating(players)) and max(gaps) - min(gaps) > _ROUNDING
    if clustered:
        values = [won - theirs[task] for task, won in zip(tasks, solved, strict=True)]
        found = spread(values, tasks, players, weights=[1 / counts[task] for task in tasks])
        low, high = found.mean - found.margin, found.mean + found.margin
        p = 2 * stats.t.sf(abs(found.mean) / found.error, found.freedom)
    else:
        # Bonett and Price (2012): one more task for each side keeps a small sample's interval wide.
        padded = [*gaps, 1, -1]
        low, high = stats.norm.interval(0.95, fmean(padded), stats.sem(padded, ddof=0))
        p = mcnemar([[0, ahead], [behind, 0]], exact=True).pvalue
    return Difference(
        tasks=len(shared),
        first=fmean(ours[task] for task in shared),
        second=fmean(theirs[task] for task in shared),
        difference=fmean(gaps),
        low=max(-1.0, float(low)),
        high=min(1.0, float(high)),
        first_ahead=ahead,
        second_ahead=behind,
        p=float(p),
        test="cluster-bootstrap-t" if clustered else "exact-mcnemar",
    )
