"""Keeps a person's clock honest: pauses, the time limit, and what is noticed along the way."""

import contextlib
import functools
from collections.abc import Callable

from textual import events, work
from textual.message import Message
from textual.screen import ModalScreen

from codeturn.errors import CodeturnError
from codeturn.sessions.attention import Attention
from codeturn.sessions.events import Noticed
from codeturn.sessions.store.log import Draft
from codeturn.tasks.model import TaskView
from codeturn.tui.screens.dialogs import Curtain
from codeturn.tui.screens.editing import EditingScreen
from codeturn.tui.screens.live import Opener

_LAST_CALL = 30


class TimedScreen(EditingScreen):
    def __init__(self, task: TaskView, opener: Opener, hint: str) -> None:
        super().__init__(task, opener, hint)
        self.unconfirmed: Callable[[], str] = str
        """The action that an open dialog would take."""
        self._attention: Attention | None = None
        self._last_paste: events.Paste | None = None
        self._warned = False

    async def opened(self, draft: Draft) -> None:
        self._attention = Attention(lambda: self.session.elapsed, self._notice, self.app.app_focus)
        # The app hears all input, even that which a dialog or an editor then keeps to itself.
        self.app.message_signal.subscribe(self, self._heard, immediate=True)

    def leaving(self) -> None:
        if self._attention:
            self._attention.wait()
        super().leaving()

    async def attempt(self, activity: str, work: Callable[[], object]) -> bool:
        if self._attention is None:
            return await super().attempt(activity, work)
        self._attention.wait()
        succeeded = await super().attempt(activity, work)
        self._attention.go_on()
        return succeeded

    def tick(self) -> None:
        super().tick()
        if not self.is_open or self.session.time_left > _LAST_CALL:
            return
        if self.session.time_left <= 0 and not self.turn_lock.locked():
            self._time_is_up()
        elif not self._warned and self.session.elapsed > _LAST_CALL:
            self._warned = True
            self.notify("Time is nearly up.", severity="warning", timeout=10)

    def close_dialogs(self) -> None:
        while isinstance(self.app.screen, ModalScreen):
            self.app.pop_screen()

    @work
    async def action_pause(self) -> None:
        curtain = Curtain()
        self.app.push_screen(curtain)
        async with self.turn_lock:
            if not curtain.hold():
                return
            if await self.attempt("pausing…", self.session.pause):
                await curtain.wait(self.session.elapsed)
                while not await self.attempt("", self.session.unpause):
                    await curtain.wait(self.session.elapsed, self.problem)
            self.close_dialogs()

    @work
    async def _time_is_up(self) -> None:
        async with self.turn_lock:
            if not self.is_open:
                return
            file = self._file.action.text if self._file and self._file.modified else ""
            unsent = [*self.waiting, file, self.prompt.editor.text.rstrip(), self.unconfirmed()]
            draft = self.draft()
            self.close_dialogs()
            with contextlib.suppress(CodeturnError):
                await self.driver.call(lambda: self.session.save_draft(*draft))
            await self.attempt("grading…", lambda: self.session.enforce_time_limit(unsent))

    def _heard(self, message: Message) -> None:
        assert self._attention is not None
        if isinstance(message, events.Key | events.MouseDown | events.AppFocus | events.AppBlur):
            self._attention.focus(not isinstance(message, events.AppBlur))
        elif isinstance(message, events.MouseEvent):
            self._attention.pointer_moved()
        elif isinstance(message, events.Paste) and message is not self._last_paste:
            self._last_paste = message  # It may bubble back up to the app.
            self._attention.pasted(message.text)

    def _notice(self, noticed: Noticed) -> None:
        if self.is_open and not self.session.state.paused:
            self.driver.post(functools.partial(self.session.notice, noticed))
