"""Kits: a small log for one participant to take to their own machine, and send back."""

import contextlib
from pathlib import Path

from msgspec.structs import replace

from codeturn.errors import BadInput
from codeturn.sessions.store.log import Log
from codeturn.studies.study import freezing, inviting, tables
from codeturn.studies.study.freezing import Study
from codeturn.studies.study.inviting import Invitation
from codeturn.studies.study.ledger import Ledger
from codeturn.studies.study.tables import Assignment, DesignRow, Person


def pack(log: Log, study: Study, folder: Path, scripted: bool = False) -> tuple[Invitation, Path]:
    """Invite someone, and give them all their tasks now, as their machine cannot ask for more.

    If the kit cannot be written, nobody has been invited.
    """
    with contextlib.ExitStack() as undo, log.connection.writing(flush=True):
        invitation = inviting.invite(log, study, scripted=scripted, remote=True)
        ledger, pseudonym = Ledger(log, study), invitation.person.pseudonym
        while ledger.assign(pseudonym):
            pass
        path = folder / f"{pseudonym}.db"
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"{folder} is not a folder.")
        with Log(path) as kit:
            undo.callback(path.unlink)
            _fill(kit, ledger, invitation.person)
        undo.pop_all()
    return invitation, path


def _fill(kit: Log, ledger: Ledger, person: Person) -> None:
    log, design = ledger.log, ledger.study.design
    given = tables.select(log, Assignment, participant=person.pseudonym)
    barred = [each for each in ledger.exclusions.values() if each.kind == "task"]
    drawn, theirs = freezing.frozen_tasks(log, design), {each.task for each in given}
    with kit.connection.writing(flush=True):
        designs = tables.select(log, DesignRow, study=person.study)
        tables.insert(kit, *designs, replace(person, remote=False), *given, *barred)
        for task in (*drawn.practice, *drawn.tasks):
            if task.name in theirs:
                freezing.keep_task(kit, task)
