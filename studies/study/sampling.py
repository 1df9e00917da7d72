"""Which tasks a study has: all that it names, or a seeded sample of each kind of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from codeturn.errors import BadInput
from codeturn.sandbox.records import Record
from codeturn.sessions.store.log import Log
from codeturn.studies.study.file import Selection, Stratum
from codeturn.tasks import suites
from codeturn.tasks.model import Task


class Drawn(Record, frozen=True):
    tasks: tuple[Task, ...]
    practice: tuple[Task, ...]
    pool: int
    """How many tasks could have been drawn."""
    flagged: tuple[str, ...]
    """Those that were left out of the pool for their flags."""


def lot(seed: int, *about: object) -> bytes:
    """A seeded key to sort by. Unlike `random`'s shuffles, it is the same in every Python."""
    return hashlib.sha256(" ".join(map(str, (seed, *about))).encode()).digest()


def draw(log: Log, wanted: Selection, seed: int) -> Drawn:
    practice = [suites.find_task(name) for name in dict.fromkeys(wanted.practice)]
    barred = {task.name for task in (*practice, *suites.select(wanted.exclude))}
    named = [task for task in suites.select(wanted.include) if task.name not in barred]
    flagged = {} if wanted.keep_flagged else log.flags.of(named)
    pool = [task for task in named if task.name not in flagged]
    if len(pool) < (wanted.sample or 1):
        raise BadInput(
            f"The study needs {wanted.sample or 'at least 1'} of {len(pool)} tasks. That is all"
            f" that `include` leaves, without `exclude`, `practice` and {len(flagged)} flagged."
        )
    tasks = stratified(pool, wanted.sample, wanted.stratify_by, seed) if wanted.sample else pool
    return Drawn(tuple(tasks), tuple(practice), len(pool), tuple(flagged))


def stratified(pool: Sequence[Task], size: int, by: Sequence[Stratum], seed: int) -> list[Task]:
    """Each stratum gets its share of the sample, to within one task.

    Strata are laid end to end and cut at even steps from a seeded start. So every task is as
    likely to be drawn as any other, and the first of `by` gets its shares to within one too.
    """
    strata = _grouped(sorted(pool, key=lambda task: lot(seed, "sample", task.name)), by)
    chosen: set[str] = set()
    reached = int.from_bytes(lot(seed, "start")) % len(pool)
    for _, tasks in sorted(strata.items()):
        share, reached = divmod(reached + len(tasks) * size, len(pool))
        chosen.update(task.name for task in tasks[:share])
    return [task for task in pool if task.name in chosen]


def mixed(tasks: Sequence[Task], seed: int) -> list[Task]:
    """A seeded order in which any stretch has its share of each language and difficulty."""
    shuffled = sorted(tasks, key=lambda task: lot(seed, "order", task.name))
    languages = _grouped(shuffled, ["language"]).values()
    return _interleaved(_interleaved(_grouped(each, ["difficulty"]).values()) for each in languages)


def _grouped(tasks: Iterable[Task], by: Sequence[Stratum]) -> dict[tuple[str, ...], list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        groups[tuple(getattr(task, field) or "" for field in by)].append(task)
    return groups


def _interleaved(groups: Iterable[Sequence[Task]]) -> list[Task]:
    placed = [((n + 0.5) / len(group), task) for group in groups for n, task in enumerate(group)]
    return [task for _, task in sorted(placed, key=lambda pair: pair[0])]
