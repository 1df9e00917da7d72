"""InterCode's Bash tasks: its worlds and its score, in a true shell or in a copy of its own."""

import functools
import posixpath
import shlex

from msgspec.structs import replace

from codeturn.sandbox.guest.wire import clip
from codeturn.sandbox.records import Execution
from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.environments.base import Allowance
from codeturn.tasks.environments.bash import BashEnvironment
from codeturn.tasks.graders import bash_paper
from codeturn.tasks.graders.bash_reference import TIMEOUT, WHOLE_OUTPUT, Reference
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.worlds.base import Conditions
from codeturn.tasks.worlds.intercode import InterCodeWorlds

_MALFORMED = "Malformed command"
_TIMED_OUT = "Command timed out"


class InterCodeBashEnvironment(BashEnvironment):
    worlds_type = InterCodeWorlds
    worlds: InterCodeWorlds

    def __init__(self, task: Task, conditions: Conditions) -> None:
        super().__init__(task, conditions)
        self._folder = task.folder
        self._outputs: dict[int | None, str] = {}
        """Uncut, for the paper's score. The log keeps what the player saw."""

    def run(self, code: str, allowance: Allowance) -> Outcome:
        if self.conditions.intercode_shell:
            execution = self._as_intercode_would(code, allowance.timeout)
        else:
            execution = self.sandbox.shell(code, allowance.timeout, WHOLE_OUTPUT)
        self._outputs[allowance.turn] = execution.output
        output, omitted = clip(execution.output, allowance.max_output)
        shown = replace(execution, output=output, omitted=omitted + execution.omitted)
        return self._explained(shown, allowance)

    def paper(self, answer: Answer) -> tuple[Score, ...]:
        reference = self._paper_reference
        played = bash_paper.Side(self._changes(), self._outputs.get(answer.turn, ""))
        expected = bash_paper.Side(reference.changes, reference.execution.output)
        return (bash_paper.grade(self.worlds.frozen.entries, played, expected),)

    def as_published(self, turn: int) -> str | None:
        return self._outputs.get(turn)

    @functools.cached_property
    def _paper_reference(self) -> Reference:
        if not self.conditions.intercode_shell:
            return self.reference
        with self.worlds.borrowed("reference") as sandbox:
            execution = _quoted(sandbox, self.task.reference, self.task.folder, TIMEOUT)
            return Reference(execution, sandbox.changes())

    def _as_intercode_would(self, code: str, timeout: float) -> Execution:
        """Nothing lasts but a leading `cd`, and all the rest of its line is taken for a path."""
        if not code.startswith("cd"):
            return _quoted(self.sandbox, code, self._folder, timeout)
        _, space, rest = code.partition("cd ")
        if not space:
            return Execution(_MALFORMED, 1)
        folder = "/" + posixpath.normpath(posixpath.join(self._folder, rest.strip())).lstrip("/")
        execution = _quoted(self.sandbox, f"cd {folder}", "/", timeout)
        if execution.exit_code == 0:
            self._folder = folder
        return execution


def _quoted(sandbox: Sandbox, code: str, folder: str, timeout: float) -> Execution:
    """Run `code` put unescaped between double quotes, and split by a shell's rules."""
    try:
        words = shlex.split(f'/bin/bash -c "{code.strip()}"')
    except ValueError:
        return Execution(_MALFORMED, 1)
    command = f"(unset LANG; cd -- {shlex.quote(folder)} && exec {shlex.join(words)})"
    execution = sandbox.shell(command, timeout, WHOLE_OUTPUT)
    if execution.timed_out:
        return replace(execution, output=_TIMED_OUT, omitted=0)
    if "\ufffd" in execution.output:
        return replace(execution, output=_MALFORMED, omitted=0, exit_code=1)
    return execution
