"""Installing suites, from our small stand-ins for upstream's repositories or from real files."""

import json
from pathlib import Path

from msgspec.structs import replace

from codeturn.sandbox.protocol import unobserved
from codeturn.tasks import suites
from codeturn.tasks.suites import adding, store
from codeturn.tasks.suites.own.table import TableOptions

UPSTREAM = Path(__file__).parent.parent / "upstream"
_FOLDERS = {"humaneval": "human-eval", "mbpp": "CodeEval-Pro", "bigcodebench": "bigcodebench"}


def install(name, path, **options):
    """The tasks by their ids, as they are read back."""
    adding.add(name, path, TableOptions(**options), unobserved)
    return {task.name.partition("/")[2]: task for task in suites.load_suite(name)}


def stand_in(name):
    """The stand-ins need no toolkit but MySQL, so the slow ones are not built for them."""
    path = UPSTREAM / _FOLDERS.get(name.partition("-")[0], "intercode")
    draft = adding.add(name, path, TableOptions(), unobserved)
    for key, task in draft.tasks.items():
        draft.tasks[key] = task if task.toolkit == "mysql" else replace(task, toolkit="")
    store.install(draft, str(path))
    return draft.tasks


def write_lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def values(state):
    return {grader: score.value for grader, score in state.scores.items()}
