"""Strict Bash grading: the same changes to files as the reference, and the same output."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from codeturn.sandbox.records import FileChange
from codeturn.tasks.graders.bash_reference import Reference
from codeturn.tasks.outcome import Answer, Score, part, strict

VERSION = 2


def grade(
    expected: Reference, changes: list[FileChange], answer: Answer, scratch: Iterable[str]
) -> Score:
    results = [part("files", _file_problem(expected.changes, changes, scratch))]
    if expected.execution.digest:
        results.append(part("output", _output_problem(expected.execution.digest, answer)))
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
