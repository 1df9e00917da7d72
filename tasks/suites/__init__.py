"""The suites that can be played, and finding tasks in them by name."""

import difflib
from collections.abc import Iterable, Sequence

from codeturn.errors import BadInput
from codeturn.tasks.model import Task
from codeturn.tasks.suites import starter, store

BUILT_IN = "starter"


def names() -> list[str]:
    return [BUILT_IN, *store.names()]


def load_suite(name: str) -> tuple[Task, ...]:
    if name == BUILT_IN:
        return starter.load()
    if name in names():
        return store.load(name).tasks
    from codeturn.tasks.suites.published import PUBLISHED

    if name in PUBLISHED:
        raise BadInput(f"The suite {name} is not installed. Run `codeturn suite add {name}`.")
    hint = _suggestion(name, [*names(), *PUBLISHED]) or f"The suites are: {', '.join(names())}."
    raise BadInput(f"There is no suite called {name!r}. {hint}")


def all_tasks(problems: list[str] | None = None) -> list[Task]:
    """A suite that cannot be read is an error, unless there is a list to note that in."""
    tasks: list[Task] = []
    for name in names():
        try:
            tasks += load_suite(name)
        except BadInput as error:
            if problems is None:
                raise
            problems.append(str(error))
    return tasks


def find_task(name: str) -> Task:
    suite, slash, _ = name.partition("/")
    tasks = {task.name: task for task in (load_suite(suite) if slash else all_tasks([]))}
    if name not in tasks:
        hint = "Name one as SUITE/ID." if name in names() else _suggestion(name, tasks)
        raise BadInput(
            f"There is no task called {name!r}. {hint or '`codeturn tasks` lists them.'}"
        )
    return tasks[name]


def select(wanted: Iterable[str]) -> list[Task]:
    """The tasks that a list of suite names and task names stands for, each once."""
    chosen: dict[str, Task] = {}
    for name in wanted:
        for task in [find_task(name)] if _is_task(name) else load_suite(name):
            chosen[task.name] = task
    return list(chosen.values())


def offline(tasks: Sequence[Task], named: Sequence[str]) -> list[Task]:
    """`tasks` less those that need a network, unless they are `named` one by one."""
    return [task for task in tasks if "needs-network" not in task.faults or task.name in named]


def _is_task(name: str) -> bool:
    """An id without its suite counts, so that the error can give the whole name."""
    if "/" in name or name in names():
        return "/" in name
    return any(task.name.endswith(f"/{name}") for task in all_tasks([]))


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
