"""What every environment does: keep a player's sandbox between turns, and grade what is in it."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple

from codeturn.errors import CannotGrade
from codeturn.sandbox.guest.wire import clip
from codeturn.sandbox.records import Execution, FileText
from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.worlds.base import Conditions, Worlds


class Allowance(NamedTuple):
    """What one turn may use."""

    turn: int
    timeout: float
    max_output: int


class Environment(ABC):
    graded: ClassVar[str]
    """Tells a player, person or model, what is handed in."""
    restart_note: ClassVar[str]
    has_files: ClassVar[bool] = True
    has_solution: ClassVar[bool] = False
    takes: ClassVar[Literal["flag", "function"] | None] = None
    """What a check or a submission names."""
    worlds_type: ClassVar[type[Worlds]] = Worlds

    def __init__(self, task: Task, conditions: Conditions) -> None:
        self.task = task
        self.conditions = conditions
        self.worlds = self.worlds_type(task, conditions)
        self._sandbox: Sandbox | None = None

    @property
    def sandbox(self) -> Sandbox:
        """The player's, started when it is first needed."""
        if self._sandbox is None:
            self._sandbox = self._start()
        return self._sandbox

    def prepare(self) -> str:
        """Do the slow work before the clock starts. Returns the version of the sandbox's Python."""
        return self.sandbox.python_version

    @staticmethod
    @abstractmethod
    def is_complete(code: str) -> bool:
        """False if the code plainly goes on: an open quote, bracket or block."""

    @abstractmethod
    def run(self, code: str, allowance: Allowance) -> Outcome: ...

    @abstractmethod
    def strict(self, answer: Answer) -> Score:
        """Raises CannotGrade if the task itself is broken here."""

    def paper(self, answer: Answer) -> tuple[Score, ...]:
        """The benchmark's own scores, if the task belongs to one."""
        return ()

    def grade(self, answer: Answer, decider: str = "strict") -> tuple[Score, ...]:
        """Every score that can be had. Raises CannotGrade if the deciding one cannot."""
        try:
            found: tuple[Score, ...] = (self.strict(answer),)
        except CannotGrade:
            if decider == "strict":
                raise
            found = ()  # A benchmark has a score even for a task whose reference fails.
        return found + self.paper(answer)

    def rewards(self, answer: Answer, decider: str) -> tuple[Score, ...]:
        """The scores of the turn just taken, under rules that score every one."""
        return self.paper(answer) if decider == "paper" else self.grade(answer)

    def as_published(self, turn: int) -> str | None:
        """What the benchmark's own harness would have shown for a turn, where that can be told."""
        return None

    def reference_is_empty(self) -> bool:
        """Whether the reference runs, and gives nothing to compare with."""
        return False

    def read(self, path: str) -> FileText:
        return self.sandbox.read(path)

    def view(self, path: str, allowance: Allowance) -> Outcome:
        file = self.read(path)
        if file.problem:
            return Outcome(f"Cannot read {path}: {file.problem}\n", 1)
        output, omitted = clip(file.text, allowance.max_output)
        return Outcome(output, 0, omitted=omitted)

    def edit(self, path: str, text: str, allowance: Allowance) -> Outcome:
        return Outcome.of(self.sandbox.write(path, text))

    def completions(self, prefix: str) -> list[str]:
        return self.sandbox.complete(prefix)

    def interrupt(self) -> None:
        if self._sandbox:
            self._sandbox.interrupt()

    def freeze(self, frozen: bool) -> None:
        if self._sandbox:
            self._sandbox.freeze(frozen)

    def close(self) -> None:
        self.worlds.close()

    def _start(self) -> Sandbox:
        return self.worlds.fresh()

    def _explained(self, execution: Execution, allowance: Allowance, *notes: str) -> Outcome:
        """Adds a note for everything that we, and not the player's code, did."""
        limits = self.task.limits
        reasons = {
            "timeout": f"it ran for longer than {allowance.timeout:g} s",
            "interrupt": "it was interrupted",
            "memory": f"the sandbox went over its {limits.memory_mb} MB of memory",
            "disk": f"the sandbox went over its {limits.disk_mb} MB of disk",
            "output": "it printed too much",
        }
        ours = []
        if execution.background_stopped:
            ours.append(f"Background jobs were stopped: {reasons[execution.background_stopped]}.")
        if execution.stopped:
            ours.append(f"Stopped: {reasons[execution.stopped]}.")
        if execution.restarted:
            ours.append(self.restart_note)
        return Outcome.of(execution, notes=(*ours, *notes))
