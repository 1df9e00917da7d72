"""Writes sessions to the log and reads them back."""

import contextlib
import itertools
import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from codeturn.errors import BadInput
from codeturn.sandbox.guest.wire import scrub
from codeturn.sessions import events
from codeturn.sessions.events import Actor, Afterword, Event
from codeturn.sessions.state import State, fold
from codeturn.sessions.store import writing
from codeturn.sessions.store.claims import Claim, clear_abandoned, is_claimed
from codeturn.sessions.store.connection import Connection, LogError
from codeturn.sessions.store.filters import Filter
from codeturn.sessions.store.flags import Flags
from codeturn.sessions.store.summary import Summary
from codeturn.settings import log_path
from codeturn.tasks import blobs
from codeturn.tasks.model import Task

_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_PAGE = 1000
_SUMMARIES = """
SELECT *, (SELECT json_group_object(grader, value) FROM latest_scores WHERE session = sessions.id)
    AS scores
FROM sessions WHERE id IN (SELECT value FROM json_each(?)) ORDER BY started_at DESC, rowid DESC
"""


class Draft(NamedTuple):
    text: str = ""
    file: str = ""
    active: float = 0.0


class Log:
    """Threads may share one Log, and processes may share its file."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, writable: bool = True
    ) -> None:
        self.path = log_path(path)
        self.connection = Connection(self.path, writable)
        self.flags = Flags(self.connection)
        if writable:
            clear_abandoned(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def claim(self, name: str) -> Claim:
        return Claim(self.path, name)

    def is_live(self, session_id: str) -> bool:
        return is_claimed(self.path, session_id)

    def create(self, task: Task, started: events.Started) -> None:
        with self.connection.writing() as db:
            writing.insert_session(db, task, fold([started]), {})
            writing.insert_events(db, started.id, [started], 0)

    def append(self, happened: Sequence[Event], state: State) -> None:
        """Commit events, all or none. `state` is the one that they lead to."""
        taken = len(state.turns) - sum(isinstance(event, events.Acted) for event in happened)
        flush = isinstance(happened[-1], events.Ended | events.Paused)
        with self.connection.writing(flush=flush) as db:
            writing.insert_events(db, state.id, happened, taken)
            writing.update_session(db, state)

    def annotate(self, session_id: str, *added: Afterword) -> None:
        """Add notes or scores, stamped now. The session may be live in another process."""
        now = time.time()
        with self.connection.writing() as db:
            [(taken,)] = self._rows("SELECT turn_count FROM sessions WHERE id = ?", session_id)
            writing.insert_events(db, session_id, [replace(e, at=now) for e in added], taken)

    def save_draft(self, session_id: str, draft: Draft) -> None:
        with self.connection.writing(flush=True) as db:
            db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?)", (session_id, *draft))

    def draft(self, session_id: str) -> Draft:
        rows = self._rows("SELECT text, file, active FROM drafts WHERE session = ?", session_id)
        return Draft(*rows[0]) if rows else Draft()

    @property
    def last_change(self) -> int:
        """Grows whenever any process logs an event."""
        return int(self._rows("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def ended_since(self, change: int) -> tuple[tuple[str, ...], int]:
        """The sessions that have ended after that `last_change`, and the new one."""
        now = self.last_change
        query = "SELECT session FROM events WHERE id > ? AND id <= ? AND kind = 'ended'"
        return tuple(row[0] for row in self._rows(query, change, now)), now

    def has(self, session_id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM sessions WHERE id = ?", session_id))

    def resolve(self, prefix: str) -> str:
        """The id of the one session that begins with `prefix`."""
        prefix = scrub(prefix)
        query = "SELECT id FROM sessions WHERE id >= ? AND id < ? ORDER BY id LIMIT 4"
        found: list[str] = [row[0] for row in self._rows(query, prefix, f"{prefix}\U0010ffff")]
        if not found or not prefix:
            raise BadInput(
                f"There is no session {prefix!r} in {self.path}. `codeturn sessions` lists them."
            )
        if len(found) > 1 and prefix not in found:
            raise BadInput(f"Several sessions begin with {prefix!r}: {', '.join(found)}.")
        return found[0]

    def events(self, session_id: str) -> list[Event]:
        return self.events_since(self.resolve(session_id), 0)[0]

    def events_since(self, session_id: str, seen: int) -> tuple[list[Event], int]:
        """A session's events after the one with the id `seen`, and the id of its last."""
        # To follow a session it is quicker to read the log's end than the session's index.
        query = f"SELECT id, data FROM events WHERE {'+' * bool(seen)}session = ? AND id > ?"
        rows = self._rows(f"{query} ORDER BY id", session_id, seen)
        try:
            return [_EVENT.decode(data) for _, data in rows], rows[-1][0] if rows else seen
        except msgspec.DecodeError as error:
            raise LogError(f"Session {session_id} in {self.path} is damaged: {error}") from error

    def load(self, session_id: str) -> State:
        """A session as it now stands. A unique prefix serves for its id."""
        with self.folding(session_id):
            return fold(self.events(session_id))

    @contextlib.contextmanager
    def folding(self, session_id: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, IndexError) as error:
            raise LogError(f"Session {session_id} in {self.path} has events missing.") from error

    def task(self, task_hash: str, *, with_files: bool = True) -> Task:
        """A task as it was when it was played, answers included. Its files are put back."""
        [(data,)] = self._rows("SELECT data FROM tasks WHERE hash = ?", task_hash)
        task = msgspec.json.decode(data, type=Task)
        for digest in itertools.filterfalse(blobs.has, task.blobs if with_files else ()):
            if (content := self.file(digest)) is not None:
                blobs.put(content)
        return task

    def file(self, digest: str) -> bytes | None:
        rows = self._rows("SELECT data FROM files WHERE digest = ?", digest)
        return rows[0][0] if rows else None

    def ids(self, wanted: Filter, limit: int | None = None) -> list[str]:
        """Newest first. Those whose time is unknown come last."""
        condition, values = wanted.where()
        query = f"SELECT id FROM sessions WHERE {condition} ORDER BY started_at DESC, rowid DESC"
        return [row[0] for row in self._rows(f"{query} LIMIT ?", *values, limit or -1)]

    def find(self, wanted: Filter, limit: int | None = None) -> Iterator[Summary]:
        """The sessions that match, in the order of `ids`."""
        ids = self.ids(wanted, limit)
        for first in range(0, len(ids), _PAGE):
            with self.connection.reading() as db:
                page = list(db.query(_SUMMARIES, [json.dumps(ids[first : first + _PAGE])]))
            yield from (Summary.from_row(row, json.loads(row["scores"])) for row in page)

    def sessions(
        self, *, player: str | Actor | None = None, limit: int | None = None, **wanted: Any
    ) -> Iterator[Summary]:
        """`find`, with a Filter's fields as arguments."""
        if isinstance(player, Actor):
            wanted["player_kind"], player = player.kind, player.name
        return self.find(Filter(player=player, **wanted), limit)

    def crashed(self, player: Actor) -> list[Summary]:
        """The player's open sessions that they did not leave, and that nobody is playing."""
        last_event = (
            "SELECT json_extract(data, '$.reason') FROM events WHERE session = ?"
            " AND kind NOT IN ('noted', 'charted') ORDER BY turn DESC, id DESC LIMIT 1"
        )
        return [
            summary
            for summary in self.sessions(player=player, verdict="open")
            if self._rows(last_event, summary.id) not in ([("left",)], [("crash",)])
            and not (summary.source or self.is_live(summary.id))
        ]

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self.connection.reading() as db:
            return db.execute(query, parameters).fetchall()
