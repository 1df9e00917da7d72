"""Gets from a chosen task or session to the screen that shows it."""

import asyncio
import contextlib
import functools
from typing import TYPE_CHECKING

from textual.screen import Screen

from codeturn.errors import BadInput
from codeturn.sandbox.choose import choose_backend
from codeturn.sandbox.protocol import Backend, Progress, unobserved
from codeturn.sessions import display, opening
from codeturn.sessions.actions import InvalidAction, parse_action
from codeturn.sessions.engine import Session
from codeturn.sessions.events import Actor, Handed
from codeturn.sessions.forking import Plan
from codeturn.sessions.players.model import ModelPlayer
from codeturn.sessions.rewind import Rewind
from codeturn.sessions.state import State
from codeturn.sessions.store.log import Draft
from codeturn.sessions.store.summary import Summary
from codeturn.tasks import suites
from codeturn.tasks.model import Task, TaskView
from codeturn.tasks.worlds.shared import Shared
from codeturn.tui.screens.dialogs import Ask
from codeturn.tui.screens.live import LiveScreen, Opener
from codeturn.tui.screens.play import PlayScreen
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
        start = functools.partial(self.start, task, model)
        if self._app.ahead.is_ready_for(task):
            return await self._opened_first(task, start, model)
        return self._screen(task.view, start, model)

    async def resume(self, session_id: str) -> Screen[None]:
        return self._resumed(await asyncio.to_thread(self._log.load, session_id), None)

    async def replay(self, session_id: str) -> Screen[None]:
        from codeturn.tui.screens.replay import ReplayScreen

        rewind = await asyncio.to_thread(Rewind, self._log, session_id)
        start = rewind.whole.start
        changed = await asyncio.to_thread(suites.has_changed, start.task.name, start.task_hash)
        return ReplayScreen(rewind, changed and start.task.environment != "absent")

    async def fork(self, plan: Plan, model: ModelPlayer | None, action: str = "") -> Screen[None]:
        """`action` is put in the editor, to be changed."""

        def opener(progress: Progress) -> Session:
            backend = self.backend(plan.backend, progress)
            with contextlib.ExitStack() as on_failure:
                shared = on_failure.enter_context(Shared())
                [fork] = plan.create(backend, shared, 1, progress)
                self._log.save_draft(fork, _as_draft(action))
                session = opening.resume(self._log, backend, fork, progress, shared=shared)
                session.cleanup.enter_context(on_failure.pop_all())
            return session

        return self._screen(plan.task.view, opener, model)

    async def hand_over(
        self, live: LiveScreen, model: ModelPlayer | None, hint: str
    ) -> Screen[None]:
        """The same session, with its sandbox as it is, for a model or else for the person."""
        session = live.session
        to, settings = (model.actor, model.settings) if model else (self._app.person, {})

        def opener(_: Progress) -> Session:
            session.unpause()
            session.hand_over(Handed(to, settings, hint, actor=self._app.person))
            return session

        screen = self._screen(live.view, opener, model)
        live.pass_to(screen)
        return screen

    def backend(self, played_on: str | None, progress: Progress) -> Backend:
        """The one that the app was told to use, or else the one that a session was played on."""
        choice = self._launch.sandbox or played_on or None
        if choice not in self._backends:
            self._backends[choice] = choose_backend(choice, progress)
        return self._backends[choice]

    async def after_crash(self) -> Screen[None] | None:
        """Offer the player each session of theirs that was cut off."""
        for summary in await asyncio.to_thread(self._log.crashed, self._app.person):
            if not self.can_resume(summary, self._app.person):
                continue
            state = await asyncio.to_thread(self._log.load, summary.id)
            question = Ask("A session was cut off", _about(state), "Resume", no="Not now")
            if await self._app.push_screen_wait(question):
                return self._resumed(state, None)
            await asyncio.to_thread(opening.set_aside, self._log, state.id)
        return None

    def can_resume(self, session: Summary, player: Actor) -> bool:
        """A study's sessions go on only through the study, which keeps their order and consent."""
        is_theirs = session.player == player and not session.source and not session.in_a_study
        return is_theirs and session.solved is None and not self._log.is_live(session.id)

    def _unfinished(self, task: Task, model: ModelPlayer | None) -> State | None:
        player = model.actor if model else self._app.person
        for summary in self._log.sessions(task=task.name, player=player, limit=1):
            if self.can_resume(summary, player) and not summary.parent:
                state = self._log.load(summary.id)
                if state.start.settings == (model.settings if model else {}):
                    return state
        return None

    def _resumed(self, state: State, model: ModelPlayer | None) -> Screen[None]:
        def opener(progress: Progress) -> Session:
            backend = self.backend(state.start.provenance.backend, progress)
            return opening.resume(self._log, backend, state.id, progress)

        return self._screen(state.task, opener, model)

    def start(self, task: Task, model: ModelPlayer | None, progress: Progress) -> Session:
        backend = self.backend(None, progress)
        player, settings = (model.actor, model.settings) if model else (self._app.person, None)
        rules = self._launch.rules.for_task(task, (settings or {}).get("strategy"))
        built = self._app.ahead.take(task, backend, rules)
        session = opening.start(
            *(self._log, backend, task, player, rules),
            settings=settings,
            progress=progress,
            built=built,
        )
        session.watch(functools.partial(self._build_next, task, backend))
        return session

    async def _opened_first(
        self, task: Task, start: Opener, model: ModelPlayer | None
    ) -> LiveScreen:
        """Beside a screen that is being built, opening would wait for the GIL at every step."""

        def shown(_: Progress) -> Session:
            screen.session.give_back(screen.session.elapsed)  # The task was not yet in view.
            return screen.session

        screen = self._screen(task.view, shown, model)
        self._app.drivers.append(screen.driver)
        try:
            await screen.driver.open(lambda: start(unobserved))
        except BaseException:
            screen.driver.close()
            raise
        return screen

    def _build_next(self, task: Task, backend: Backend, state: State) -> None:
        """Once `task` is graded. A toolkit or an image is never fetched unasked."""
        after = self._app.task_after(task.name) if state.solved is not None else None
        if after and (after.toolkit, after.image) == (task.toolkit, task.image):
            with contextlib.suppress(BadInput):  # Opening it says why it has no such rules.
                rules = self._launch.rules.for_task(after, state.start.settings.get("strategy"))
                self._app.ahead.build(after, backend, rules)

    def _screen(self, task: TaskView, opener: Opener, model: ModelPlayer | None) -> LiveScreen:
        if model:
            return WatchScreen(task, opener, model, self._launch.stepping)
        return PlayScreen(task, opener)


def _as_draft(action: str) -> Draft:
    with contextlib.suppress(InvalidAction):
        if parse_action(action).kind == "edit":
            return Draft(file=action)
    return Draft(action)


def _about(state: State) -> str:
    return (
        f"{state.task.name} was left after {display.counted(len(state.turns), 'turn')}. Resuming"
        " restores its sandbox, clock and unsent text, and goes on under that session's rules."
    )
