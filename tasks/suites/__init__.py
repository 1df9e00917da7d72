"""The suites that can be played, and finding tasks in them by name."""

import difflib
from collections.abc import Callable, Iterable

from codeturn.errors import BadInput
from codeturn.tasks.model import Task
from codeturn.tasks.suites import starter

_SUITES: dict[str, Callable[[], tuple[Task, ...]]] = {"starter": starter.load}


def load_suite(name: str) -> tuple[Task, ...]:
    if name not in _SUITES:
        hint = _suggestion(name, _SUITES) or f"The suites are: {', '.join(_SUITES)}."
        raise BadInput(f"There is no suite called {name!r}. {hint}")
    return _SUITES[name]()


def all_tasks() -> list[Task]:
    return [task for name in _SUITES for task in load_suite(name)]


def find_task(name: str) -> Task:
    suite, slash, _ = name.partition("/")
    tasks = {task.name: task for task in (load_suite(suite) if slash else all_tasks())}
    if name not in tasks:
        hint = "Name one as SUITE/ID." if name in _SUITES else _suggestion(name, tasks)
        raise BadInput(
            f"There is no task called {name!r}. {hint or '`codeturn tasks` lists them.'}"
        )
    return tasks[name]


def select(names: Iterable[str]) -> list[Task]:
    """The tasks that a list of suite names and task names stands for, each once."""
    chosen: dict[str, Task] = {}
    for name in names:
        is_task = "/" in name or any(task.name.endswith(f"/{name}") for task in all_tasks())
        for task in [find_task(name)] if is_task else load_suite(name):
            chosen[task.name] = task
    return list(chosen.values())


def has_changed(name: str, task_hash: str) -> bool:
    """Whether the installed task of this name differs from the version that was played."""
    try:
        return find_task(name).hash != task_hash
    except BadInput:
        return False


def _suggestion(name: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = [k for k in known if k.endswith(f"/{name}")] or difflib.get_close_matches(
        name, known, 1
    )
    return f"Did you mean {close[0]}?" if close else ""
