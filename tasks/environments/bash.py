"""Bash tasks: a true shell, graded on its files and its last output."""

import functools

from codeturn.tasks.environments.base import Allowance, Environment
from codeturn.tasks.graders import bash as grader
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

    def grade(self, answer: Answer) -> Score:
        return grader.grade(self._expected, self.sandbox.changes(), answer, self.task.scratch)

    @functools.cached_property
    def _expected(self) -> grader.Expected:
        return grader.expect(self.task, self.worlds)
