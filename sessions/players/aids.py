"""What a user can add to any strategy's prompt: a schema, an example, or words of their own."""

import re
from pathlib import Path

from codeturn.errors import BadInput
from codeturn.tasks.files.text import read_text
from codeturn.tasks.model import TaskView

CHAIN_OF_THOUGHT = (
    "Before you write any code, reason step by step: what is asked, how to get it, and which cases"
    " could go wrong."
)
_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")
_PLACEHOLDERS = ("rules", "format", "language", "task")
# Problems of our own, which are in no suite.
_EXAMPLES = {
    "bash": (
        "Print how many lines of fares.txt hold the word `child`.",
        "grep -cw child fares.txt",
    ),
    "sql": (
        "Name the ferries that carry more than 200 people, largest first.",
        "SELECT name FROM ferry WHERE capacity > 200 ORDER BY capacity DESC",
    ),
    "python": (
        "Write `fare(km)`: a ferry costs 3, and 2 more for each kilometre after the fifth.",
        "def fare(km):\n    return 3 + 2 * max(0, km - 5)",
    ),
}
_SECOND_PROBLEM = (
    " Then, by calling it, write `weekly_cost(trips, cap)`: the fares for a list of distances, but"
    " no more than `cap` in all.",
    "\n\n\ndef weekly_cost(trips, cap):\n    return min(cap, sum(fare(km) for km in trips))",
)


def example(task: TaskView) -> tuple[str, str]:
    """A problem of the same kind as `task`, and its answer."""
    problem, answer = _EXAMPLES[task.language]
    if task.benchmark in ("pro", "lite-pro"):
        return problem + _SECOND_PROBLEM[0], answer + _SECOND_PROBLEM[1]
    return problem, answer


def schema_hint(tables: dict[str, list[str]]) -> str:
    lines = [f"- {table}: {', '.join(columns)}" for table, columns in tables.items()]
    return "\n".join(["The tables, and their columns:", *lines]) if lines else ""


def read_template(path: Path) -> str:
    text = read_text(path, limit_mb=1).strip()
    if not text:
        raise BadInput(f"{path} is empty, so it cannot be a prompt.")
    for found in _PLACEHOLDER.finditer(text):
        if found[1] not in _PLACEHOLDERS:
            known = ", ".join(f"{{{{{name}}}}}" for name in _PLACEHOLDERS)
            raise BadInput(f"{path} holds {found[0]}, which is none of: {known}.")
    return text


def filled(template: str, **values: str) -> str:
    return _PLACEHOLDER.sub(lambda found: values[found[1]], template)
