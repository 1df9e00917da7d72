"""One session of a batch, as the process that has the log sees it."""

import contextlib
import threading
import time
from collections.abc import Sequence

from msgspec.structs import replace

from codeturn.sandbox.guest.wire import scrub
from codeturn.sessions.events import Ended, Event, Paused
from codeturn.sessions.journal import LogJournal
from codeturn.sessions.state import State
from codeturn.sessions.store.connection import LogError
from codeturn.sessions.store.log import Draft
from codeturn.studies.budgets import Meter
from codeturn.studies.jobs import Job
from codeturn.studies.pool import Pool, Resident


class Desk(Resident):
    """Commits what a worker sends, until the pool stops. It outlasts a worker that is lost."""

    def __init__(self, journal: LogJournal, pool: Pool, meter: Meter) -> None:
        self._journal = journal
        self._pool = pool
        self._meter = meter
        self._lock = threading.Lock()
        self._left = False

    def so_far(self) -> tuple[State | None, float]:
        return self._journal.state, self._journal.reading

    def may_go_on(self) -> bool:
        self._pool.require_running()
        return not self._meter.exhausted

    def write(self, happened: Sequence[Event]) -> None:
        with self._lock:
            # Stopping kills sandboxes, and what a worker makes of that is no result.
            self._pool.require_running()
            self._journal.write(happened)
        self._meter.hear(happened)

    def save_draft(self, draft: Draft) -> None:
        self._journal.save_draft(draft)

    def close(self) -> None:
        """The worker is done. The session stays ours until `leave`."""

    def fail(self, job: Job, reason: str) -> None:
        """Log a fault that the worker could not, such as a sandbox that never started."""
        now, (state, active) = time.time(), self.so_far()
        if state is None:
            self.write([replace(job.started(self._pool.backend_name), at=now, active=active)])
        if state is None or state.solved is None:
            self.write([Ended("error", None, reason=scrub(reason), at=now, active=active)])

    def leave(self) -> None:
        """Let go of the session, even if its worker is still waiting for a model."""
        with self._lock, contextlib.closing(self._journal), contextlib.suppress(LogError):
            state, was_left, self._left = self._journal.state, self._left, True
            if state and state.status == "open" and not (state.paused or was_left):
                self._journal.write([Paused("left", at=time.time(), active=state.active)])
