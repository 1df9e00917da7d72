"""Tasks as a Gymnasium environment. Importing this registers it, and docs/gymnasium.md has more."""

import contextlib
from collections.abc import Sequence
from typing import Any

import gymnasium

from codeturn.errors import BadInput, CannotGrade
from codeturn.sandbox.choose import choose_backend
from codeturn.sandbox.guest.wire import clip
from codeturn.sandbox.protocol import Backend
from codeturn.sessions import opening
from codeturn.sessions.api import LogPath, script_actor
from codeturn.sessions.engine import Session
from codeturn.sessions.gym_text import AnyText
from codeturn.sessions.players.prompts import observation
from codeturn.sessions.referee import MAX_ACTION
from codeturn.sessions.rules import choose_rules
from codeturn.sessions.state import State
from codeturn.sessions.store.log import Log
from codeturn.tasks import suites
from codeturn.tasks.model import Task
from codeturn.tasks.worlds.shared import Shared

Info = dict[str, Any]

_MAX_OBSERVATION = 250_000
_UNGRADABLE = {"reference-fails", "needs-network", "cannot-grade"}


class TaskEnv(gymnasium.Env[str, str]):
    """Each episode is a logged session. The last step's reward is its score, and the rest are 0."""

    metadata = {"render_modes": ["ansi"], "render_fps": 1}

    def __init__(
        self,
        tasks: str | Sequence[str] = suites.BUILT_IN,
        *,
        player: str = "gymnasium",
        sandbox: str | None = None,
        db: LogPath = None,
        rules: str = "standard",
        max_turns: int | None = None,
        timeout: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        """Nothing is opened until the first reset, so a vector environment can fork safely."""
        if render_mode not in (None, "ansi"):
            raise BadInput(f"There is no render mode {render_mode!r}, only 'ansi'.")
        self.render_mode = render_mode
        self.observation_space = AnyText(_MAX_OBSERVATION)
        self.action_space = AnyText(MAX_ACTION)
        self._names = [tasks] if isinstance(tasks, str) else list(tasks)
        self._tasks = {task.name: task for task in suites.select(self._names)}
        choice = choose_rules(rules, max_turns=max_turns, timeout=timeout)
        self._rules = {name: choice.for_task(task) for name, task in self._tasks.items()}
        self._player = script_actor(player)
        self._sandbox, self._db = sandbox, db
        self._held = contextlib.ExitStack()
        self._opened: tuple[Log, Backend, Shared] | None = None
        self._drawn_from: list[Task] = []
        self._session: Session | None = None
        self._shown = ""

    @property
    def session_id(self) -> str | None:
        """The episode's id in the log."""
        return self._session.state.id if self._session else None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Draw a task, or take `options["task"]`. An unfinished episode stays open in the log."""
        super().reset(seed=seed)
        self._leave()
        log, backend, shared = self._opened or self._open()
        task = self._task(options or {})
        rules = self._rules[task.name]
        self._session = opening.start(log, backend, task, self._player, rules, shared=shared)
        info = _info(self._session.state) | {"session": self.session_id}
        return self._show(task.instructions), info

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        if self._session is None or self._session.done:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset first.")
        outcome = self._session.step(action)
        state = self._session.state
        info = _info(state) | {"invalid": outcome.invalid}
        # A vector environment cannot put None in an array of numbers.
        more = {"exit_code": outcome.exit_code, "solved": state.solved}
        info |= {key: value for key, value in more.items() if value is not None}
        reward = state.scores[state.rules.grader].value if state.end else 0.0
        terminated, truncated = state.status in ("submitted", "gave-up"), state.status == "limit"
        return self._show("\n".join(observation(outcome))), reward, terminated, truncated, info

    def render(self) -> Any:
        return self._shown if self.render_mode else None

    def close(self) -> None:
        with self._held:
            self._opened = None
            self._leave()

    def _open(self) -> tuple[Log, Backend, Shared]:
        backend = choose_backend(self._sandbox)
        log = self._held.enter_context(Log(self._db))
        flags = log.flags.of(self._tasks.values(), backend.name)
        self._drawn_from = [
            task
            for name, task in self._tasks.items()
            if name in self._names or _UNGRADABLE.isdisjoint(flags.get(name, ()))
        ]
        self._opened = log, backend, self._held.enter_context(Shared())
        return self._opened

    def _task(self, options: Info) -> Task:
        if unknown := [key for key in options if key != "task"]:
            raise BadInput(f"There is no option {unknown[0]!r}, only 'task'.")
        if "task" in options:
            if options["task"] not in self._tasks:
                raise BadInput(f"{options['task']!r} is not among this environment's tasks.")
            return self._tasks[options["task"]]
        if not self._drawn_from:
            raise BadInput("This environment has no task that can be graded here.")
        return self._drawn_from[self.np_random.integers(len(self._drawn_from))]

    def _show(self, text: str) -> str:
        self._shown = clip(text, _MAX_OBSERVATION - 100)[0]  # The rest is for its mark of the cut.
        return self._shown

    def _leave(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()


def _info(state: State) -> Info:
    """Raises for a session that ended in error: any reward would teach something false."""
    if state.end and state.solved is None:
        raise CannotGrade(state.end.reason)
    return {
        "task": state.task.name,
        "language": state.task.language,
        "status": state.status,
        "turns_left": state.turns_left,
        "checks_left": state.checks_left,
    }


gymnasium.register("codeturn/Task-v0", f"{__name__}:TaskEnv")
