"""What a participant can be asked to do next."""

from codeturn.sandbox.records import Record
from codeturn.sessions.rules import Rules
from codeturn.studies.study.questions import Question
from codeturn.tasks.model import TaskView


class ConsentStep(Record, frozen=True):
    text: str
    version: int
    changed: bool
    """They agreed to other words before an amendment."""


class QuestionsStep(Record, frozen=True):
    questions: tuple[Question, ...]
    after: TaskView | None
    """The task that they are about, or None before the study."""
    position: int
    version: int


class TaskStep(Record, frozen=True):
    task: TaskView
    rules: Rules
    practice: bool
    number: int
    total: int
    """Practice tasks are numbered apart from the others."""
    condition: str
    instructions: str
    """What the condition tells the participant. Its name is not for them to see."""
    session: str | None
    """The session that they began, and will go on with."""
    failed: bool
    """That session ended in an error of ours. They may try it again, or skip it."""
    task_hash: str
    work: str


class DoneStep(Record, frozen=True):
    completion_code: str


Step = ConsentStep | QuestionsStep | TaskStep | DoneStep
