"""Python tasks: an interpreter to explore in, and a solution that unit tests grade."""

import functools
import keyword
import os
import re

from msgspec.structs import replace

from codeturn.sandbox.records import Execution, FileText
from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.environments.base import Allowance, Environment
from codeturn.tasks.graders import python as grader
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.syntax.definitions import Definitions
from codeturn.tasks.syntax.python import is_complete
from codeturn.tasks.syntax.statements import free_names
from codeturn.tasks.worlds.base import SETUP_TIMEOUT, Conditions
from codeturn.tasks.worlds.bench import Benches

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

    def __init__(self, task: Task, conditions: Conditions) -> None:
        super().__init__(task, conditions)
        self._benches = Benches(task, conditions)
        self._solution = task.starter
        self._edited = False
        self._words = set(keyword.kwlist)
        self._rewarded: dict[tuple[str, str], tuple[Score, ...]] = {}

    def prepare(self) -> str:
        return super().prepare() if self.conditions.interactive else self._benches.prepare()

    def run(self, code: str, allowance: Allowance) -> Outcome:
        if not self.conditions.interactive:
            return self.edit(SOLUTION, code, allowance)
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
        if not self.conditions.interactive:
            self._solution = text
            return Outcome(solution=text)
        written = self.sandbox.write(os.path.join(self.task.folder, SOLUTION), text)
        loaded = self._load(text, allowance)
        execution = replace(loaded, files=written.files + loaded.files)
        return self._finish(text, execution, allowance, text, [])

    def read(self, path: str) -> FileText:
        return FileText(self._solution) if self._is_solution(path) else super().read(path)

    def grade(self, answer: Answer, decider: str = "strict") -> tuple[Score, ...]:
        """One run of the tests gives every score."""
        rewarded = self._rewarded.get((answer.solution, answer.text))
        return rewarded or grader.grade(self._benches, answer)

    def rewards(self, answer: Answer, decider: str) -> tuple[Score, ...]:
        """If this turn's solution is then handed in, its tests are not run a second time."""
        self._rewarded = {(answer.solution, answer.text): grader.grade(self._benches, answer)}
        return super().rewards(answer, decider)

    def strict(self, answer: Answer) -> Score:
        return self.grade(answer)[0]

    def paper(self, answer: Answer) -> tuple[Score, ...]:
        return tuple(score for score in self.grade(answer) if score.grader == "paper")

    def completions(self, prefix: str) -> list[str]:
        words = sorted(word for word in self._words if prefix and word.startswith(prefix))
        return [word for word in words if word != prefix] + super().completions(prefix)

    def close(self) -> None:
        super().close()
        self._benches.close()

    @functools.cached_property
    def _definitions(self) -> Definitions:
        definitions = Definitions(free_names(self.task.tests), self.takes == "function")
        definitions.add(self.task.starter, self.task.starter.count("\n") + 1)
        return definitions

    def _start(self) -> Sandbox:
        sandbox = super()._start()
        if self.task.starter:
            sandbox.python(self.task.starter, SETUP_TIMEOUT, filename=SOLUTION, as_module=True)
        return sandbox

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


class FunctionEnvironment(PythonEnvironment):
    """For tasks whose statement does not say what the function is to be called."""

    graded = (
        "Write a function of any name, and hand it in with `:submit NAME`. Hidden assertions call"
        " it. Until you edit it, your solution is the imports and definitions that you have run."
    )
    takes = "function"
