"""Builds a task's starting state, as often as it is needed, each time in a sandbox of its own."""

import threading
import weakref

from codeturn.errors import CannotGrade, SandboxError
from codeturn.sandbox.protocol import Backend
from codeturn.sandbox.records import Execution
from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.model import Task

SETUP_TIMEOUT = 120.0


class Worlds:
    """Only files, set-up and data go into a world: never the reference or the tests."""

    def __init__(self, task: Task, backend: Backend) -> None:
        self._task = task
        self._backend = backend
        self._open: weakref.WeakSet[Sandbox] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._closed = False

    def fresh(self) -> Sandbox:
        task = self._task
        sandbox = Sandbox(self._backend, task.limits)
        try:
            with self._lock:
                if self._closed:
                    raise SandboxError("The session is closed.")
                self._open.add(sandbox)
            sandbox.populate(task.folder, task.files)
            if task.setup:
                self.require("set-up", sandbox.shell(f"set -e\n{task.setup}", SETUP_TIMEOUT))
            if task.database:
                self.require("database", sandbox.sql(task.database, SETUP_TIMEOUT))
            sandbox.begin(track_files=task.language != "sql")
        except BaseException:
            sandbox.close()
            raise
        return sandbox

    def require(self, what: str, execution: Execution) -> Execution:
        """Passes `execution` through, unless it shows that this part of the task is broken."""
        if execution.exit_code == 0 and not execution.stopped:
            return execution
        last_line = execution.output.strip().rpartition("\n")[2]
        cause = (
            f"was stopped ({execution.stopped})"
            if execution.stopped
            else f"failed: {last_line or f'exit code {execution.exit_code}'}"
        )
        raise CannotGrade(f"{self._task.name} cannot be graded here. Its {what} {cause}")

    def close(self) -> None:
        """End every sandbox that is still open. Any thread may call this."""
        with self._lock:
            self._closed = True
            sandboxes = list(self._open)
        for sandbox in sandboxes:
            sandbox.close()
