"""Logs that earlier releases wrote still open whole."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

import pytest

from codeturn.sessions import opening
from codeturn.sessions.store.log import Log
from codeturn.sessions.store.schema import MIGRATIONS
from support.host import json_lines

FOLDER = Path(__file__).with_name("released")


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def printed(request, home):
    """Puts that version's log in place, and returns what `show --json` printed for it."""
    with contextlib.closing(sqlite3.connect(home / "codeturn.db")) as db:
        db.executescript((FOLDER / f"{request.param}.sql").read_text("utf-8"))
    return list(map(json.loads, (FOLDER / f"{request.param}.jsonl").read_bytes().splitlines()))


def as_then(now, then):
    """`now` without the keys that have been added since."""
    if isinstance(then, dict):
        return {key: as_then(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_every_session_is_shown_as_it_was(printed):
    assert [summary["id"] for summary in json_lines("sessions")] == [s["id"] for s in printed]
    for then in printed:
        assert as_then(*json_lines("show", then["id"]), then) == then


def test_a_log_that_cannot_be_written_still_opens(printed, home, monkeypatch):
    before = (home / "codeturn.db").read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root can write to anything.
    with Log(writable=False) as log:
        assert [log.load(then["id"]).status for then in printed] == [s["status"] for s in printed]
        assert log.flags.of([]) == {}
    assert (home / "codeturn.db").read_bytes() == before


def test_tasks_keep_their_hashes_and_an_open_session_goes_on(printed, any_backend):
    with Log() as log:
        for then in printed:
            assert log.task(then["task_hash"]).hash == then["task_hash"]
        [left] = log.sessions(verdict="open")
        with opening.resume(log, any_backend, left.id) as session:
            session.step(log.draft(left.id).text)
            assert session.step(":submit").score == 1
