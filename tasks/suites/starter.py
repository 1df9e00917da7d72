"""The built-in suite: one TOML file for each task in `tasks/starter`."""

import functools
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from codeturn.settings import read_toml
from codeturn.tasks.model import Playable, Task

_FOLDER = Path(__file__).parent.parent / "starter"


@functools.cache
def load() -> tuple[Task, ...]:
    paths = [path for name in get_args(Playable) for path in sorted(_FOLDER.glob(f"{name}-*.toml"))]
    return tuple(_with_database(read_toml(path, Task)) for path in paths)


def _with_database(task: Task) -> Task:
    """Tasks share their databases, so `database` in these files names a script beside them."""
    if not task.database:
        return task
    return replace(task, database=(_FOLDER / task.database).read_text(encoding="utf-8"))
