"""Strict Bash grading: the same changes to files as the reference, and the same output."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from codeturn.sandbox.records import FileChange
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Score, part, strict
from codeturn.tasks.world import SETUP_TIMEOUT, Worlds

VERSION = 1


class Expected(NamedTuple):
    changes: list[FileChange]
    output_digest: str


def expect(task: Task, worlds: Worlds) -> Expected:
    with worlds.fresh() as sandbox:
        execution = worlds.require("reference", sandbox.shell(task.reference, SETUP_TIMEOUT))
        return Expected(sandbox.changes(), execution.digest)


def grade(
    expected: Expected, changes: list[FileChange], answer: Answer, scratch: Iterable[str]
) -> Score:
    results = [part("files", _file_problem(expected.changes, changes, scratch))]
    if expected.output_digest:
        results.append(part("output", _output_problem(expected.output_digest, answer)))
    return strict(VERSION, tuple(results))


def _file_problem(
    expected: list[FileChange], actual: list[FileChange], scratch: Iterable[str]
) -> str | None:
    """Says no more than the player already knows: a check must not give the reference away."""
    # A scratch folder that the task itself is about is graded like any other.
    free = [folder for folder in scratch if not any(_inside(c, folder) for c in expected)]
    counted = {
        change
        for change in actual
        if not (change.kind == "added" and any(_inside(change, folder) for folder in free))
    }
    if counted == set(expected):
        return None
    if not counted:
        return "No file has changed, and the task needs some to."
    if not expected:
        return "Files have changed, and the task needs them left as they were."
    return "The files differ from what the task asks for, in name, content or mode."


def _inside(change: FileChange, folder: str) -> bool:
    return PurePosixPath(change.path).is_relative_to(folder)


def _output_problem(expected_digest: str, answer: Answer) -> str | None:
    if answer.outcome is None:
        return "No command has been run."
    if answer.outcome.stopped:
        return f"The command of turn {answer.turn} did not finish."
    if answer.outcome.digest != expected_digest:
        return f"The output of turn {answer.turn} is not what the task asks for."
    return None
