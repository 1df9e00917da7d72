"""Does the same work for many items at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from codeturn.tasks.worlds.shared import Shared

Item = TypeVar("Item")
Result = TypeVar("Result")


def default_workers() -> int:
    """One a core: more would slow each other down, and tests have time limits."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 16)


def in_parallel(
    work: Callable[[Item, Shared], Result],
    items: Iterable[Item],
    workers: int,
    on_done: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """Results in the order of `items`. `on_done` hears of each at once, on its worker's thread.

    The work is done in sandboxes, so threads are enough. Leaving early ends those sandboxes.
    """

    def one(item: Item) -> Result:
        result = work(item, shared)
        on_done()
        return result

    shared, threads = Shared(), ThreadPoolExecutor(workers)
    try:
        yield from threads.map(one, items)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        shared.close()
        threads.shutdown()
