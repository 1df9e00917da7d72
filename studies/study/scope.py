"""The sessions that a study is about: its participants', and models' on its tasks and rules."""

import msgspec

from codeturn.sessions.rules import Rules
from codeturn.sessions.store.filters import Filter
from codeturn.sessions.store.log import Log
from codeturn.sessions.store.summary import Summary
from codeturn.studies.study import freezing
from codeturn.studies.study.ledger import Ledger

_BY_MODELS = """
SELECT sessions.id, task, task_hash, json_extract(data, '$.rules')
FROM sessions JOIN events ON session = sessions.id AND turn = 0 AND kind = 'started'
WHERE player_kind = 'model' AND parent IS NULL AND task_hash IN (SELECT value FROM json_each(?))
"""


def session_ids(log: Log, study: str) -> list[str]:
    ledger = Ledger(log, freezing.load(log, study))
    theirs = [attempt.session for attempt in ledger.attempts if attempt.session]
    return theirs + [summary.id for summary in model_sessions(ledger)]


def model_sessions(ledger: Ledger) -> list[Summary]:
    """Those on the very task and rules of some condition, in any version, unless excluded."""
    allowed = {
        (entry.hash, rules)
        for version in ledger.study.versions
        for entry in version.design.tasks.values()
        for rules in entry.rules.values()
    }
    hashes = msgspec.json.encode({task_hash for task_hash, _ in allowed}).decode()
    with ledger.log.connection.reading() as db:
        rows = db.execute(_BY_MODELS, [hashes]).fetchall()
    ids = tuple(
        session
        for session, task, task_hash, rules in rows
        if (task_hash, msgspec.json.decode(rules, type=Rules)) in allowed
        and not ledger.why_excluded(session, task)
    )
    return list(ledger.log.find(Filter(ids=ids)))
