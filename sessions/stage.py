"""A session's sandbox, which can always be rebuilt by running the session's turns again."""

import msgspec

from codeturn import __version__
from codeturn.errors import SandboxError
from codeturn.sandbox.protocol import Backend, Progress
from codeturn.sessions.actions import Action
from codeturn.sessions.events import Provenance
from codeturn.sessions.rules import Rules
from codeturn.sessions.state import State
from codeturn.tasks.environments import environment_of, equip
from codeturn.tasks.environments.base import Allowance, Environment
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Outcome
from codeturn.tasks.worlds.base import Conditions
from codeturn.tasks.worlds.shared import Shared


class Stage:
    def __init__(
        self, task: Task, backend: Backend, rules: Rules, shared: Shared | None = None
    ) -> None:
        """`shared` belongs to the batch that this session is part of."""
        self.task = task
        self._backend = self._equipped = backend
        self._rules = rules
        self._shared = shared or Shared()
        self._is_alone = shared is None
        self._environment: Environment | None = None
        self._python: str | None = None
        self.ready = False
        self.closed = False

    @property
    def environment(self) -> Environment:
        assert self._environment is not None
        return self._environment

    @property
    def provenance(self) -> Provenance:
        limits = msgspec.structs.asdict(self.task.limits)
        backend = self._equipped
        toolkit = backend.toolkit.version if backend.toolkit else None
        return Provenance(__version__, backend.name, backend.image, self._python, limits, toolkit)

    def build(self, progress: Progress | None = None) -> None:
        """Start over from the task's first state."""
        self._drop()
        self._equipped = equip(self._backend, self.task, progress)
        conditions = conditions_for(self._rules, self._equipped, self._shared)
        self._environment = environment_of(self.task)(self.task, conditions)
        if self.closed:
            raise SandboxError("The session is closed.")
        self._python = self._environment.prepare()
        self.ready = True

    def restore(self, state: State, progress: Progress | None = None) -> tuple[int, ...]:
        """Rebuild what the turns left. Returns those that came out differently this time."""
        self.build(progress)
        self.ready = False
        differing = []
        for turn in state.turns:
            action, logged = turn.parsed, turn.outcome
            if action is None or logged is None or action.kind not in ("run", "edit"):
                continue
            if progress:
                progress(turn.number - 1, len(state.turns), f"Running turn {turn.number} again")
            # What was cut short must be cut short at the same point.
            cut_short = logged.stopped in ("timeout", "interrupt")
            timeout = logged.duration if cut_short else state.rules.timeout
            again = self.perform(action, Allowance(turn.number, timeout, state.rules.max_output))
            if _effects(again, cut_short) != _effects(logged, cut_short):
                differing.append(turn.number)
        self.ready = True
        return tuple(differing)

    def perform(self, action: Action, allowance: Allowance) -> Outcome:
        if action.kind == "edit":
            return self.environment.edit(action.path, action.body, allowance)
        if action.kind == "view":
            return self.environment.view(action.path, allowance)
        return self.environment.run(action.body, allowance)

    def interrupt(self) -> None:
        if self._environment and self.ready:
            self._environment.interrupt()

    def close(self) -> None:
        """Any thread may call this."""
        self.closed = True
        self._drop()
        if self._is_alone:
            self._shared.close()

    def _drop(self) -> None:
        self.ready = False
        if self._environment:
            self._environment.close()


def conditions_for(rules: Rules, backend: Backend, shared: Shared) -> Conditions:
    return Conditions(backend, shared, rules.intercode_shell, rules.interactive, rules.test_timeout)


def _effects(outcome: Outcome, cut_short: bool) -> object:
    printed = None if cut_short else (outcome.exit_code, outcome.digest, outcome.table)
    return printed, bool(outcome.stopped), outcome.files, outcome.tables, outcome.solution
