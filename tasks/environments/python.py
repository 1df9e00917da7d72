"""Python tasks: an interpreter to explore in, and a solution that unit tests grade."""

import keyword
import os
import re

from msgspec.structs import replace

from codeturn.sandbox.protocol import Backend
from codeturn.sandbox.records import Execution, FileText
from codeturn.tasks.environments.base import Allowance, Environment
from codeturn.tasks.graders import python as grader
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.syntax.definitions import Definitions
from codeturn.tasks.syntax.python import is_complete
from codeturn.tasks.syntax.statements import free_names

SOLUTION = "solution.py"
_NOT_ADDED = "The solution was edited by hand, so this definition is not added to it."


class PythonEnvironment(Environment):
    graded = (
        "Your solution is graded by hidden unit tests. Until you edit it, it is the imports and"
        " definitions that you have run."
    )
    restart_note = "The interpreter ended. The new one has the solution loaded, and nothing else."
    has_solution = True
    is_complete = staticmethod(is_complete)

    def __init__(self, task: Task, backend: Backend) -> None:
        super().__init__(task, backend)
        self._definitions = Definitions(free_names(task.tests))
        self._solution = ""
        self._edited = False
        self._known_sound = False
        self._words = set(keyword.kwlist)

    def run(self, code: str, allowance: Allowance) -> Outcome:
        execution = self.sandbox.python(
            code, allowance.timeout, allowance.max_output, filename=f"<turn {allowance.turn}>"
        )
        before = self._definitions.source
        self._definitions.add(code, execution.lines_run)
        defined = self._definitions.source != before
        notes = [_NOT_ADDED] if defined and self._edited else []
        solution = self._definitions.source if defined and not self._edited else None
        return self._finish(code, execution, allowance, solution, notes)

    def edit(self, path: str, text: str, allowance: Allowance) -> Outcome:
        """Saving the solution also loads it into the interpreter, to be tried out."""
        if not self._is_solution(path):
            return super().edit(path, text, allowance)
        self._edited = True
        written = self.sandbox.write(os.path.join(self.task.folder, SOLUTION), text)
        loaded = self._load(text, allowance)
        execution = replace(loaded, files=written.files + loaded.files)
        return self._finish(text, execution, allowance, text, [])

    def read(self, path: str) -> FileText:
        return FileText(self._solution) if self._is_solution(path) else super().read(path)

    def grade(self, answer: Answer) -> Score:
        score = grader.grade(self.task, self.worlds, answer.solution)
        if not score.value and not self._known_sound:
            grader.require_sound(self.task, self.worlds)
            self._known_sound = True
        return score

    def completions(self, prefix: str) -> list[str]:
        words = sorted(word for word in self._words if prefix and word.startswith(prefix))
        return [word for word in words if word != prefix] + super().completions(prefix)

    def _is_solution(self, path: str) -> bool:
        folder = self.task.folder
        return os.path.normpath(os.path.join(folder, path)) == os.path.join(folder, SOLUTION)

    def _load(self, solution: str, allowance: Allowance) -> Execution:
        return self.sandbox.python(
            solution, allowance.timeout, allowance.max_output, filename=SOLUTION, as_module=True
        )

    def _finish(
        self,
        code: str,
        execution: Execution,
        allowance: Allowance,
        solution: str | None,
        notes: list[str],
    ) -> Outcome:
        self._words.update(re.findall(r"[A-Za-z_]\w{2,}", code))
        if solution is not None:
            self._solution = solution
        if execution.restarted and code != self._solution:
            self._load(self._solution, allowance)
        return replace(self._explained(execution, allowance, *notes), solution=solution)
