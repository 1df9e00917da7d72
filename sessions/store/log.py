"""Writes sessions to the log and reads them back."""

import itertools
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import msgspec
from sqlite_utils import Database

from codeturn.errors import BadInput
from codeturn.sandbox.guest.wire import scrub
from codeturn.sessions import events
from codeturn.sessions.events import Actor, Event
from codeturn.sessions.state import State, fold
from codeturn.sessions.store.claims import Claim, is_claimed
from codeturn.sessions.store.connection import Connection, LogError
from codeturn.sessions.store.flags import Flags
from codeturn.sessions.store.summary import Summary, changing_columns, fixed_columns
from codeturn.settings import log_path
from codeturn.tasks import blobs
from codeturn.tasks.model import Task

_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_PAGE = 1000
_HAS_WORD = """instr(lower(printf('%s %s %s %s %s', id, task, player, replace(status, '-', ' '),
    CASE solved WHEN 1 THEN 'solved' WHEN 0 THEN 'failed' END)), lower(?))"""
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
        self._connection = Connection(self.path, writable)
        self.flags = Flags(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def claim(self, name: str) -> Claim:
        return Claim(self.path, name)

    def is_live(self, session_id: str) -> bool:
        return is_claimed(self.path, session_id)

    def create(self, task: Task, started: events.Started) -> None:
        state = fold([started])
        with self._connection.writing() as db:
            db.execute(
                "INSERT OR IGNORE INTO tasks VALUES (?, ?, ?)",
                (started.task_hash, task.name, _json(task)),
            )
            for digest in filter(blobs.has, task.blobs):
                if not db.execute("SELECT 1 FROM files WHERE digest = ?", (digest,)).fetchone():
                    db.execute("INSERT INTO files VALUES (?, ?)", (digest, blobs.get(digest)))
            db.table("sessions").insert(fixed_columns(state) | changing_columns(state))
            _insert(db, started, state)

    def append(self, steps: Sequence[tuple[Event, State]]) -> None:
        """Commit events, each given with the state that it leads to."""
        last, state = steps[-1]
        columns = changing_columns(state)
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with self._connection.writing(flush=isinstance(last, events.Ended | events.Paused)) as db:
            for step in steps:
                _insert(db, *step)
            db.execute(
                f"UPDATE sessions SET {assignments} WHERE id = ?", (*columns.values(), state.id)
            )
            if state.status in ("submitted", "gave-up"):
                db.execute("DELETE FROM drafts WHERE session = ?", (state.id,))

    def save_draft(self, session_id: str, draft: Draft) -> None:
        with self._connection.writing(flush=True) as db:
            db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?)", (session_id, *draft))

    def draft(self, session_id: str) -> Draft:
        rows = self._rows("SELECT text, file, active FROM drafts WHERE session = ?", session_id)
        return Draft(*rows[0]) if rows else Draft()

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
        session_id = self.resolve(session_id)
        rows = self._rows("SELECT data FROM events WHERE session = ? ORDER BY id", session_id)
        try:
            return [_EVENT.decode(data) for (data,) in rows]
        except msgspec.DecodeError as error:
            raise LogError(f"Session {session_id} in {self.path} is damaged: {error}") from error

    def load(self, session_id: str) -> State:
        """A session as it now stands. A unique prefix serves for its id."""
        try:
            return fold(self.events(session_id))
        except (ValueError, IndexError) as error:
            raise LogError(f"Session {session_id} in {self.path} has events missing.") from error

    def task(self, task_hash: str) -> Task:
        """A task as it was when it was played, answers included. Its files are put back."""
        [(data,)] = self._rows("SELECT data FROM tasks WHERE hash = ?", task_hash)
        task = msgspec.json.decode(data, type=Task)
        for digest in itertools.filterfalse(blobs.has, task.blobs):
            for (content,) in self._rows("SELECT data FROM files WHERE digest = ?", digest):
                blobs.put(content)
        return task

    def sessions(
        self,
        *,
        task: str | None = None,
        player: str | Actor | None = None,
        status: str | None = None,
        work: str | None = None,
        words: Sequence[str] = (),
        limit: int | None = None,
    ) -> Iterator[Summary]:
        """The sessions that match, newest first.

        `task` may name a suite. Each of `words` must be in the id, task, player or result.
        """
        filters: dict[str, Any] = {
            "? IN (task, substr(task, 1, instr(task, '/') - 1))": task,
            "player = ?": player.name if isinstance(player, Actor) else player,
            "player_kind = ?": player.kind if isinstance(player, Actor) else None,
            "status = ?": status,
            "work = ?": work,
        }
        given = [(test, value) for test, value in filters.items() if value is not None]
        given += [(_HAS_WORD, word) for word in words]
        query = f"SELECT id FROM sessions WHERE {' AND '.join(test for test, _ in given) or 1}"
        query += " ORDER BY started_at DESC, rowid DESC LIMIT ?"
        values = [scrub(value) for _, value in given]
        ids = [row[0] for row in self._rows(query, *values, -1 if limit is None else limit)]
        for first in range(0, len(ids), _PAGE):
            with self._connection.reading() as db:
                page = list(db.query(_SUMMARIES, [json.dumps(ids[first : first + _PAGE])]))
            yield from (Summary.from_row(row, json.loads(row["scores"])) for row in page)

    def crashed(self, player: Actor) -> list[Summary]:
        """The player's open sessions that they did not leave, and that nobody is playing."""
        last_event = (
            "SELECT json_extract(data, '$.reason') FROM events WHERE session = ?"
            " ORDER BY turn DESC, id DESC LIMIT 1"
        )
        return [
            summary
            for summary in self.sessions(player=player, status="open")
            if self._rows(last_event, summary.id) not in ([("left",)], [("crash",)])
            and not self.is_live(summary.id)
        ]

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._connection.reading() as db:
            return db.execute(query, parameters).fetchall()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _insert(db: Database, event: Event, state: State) -> None:
    kind = type(event).__name__.lower()
    turn = len(state.turns) + isinstance(event, events.Replied)
    db.execute(
        "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (state.id, turn, kind, event.actor.name, event.at, event.active, _json(event)),
    )
    if isinstance(event, events.Scored):
        score = event.score
        db.execute(
            "INSERT INTO scores VALUES (NULL, ?, ?, ?, ?, ?)",
            (state.id, score.grader, score.version, score.value, event.at),
        )
