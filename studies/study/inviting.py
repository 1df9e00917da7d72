"""Adds participants to a study."""

import time

from codeturn.sandbox.records import Record
from codeturn.sessions.store.log import Log
from codeturn.studies.study import codes, tables
from codeturn.studies.study.freezing import Study
from codeturn.studies.study.tables import Person


class Invitation(Record, frozen=True):
    person: Person
    code: str
    """The only copy: the log keeps its hash."""


def invite(log: Log, study: Study, *, scripted: bool = False, remote: bool = False) -> Invitation:
    code, pseudonym = codes.new_code(), codes.new_pseudonym(scripted)
    person = Person(pseudonym, study.name, codes.hashed(code), scripted, remote, time.time())
    tables.insert(log, person)
    return Invitation(person, code)
