"""Gets from a chosen task or session to the screen that shows it."""

import asyncio
import functools
from typing import TYPE_CHECKING

from textual.screen import Screen

from codeturn.sandbox.choose import choose_backend
from codeturn.sandbox.protocol import Backend, Progress
from codeturn.sessions import display, opening
from codeturn.sessions.engine import Session
from codeturn.sessions.players.model import ModelPlayer
from codeturn.sessions.rewind import Rewind
from codeturn.sessions.state import State
from codeturn.tasks.model import Task, TaskView
from codeturn.tui.screens.dialogs import Ask
from codeturn.tui.screens.live import Opener
from codeturn.tui.screens.play import PlayScreen
from codeturn.tui.screens.replay import ReplayScreen
from codeturn.tui.screens.watch import WatchScreen

if TYPE_CHECKING:
    from codeturn.tui.app import CodeturnApp


class Navigation:
    def __init__(self, app: "CodeturnApp") -> None:
        self._app = app
        self._launch = app.launch
        self._log = app.launch.log
        self._backends: dict[str | None, Backend] = {}

    async def play(self, task: Task, model: ModelPlayer | None) -> Screen[None] | None:
        """A new session on `task`, unless the player would rather go on with an unfinished one."""
        if earlier := await asyncio.to_thread(self._unfinished, task, model):
            question = Ask("Resume?", _about(earlier), "Resume", no="Start over")
            choice = await self._app.push_screen_wait(question)
            if choice is not False:
                return self._resumed(earlier, model) if choice else None
            await asyncio.to_thread(opening.set_aside, self._log, earlier.id)
        return self._screen(task.view, functools.partial(self._start, task, model), model)

    async def resume(self, session_id: str) -> Screen[None]:
        return self._resumed(await asyncio.to_thread(self._log.load, session_id), None)

    async def replay(self, session_id: str) -> Screen[None]:
        return ReplayScreen(Rewind(await asyncio.to_thread(self._log.events, session_id)))

    async def after_crash(self) -> Screen[None] | None:
        """Offer the player each session of theirs that was cut off."""
        for summary in await asyncio.to_thread(self._log.crashed, self._app.person):
            state = await asyncio.to_thread(self._log.load, summary.id)
            question = Ask("A session was cut off", _about(state), "Resume", no="Not now")
            if await self._app.push_screen_wait(question):
                return self._resumed(state, None)
            await asyncio.to_thread(opening.set_aside, self._log, state.id)
        return None

    def _unfinished(self, task: Task, model: ModelPlayer | None) -> State | None:
        player = model.actor if model else self._app.person
        for summary in self._log.sessions(task=task.name, player=player, limit=1):
            if summary.solved is None and not self._log.is_live(summary.id):
                state = self._log.load(summary.id)
                if state.start.settings == (model.settings if model else {}):
                    return state
        return None

    def _resumed(self, state: State, model: ModelPlayer | None) -> Screen[None]:
        def opener(progress: Progress) -> Session:
            choice = self._launch.sandbox or state.start.provenance.backend
            return opening.resume(self._log, self._backend(choice, progress), state.id, progress)

        return self._screen(state.task, opener, model)

    def _start(self, task: Task, model: ModelPlayer | None, progress: Progress) -> Session:
        backend = self._backend(self._launch.sandbox, progress)
        player, settings = (model.actor, model.settings) if model else (self._app.person, None)
        rules = self._launch.rules.for_task(task, (settings or {}).get("strategy"))
        return opening.start(
            self._log, backend, task, player, rules, settings=settings, progress=progress
        )

    def _backend(self, choice: str | None, progress: Progress) -> Backend:
        if choice not in self._backends:
            self._backends[choice] = choose_backend(choice, progress)
        return self._backends[choice]

    def _screen(self, task: TaskView, opener: Opener, model: ModelPlayer | None) -> Screen[None]:
        if model:
            return WatchScreen(task, opener, model, self._launch.stepping)
        return PlayScreen(task, opener)


def _about(state: State) -> str:
    return (
        f"{state.task.name} was left after {display.counted(len(state.turns), 'turn')}. Resuming"
        " restores its sandbox, clock and unsent text, and goes on under that session's rules."
    )
