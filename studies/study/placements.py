"""Where in a study each participant's session belongs."""

from codeturn.sandbox.records import Record
from codeturn.sessions.store.log import Log
from codeturn.studies.study import freezing
from codeturn.studies.study.ledger import Ledger


class Placement(Record, frozen=True):
    study: str
    participant: str
    condition: str
    """Empty for practice."""
    practice: bool
    scripted: bool
    excluded: str | None
    """The reason."""


def placements(log: Log) -> dict[str, Placement]:
    """By session id, for every study in the log."""
    found = {}
    for name in freezing.names(log):
        ledger = Ledger(log, freezing.load(log, name))
        for attempt in ledger.attempts:
            if attempt.session:
                found[attempt.session] = Placement(
                    *(name, attempt.participant, attempt.condition, attempt.practice),
                    *(ledger.people[attempt.participant].scripted, ledger.excluded(attempt)),
                )
    return found
