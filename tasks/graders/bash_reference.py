"""Runs a Bash reference, and tells one that works from one that only prints an error."""

import re
import shlex
from typing import NamedTuple

from msgspec.structs import replace

from codeturn.errors import CannotGrade
from codeturn.sandbox.records import Execution, FileChange
from codeturn.tasks.worlds.base import Worlds

TIMEOUT = 60.0
WHOLE_OUTPUT = 4 << 20

_COMPLAINT = re.compile(r"^[\w./\[-]+: ", re.MULTILINE)
_NOT_FOUND = re.compile(
    r"([\w.+-]+): (?:command )?not found$|^(?:xargs|env): \W?([\w.+-]+)\W?: No such file",
    re.MULTILINE,
)
# 1 is how grep and diff say no, 123 is xargs passing that on, and 141 is a pipe closed early.
_QUIET_STATUSES = (1, 123, 141)


class Reference(NamedTuple):
    execution: Execution
    changes: list[FileChange]


def run(worlds: Worlds) -> Reference:
    """Raises CannotGrade if the reference fails."""
    task = worlds.task
    if cause := task.faults.get("needs-network"):
        raise CannotGrade(f"{task.name} cannot be graded here. {cause}", "needs-network")
    with worlds.borrowed("reference") as sandbox:
        execution = sandbox.shell(task.reference, TIMEOUT, WHOLE_OUTPUT)
        reference = Reference(execution, sandbox.changes())
    if execution.stopped:
        worlds.require("reference", execution)
    if execution.exit_code or _COMPLAINT.search(execution.output):
        _require_no_error(worlds, execution)
    return reference


def _require_no_error(worlds: Worlds, first: Execution) -> None:
    """Both streams are one in a turn, so the reference runs again with only its errors kept."""
    with worlds.borrowed("reference") as sandbox:
        quiet = f"set -o pipefail; eval {shlex.quote(worlds.task.reference)} >/dev/null"
        errors = sandbox.shell(quiet, TIMEOUT)
    if missing := _NOT_FOUND.search(errors.output):
        raise CannotGrade(
            f"{worlds.task.name} cannot be graded here. Its reference needs"
            f" {missing[1] or missing[2]}, which the {worlds.conditions.backend.name} sandbox does"
            " not have."
        )
    if errors.output and errors.exit_code != 141:
        worlds.require("reference", errors)
    elif first.exit_code not in _QUIET_STATUSES:
        worlds.require("reference", replace(first, output=errors.output))
