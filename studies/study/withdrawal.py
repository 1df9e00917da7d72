"""Erases a participant. What stays is hashes of their pseudonym and code, for merges to heed."""

import contextlib
import json
import time

from codeturn.sessions.store import transfer
from codeturn.sessions.store.claims import Claim, InUse
from codeturn.sessions.store.filters import Filter
from codeturn.sessions.store.log import Log
from codeturn.studies.study import codes, tables
from codeturn.studies.study.tables import Person, Withdrawal


def claim(log: Log, pseudonym: str) -> Claim:
    """Held while a session of theirs is being opened, and while they are being erased."""
    try:
        return log.claim(codes.hashed(pseudonym))
    except InUse as error:
        raise _at_work(pseudonym) from error


def has_withdrawn(log: Log, pseudonym_or_code: str) -> bool:
    mark = codes.hashed(pseudonym_or_code)
    return any(mark in (w.pseudonym_hash, w.code_hash) for w in tables.select(log, Withdrawal))


def withdraw(log: Log, person: Person) -> int:
    """Returns how many sessions were erased, forks of theirs included."""
    with contextlib.ExitStack() as held:
        held.callback(claim(log, person.pseudonym).release)
        with log.connection.writing(flush=True) as db:
            gone = transfer.delete(log, log.ids(Filter(player=person.pseudonym)))
            if any(map(log.is_live, gone)):
                raise _at_work(person.pseudonym)
            marks = codes.hashed(person.pseudonym), person.code_hash
            tables.insert(log, Withdrawal(*marks, person.study, person.scripted, time.time()))
            db.execute(
                "DELETE FROM exclusions WHERE subject IN (SELECT value FROM json_each(?))",
                [json.dumps([person.pseudonym, *gone])],
            )
            db.execute("DELETE FROM participants WHERE pseudonym = ?", [person.pseudonym])
    log.connection.compact()
    return len(gone)


def _at_work(pseudonym: str) -> InUse:
    return InUse(f"{pseudonym} has a task open in another window. Close that first.")
