"""What audits and users have found wrong with tasks. A flag holds for one version of a task."""

import time
from collections.abc import Iterable, Mapping

from codeturn.sandbox.guest.wire import scrub
from codeturn.sessions.store.connection import Connection
from codeturn.tasks.model import Task

_USER = "user"
_DISPUTED = "disputed"


class Flags:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def set(self, task: Task, source: str, flags: Mapping[str, str]) -> None:
        """Replace what `source` found: a user, or the audit on the back end of that name."""
        task_hash = task.hash
        with self._connection.writing() as db:
            db.execute("DELETE FROM flags WHERE task_hash = ? AND source = ?", (task_hash, source))
            for flag, cause in flags.items():
                row = task.name, task_hash, source, flag, scrub(cause), time.time()
                db.execute("INSERT INTO flags VALUES (?, ?, ?, ?, ?, ?)", row)

    def dispute(self, task: Task, reason: str) -> None:
        """Set the user's own flag, or with no reason take it off."""
        self.set(task, _USER, {_DISPUTED: reason.strip()} if reason.strip() else {})

    def of(self, tasks: Iterable[Task], backend: str | None = None) -> dict[str, dict[str, str]]:
        """For each flagged task's name, its flags and their causes.

        With `backend`, what audits found on the other one is left out.
        """
        with self._connection.reading() as db:
            rows = db.execute(
                "SELECT task, task_hash, flag, cause FROM flags"
                " WHERE source IN (?, coalesce(?, source)) ORDER BY at",
                (_USER, backend),
            ).fetchall()
        stored: dict[str, dict[str, dict[str, str]]] = {}
        for name, task_hash, flag, cause in rows:
            stored.setdefault(name, {}).setdefault(task_hash, {})[flag] = cause
        found = {
            task.name: task.faults
            | (stored[task.name].get(task.hash, {}) if task.name in stored else {})
            for task in tasks
        }
        return {name: flags for name, flags in found.items() if flags}
