"""The sessions that a study is about: its participants', and models' on its tasks and rules."""

from collections import defaultdict

from codeturn.sessions.rules import Rules
from codeturn.sessions.state import State
from codeturn.sessions.store.log import Log
from codeturn.studies.study import freezing
from codeturn.studies.study.ledger import Ledger


def session_ids(log: Log, study: str) -> list[str]:
    ledger = Ledger(log, freezing.load(log, study))
    theirs = [attempt.session for attempt in ledger.attempts if attempt.session]
    return theirs + [state.id for state in model_sessions(ledger)]


def model_sessions(ledger: Ledger) -> list[State]:
    """Those on the very task and rules of some condition, in any version, unless excluded."""
    allowed: dict[str, set[Rules]] = defaultdict(set)
    for version in ledger.study.versions:
        for entry in version.design.tasks.values():
            allowed[entry.hash].update(entry.rules.values())
    states = (
        ledger.log.load(summary.id)
        for summary in ledger.log.sessions(player_kind="model")
        if summary.task_hash in allowed
        and not (summary.parent or ledger.why_excluded(summary.id, summary.task))
    )
    return [state for state in states if state.rules in allowed[state.start.task_hash]]
