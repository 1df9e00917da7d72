"""Reads files of ready solutions, as HumanEval's, BigCodeBench's and CodeEval-Pro's tools do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from codeturn.sessions.formats.extraction import answer_in, is_reply
from codeturn.tasks.files.rows import Row, read_rows
from codeturn.tasks.model import Task
from codeturn.tasks.suites.published.source import number

_CODE = ("solution", "completion")
_REPLIES = ("raw_solution", "raw_completion", "response", "reply")
# How each benchmark's own files name a task: this, a slash, and the task's number.
_PREFIXES = {"bigcodebench": "BigCodeBench", "lite-pro": "BigCodeBench", "humaneval": "HumanEval"}


class Sample(NamedTuple):
    task: Task
    number: int
    """How many samples of this task came before it."""
    answer: str
    reply: str = ""
    """The raw reply that the answer came from, if the file has it."""


def upstream_id(task: Task) -> str:
    prefix = _PREFIXES.get(task.benchmark or "")
    return f"{prefix}/{number(task.name)}" if prefix else number(task.name)


def read(path: Path, tasks: Sequence[Task], raw: bool = False) -> tuple[list[Sample], int]:
    """The samples, and how many rows were for tasks that a subset does not have.

    With `raw`, code is taken from each raw reply even where the file has extracted code too.
    """
    rows = read_rows(path)
    counts: Counter[str] = Counter()
    samples, outside = [], 0
    for row, task in zip(rows, _tasks_of(rows, tasks), strict=True):
        outside += task is None
        for answer, reply in _answers(row, task, raw) if task else ():
            assert task is not None
            samples.append(Sample(task, counts[task.name], answer, reply))
            counts[task.name] += 1
    return samples, outside


def _tasks_of(rows: list[Row], tasks: Sequence[Task]) -> Iterator[Task | None]:
    known = {key.lower(): t for t in tasks for key in (t.name, number(t.name), upstream_id(t))}
    ids = [row.get("task_id", "task", "id").strip() for row in rows]
    # CodeEval-Pro's own tool looks only at the order.
    is_pro = tasks[0].benchmark in ("pro", "lite-pro")
    unmatched = any(task_id.lower() not in known for task_id in ids)
    if is_pro and unmatched and (len(rows) == len(tasks) or not any(ids)):
        if len(rows) > len(tasks):
            raise rows[len(tasks)].error(
                f"the suite has only {len(tasks):,} tasks to match by position."
            )
        yield from tasks[: len(rows)]
        return
    for row, task_id in zip(rows, ids, strict=True):
        task = known.get((task_id or row.need("task_id")).lower())
        # BigCodeBench's tool grades Hard from a file for the whole suite.
        if not task and not (
            tasks[0].benchmark == "bigcodebench" and task_id.startswith("BigCodeBench/")
        ):
            raise row.error(f"{tasks[0].suite} has no task {task_id}.")
        yield task


def _column(row: Row, names: Sequence[str]) -> str | None:
    """The first that has content. One that is only there is a sample with no answer."""
    present = [name for name in names if name in row.fields]
    return max(present, key=lambda name: bool(row.fields[name]), default=None)


def _answers(row: Row, task: Task, raw: bool) -> Iterator[tuple[str, str]]:
    given, replied = _column(row, _CODE), _column(row, _REPLIES)
    replies = row.texts(replied) if replied else []
    if any(replies) and (raw or not given):
        yield from ((answer_in(reply, task), reply) for reply in replies)
        return
    if not (given := given or replied):
        raise row.error("a sample needs a `solution`, a `completion` or a raw `response`.")
    if not (texts := row.texts(given)):
        raise row.error(f"`{given}` is an empty list.")
    for index, text in enumerate(texts):
        program = task.prompt + text if given == "completion" else text
        if raw or is_reply(program, text, task):
            yield answer_in(text, task), text
        else:
            yield program, replies[index] if len(replies) == len(texts) else ""
