"""What every environment does: keep a player's sandbox between turns, and grade what is in it."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from codeturn.sandbox.guest.wire import clip
from codeturn.sandbox.protocol import Backend
from codeturn.sandbox.records import Execution, FileText
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.world import Worlds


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

    def __init__(self, task: Task, backend: Backend) -> None:
        self.task = task
        self.worlds = Worlds(task, backend)
        self.sandbox = self.worlds.fresh()

    @staticmethod
    @abstractmethod
    def is_complete(code: str) -> bool:
        """False if the code plainly goes on: an open quote, bracket or block."""

    @abstractmethod
    def run(self, code: str, allowance: Allowance) -> Outcome: ...

    @abstractmethod
    def grade(self, answer: Answer) -> Score:
        """Raises CannotGrade if the task itself is broken here."""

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

    def close(self) -> None:
        self.worlds.close()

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
