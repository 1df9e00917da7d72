"""Where a live session is written, which may be on another machine than its sandbox."""

import functools
from collections.abc import Sequence
from typing import Protocol, Self

from codeturn.sessions.events import Event
from codeturn.sessions.state import State, apply, fold
from codeturn.sessions.store.claims import Claim
from codeturn.sessions.store.log import Draft, Log
from codeturn.tasks.model import Task


class Journal(Protocol):
    def write(self, happened: Sequence[Event]) -> None:
        """Commit events, all or none. A new session's start comes alone."""

    def save_draft(self, draft: Draft) -> None: ...

    def close(self) -> None: ...


class LogJournal:
    """One session's place in the log. No other process can play it until this is closed."""

    def __init__(self, log: Log, task: Task) -> None:
        self._log = log
        self._claim: Claim | None = None
        self.task = task
        self.state: State | None = None

    @classmethod
    def reopen(cls, log: Log, session_id: str) -> tuple[Self, State]:
        claim = log.claim(log.resolve(session_id))
        try:
            state = log.load(session_id)
            journal = cls(log, log.task(state.start.task_hash))
        except BaseException:
            claim.release()
            raise
        journal._claim, journal.state = claim, state
        return journal, state

    @property
    def reading(self) -> float:
        """The last that is known of the session's clock."""
        if self.state is None:
            return 0.0
        return max(self.state.active or 0.0, self._log.draft(self.state.id).active)

    def write(self, happened: Sequence[Event]) -> None:
        if self.state is None:
            state = fold(happened)
            self.close()
            self._claim = self._log.claim(state.id)
            self._log.create(self.task, state.start)
        else:
            state = functools.reduce(apply, happened, self.state)
            self._log.append(happened, state)
        self.state = state

    def save_draft(self, draft: Draft) -> None:
        assert self.state is not None
        self._log.save_draft(self.state.id, draft)

    def close(self) -> None:
        if self._claim:
            self._claim.release()
