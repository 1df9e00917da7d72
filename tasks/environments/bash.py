"""Bash tasks: a true shell, graded on its files and its last output."""

import functools

from codeturn.sandbox.records import FileChange
from codeturn.tasks.environments.base import Allowance, Environment
from codeturn.tasks.graders import bash as grader
from codeturn.tasks.graders import bash_reference
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.syntax.bash import is_complete


class BashEnvironment(Environment):
    graded = (
        "The files as you leave them are graded, and so is the output of your last command if the"
        " task asks you to print something. Keep scratch files in /tmp."
    )
    restart_note = "The shell ended. The new one has the variables, functions and folder it had."
    is_complete = staticmethod(is_complete)

    def run(self, code: str, allowance: Allowance) -> Outcome:
        execution = self.sandbox.shell(code, allowance.timeout, allowance.max_output)
        return self._explained(execution, allowance)

    def strict(self, answer: Answer) -> Score:
        return grader.grade(self.reference, self._changes(), answer, self.task.scratch)

    def reference_is_empty(self) -> bool:
        return not (self.reference.changes or self.reference.execution.digest)

    def _changes(self) -> list[FileChange]:
        """A player who has done nothing needs no sandbox to show it."""
        return self._sandbox.changes() if self._sandbox else []

    @functools.cached_property
    def reference(self) -> bash_reference.Reference:
        return bash_reference.run(self.worlds)
