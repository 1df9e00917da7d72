"""Which of a suite's tasks a run plays."""

from collections.abc import Sequence

from codeturn.errors import BadInput
from codeturn.tasks.model import Task, content_hash

_MAX_NAMED = 30


def tagged(tasks: Sequence[Task], tags: Sequence[str]) -> list[Task]:
    """Those with every one of `tags`. As in the log's filters, a difficulty counts as a tag."""
    wanted = {tag.lower() for tag in tags}
    found = [task for task in tasks if wanted <= _tags(task)]
    if wanted and not found:
        known = sorted({tag for task in tasks for tag in _tags(task)})
        named = ", ".join(known[:_MAX_NAMED]) + ", ..." * (len(known) > _MAX_NAMED)
        raise BadInput(
            f"None of these tasks is tagged {' and '.join(map(repr, tags))}. "
            + (f"Their tags are: {named}." if known else "They have no tags.")
        )
    return found


def subset(tasks: Sequence[Task], size: int | None, seed: int) -> list[Task]:
    """In their own order. A seed draws the same on any Python, and a larger size only adds more."""
    drawn = set(sorted((t.name for t in tasks), key=lambda name: content_hash([seed, name]))[:size])
    return [task for task in tasks if task.name in drawn]


def _tags(task: Task) -> set[str]:
    return {tag.lower() for tag in (*task.tags, task.difficulty) if tag}
