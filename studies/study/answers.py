"""What participants answered, each answer beside the task that it followed."""

from codeturn.sandbox.records import Record
from codeturn.studies.study import tables
from codeturn.studies.study.ledger import Ledger
from codeturn.studies.study.questions import Value
from codeturn.studies.study.tables import Answer


class Answered(Record, frozen=True):
    participant: str
    scripted: bool
    excluded: bool
    task: str | None
    """None before the study."""
    condition: str | None
    question: str
    kind: str
    value: Value


def answers(ledger: Ledger) -> list[Answered]:
    attempts = {(each.participant, each.position): each for each in ledger.attempts}
    found = []
    for answer in tables.select(ledger.log, Answer):
        if person := ledger.people.get(answer.participant):
            attempt = attempts.get((answer.participant, answer.position))
            file = ledger.study.design_at(answer.version).file
            kind = next(q.kind for q in (*file.before, *file.after_task) if q.id == answer.question)
            why = ledger.excluded(attempt) if attempt else ledger.why_excluded(person.pseudonym)
            task, condition = (attempt.task, attempt.condition) if attempt else (None, None)
            who = person.pseudonym, person.scripted, bool(why)
            found.append(Answered(*who, task, condition, answer.question, kind, answer.value))
    return found
