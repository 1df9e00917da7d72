"""Gets a back end ready for a batch, with progress, before any task starts."""

import contextlib
import importlib.util
from collections.abc import Iterable
from typing import Any

from codeturn.cli.output import print_text, progress_bar
from codeturn.errors import BadInput, CannotGrade
from codeturn.sandbox.choose import choose_backend
from codeturn.sandbox.protocol import Backend
from codeturn.studies.pool import LocalPool, Pool, default_workers
from codeturn.tasks.environments import equip
from codeturn.tasks.model import Task


def backend_for(choice: str | None, tasks: Iterable[Task]) -> Backend:
    with progress_bar() as progress:
        backend = choose_backend(choice, progress)
    for task in {(task.toolkit, task.image): task for task in tasks}.values():
        # Each task that lacks its image says so itself, and the others go on.
        with progress_bar() as progress, contextlib.suppress(CannotGrade):
            equip(backend, task, progress)
    return backend


def pool_for(given: dict[str, Any], tasks: Iterable[Task], workers: int | None = None) -> Pool:
    """What `--sandbox` and the `pooling` options ask for. `workers` is the local default."""
    if given["scheduler"]:
        return _cluster(given["scheduler"], given["sandbox"], given["workers"])
    backend = backend_for(given["sandbox"], tasks)
    return LocalPool(backend, given["workers"] or workers or default_workers())


def _cluster(address: str, sandbox: str | None, workers: int | None) -> Pool:
    if not importlib.util.find_spec("distributed"):
        raise BadInput("--scheduler needs Dask. Install it: pip install 'codeturn[dask]'")
    from codeturn.studies.cluster import ClusterPool

    def on_wait() -> None:
        print_text(f"The scheduler at {address} has no worker. Waiting for one.", err=True)

    return ClusterPool(address, sandbox, workers, on_wait)
