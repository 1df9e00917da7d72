"""Whole sessions, in and out of a log: for imports, forks, merged logs and withdrawals."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from sqlite_utils import Database

from codeturn.errors import BadInput
from codeturn.sandbox.records import Record
from codeturn.sessions.events import Afterword, Event
from codeturn.sessions.state import State, fold
from codeturn.sessions.store import writing
from codeturn.tasks import blobs
from codeturn.tasks.model import Task

if TYPE_CHECKING:
    from codeturn.sessions.store.log import Log

_WITH_FORKS = """
WITH RECURSIVE family (id) AS (
    SELECT value FROM json_each(?)
    UNION SELECT sessions.id FROM sessions JOIN family ON sessions.parent = family.id
)
SELECT id FROM sessions WHERE id IN family
"""


class Whole(Record, frozen=True):
    """All that the log holds of one session."""

    task: Task
    events: tuple[Event, ...]
    files: dict[str, bytes] = {}
    """The task's assets and dump, by digest. Those that the log has already may be left out."""


def take(log: "Log", session_id: str, *, with_files: bool = True) -> Whole:
    happened = tuple(log.events(session_id))
    task = log.task(fold(happened[:1]).start.task_hash, with_files=False)
    files = {digest: log.file(digest) for digest in task.blobs} if with_files else {}
    return Whole(task, happened, {key: data for key, data in files.items() if data is not None})


def add(log: "Log", sessions: Iterable[Whole]) -> list[str]:
    """Add all of them or none, parents before their forks. Returns the ids of those that changed.

    A session that the log has gains only the events that it lacks, so adding twice adds nothing.
    Raises BadInput for one that makes no sense, or that went another way than the log's copy.
    """
    with log.connection.writing(flush=True) as db:
        return [added for whole in sessions if (added := _add(log, db, whole))]


def delete(log: "Log", session_ids: Collection[str]) -> list[str]:
    """Remove sessions and their forks, and return all their ids.

    Their bytes stay in the file until `log.connection.compact()`.
    """
    with log.connection.writing(flush=True) as db:
        db.execute("PRAGMA defer_foreign_keys = ON")
        gone = [row[0] for row in db.execute(_WITH_FORKS, [json.dumps([*session_ids])])]
        for table in ("events", "scores", "drafts", "sessions"):
            column = "id" if table == "sessions" else "session"
            db.execute(
                f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))",
                [json.dumps(gone)],
            )
        db.execute("INSERT INTO search (search) VALUES ('rebuild')")
    return gone


def _add(log: "Log", db: Database, whole: Whole) -> str | None:
    state = _checked(whole)
    if not log.has(state.id):
        if state.start.parent and not log.has(state.start.parent):
            raise BadInput(
                f"Session {state.id} is a fork of {state.start.parent}, which is missing."
            )
        writing.insert_session(db, whole.task, state, whole.files)
        writing.insert_events(db, state.id, whole.events, 0)
        return state.id
    ours = log.events(state.id)
    if not (missing := _missing(state.id, ours, whole.events)):
        return None
    if log.is_live(state.id):
        raise BadInput(f"Session {state.id} is being played, so nothing can be added to it.")
    writing.insert_events(db, state.id, missing, len(fold(ours).turns))
    writing.update_session(db, fold([*ours, *missing]))
    return state.id


def _checked(whole: Whole) -> State:
    try:
        state = fold(whole.events)
    except (ValueError, IndexError, KeyError) as error:
        raise BadInput("A session's events are missing or out of order.") from error
    if state.start.task_hash != whole.task.hash:
        raise BadInput(f"Session {state.id} comes with another task than it was played on.")
    if any(blobs.digest_of(data) != digest for digest, data in whole.files.items()):
        raise BadInput(f"A file of session {state.id}'s task is damaged.")
    return state


def _missing(session_id: str, ours: Sequence[Event], theirs: Sequence[Event]) -> list[Event]:
    """Play must agree as far as both go. Notes and scores may have been added to either."""
    played = iter([event for event in ours if not isinstance(event, Afterword)])
    afterwords = [event for event in ours if isinstance(event, Afterword)]
    missing: list[Event] = []
    for event in theirs:
        if isinstance(event, Afterword):
            missing += [event] * (event not in afterwords)
        elif (known := next(played, None)) is None:
            missing.append(event)
        elif known != event:
            raise BadInput(f"Session {session_id} is in the log already, and went differently.")
    return missing
