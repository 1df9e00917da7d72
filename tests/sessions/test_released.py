"""Logs and exports that releases wrote still open whole. Scripts played all that is in them."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from codeturn.sessions import opening
from codeturn.sessions.store.log import Log
from codeturn.sessions.store.schema import MIGRATIONS
from support.host import codeturn, json_lines

FOLDER = Path(__file__).with_name("released")


def recorded(name):
    return list(map(json.loads, (FOLDER / name).read_bytes().splitlines()))


def put_in_place(version, home):
    """A dump cannot hold a search index, so later logs are kept as they were written."""
    if version >= 3:
        shutil.copyfile(FOLDER / f"{version}.db", home / "codeturn.db")
        return
    with contextlib.closing(sqlite3.connect(home / "codeturn.db")) as db:
        db.executescript((FOLDER / f"{version}.sql").read_text("utf-8"))


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def printed(request, home):
    """Puts that version's log in place, and returns what `show --json` printed for it."""
    put_in_place(request.param, home)
    return recorded(f"{request.param}.jsonl")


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


def test_every_action_can_be_searched_for(printed):
    for then in printed:
        for word in re.findall("[a-z]{3,}", " ".join(t["action"] for t in then["turns"]), re.I)[:1]:
            assert then["id"] in [found["id"] for found in json_lines("sessions", "--search", word)]


def test_a_study_keeps_its_design_participants_and_answers(home):
    put_in_place(3, home)
    now = [*json_lines("study", "status", "trial"), *json_lines("study", "answers", "trial")]
    then = recorded("3.study.jsonl")
    assert as_then(now, then) == then


def test_an_export_is_imported_whole():
    assert codeturn("import", FOLDER / "3.export.jsonl").returncode == 0
    for then in recorded("3.jsonl"):
        assert as_then(*json_lines("show", then["id"]), then) == then
