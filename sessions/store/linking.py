"""Gives an imported session its real task, once that has been installed."""

from typing import TYPE_CHECKING

import msgspec

from codeturn.sessions.events import Started
from codeturn.sessions.state import fold
from codeturn.sessions.store import writing
from codeturn.sessions.store.transfer import Whole

if TYPE_CHECKING:
    from codeturn.sessions.store.log import Log


def link(log: "Log", start: Started, whole: Whole) -> None:
    """Put `start`, on the task of `whole`, in place of the logged one. Later events stay."""
    with log.connection.writing() as db:
        state = fold([start, *log.events(start.id)[1:]])
        db.execute("PRAGMA defer_foreign_keys = ON")
        db.execute("DELETE FROM sessions WHERE id = ?", (start.id,))
        writing.insert_session(db, whole.task, state, whole.files)
        db.execute(
            "INSERT OR REPLACE INTO events SELECT id, session, turn, kind, actor, at, active, ?"
            " FROM events WHERE session = ? AND kind = 'started'",
            (msgspec.json.encode(start).decode(), start.id),
        )
