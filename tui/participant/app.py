"""The app, cut down to what a participant may do."""

import asyncio
import traceback
from collections.abc import Iterable

from rich.console import RenderableType
from rich.text import Text
from textual import events, on, work
from textual.app import SystemCommand
from textual.screen import Screen

from codeturn.errors import CodeturnError
from codeturn.studies.study.participation import Participant
from codeturn.tui.app import CodeturnApp
from codeturn.tui.launch import Launch
from codeturn.tui.participant import allowed
from codeturn.tui.participant.journey import Journey
from codeturn.tui.participant.pages import StepScreen
from codeturn.tui.participant.task import TaskScreen
from codeturn.tui.screens.dialogs import Ask
from codeturn.tui.screens.help import HelpScreen

_WITHDRAW = (
    "All your answers and work are erased, and your code stops working. This cannot be undone."
)
# Browsers keep ctrl+n for themselves. Unlike a terminal, our page can tell these from Enter.
_IN_A_BROWSER = {"new_line": "shift+enter", "run": "ctrl+j,ctrl+enter"}


class ParticipantApp(CodeturnApp):
    def __init__(self, launch: Launch, participant: Participant) -> None:
        super().__init__(launch)
        self.person = participant.actor
        self.journey = Journey(self, participant)
        self._participant = participant

    @on(events.Mount)
    def _begin(self, event: events.Mount) -> None:
        event.prevent_default()  # No home screen, and a change of theme is not saved.
        changed = _IN_A_BROWSER if self.is_web else {}
        self.keymap |= {name: keys.split(",") for name, keys in changed.items()}
        self.set_keymap(self._rebound | changed)
        self._travel()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in allowed.ANYWHERE

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        titles = {"Theme", *(key.binding.description for key in screen.active_bindings.values())}
        yield from (each for each in super().get_system_commands(screen) if each.title in titles)
        if isinstance(screen, StepScreen):
            yield SystemCommand("Withdraw", "Leave the study, and erase your data", self._withdraw)

    def action_help(self) -> None:
        state = self.screen.state if isinstance(self.screen, TaskScreen) else None
        keys = {name: keys for name, keys in self.keymap.items() if name in allowed.KEYS}
        self.push_screen(HelpScreen(keys, state.rules if state else self.journey.rules))

    def go_back(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, TaskScreen):
                screen.close_dialogs()
                screen.dismiss()

    def could_not_open(self, error: CodeturnError) -> None:
        self.journey.problem = str(error)

    def panic(self, *renderables: RenderableType) -> None:
        """Where it failed and with what kind of error, but no message: one could quote a task."""
        cause = getattr(self._exception, "error", self._exception)
        frames = traceback.format_tb(cause.__traceback__) if cause else []
        super().panic(Text("".join([*frames, type(cause).__name__])))

    @work(group="journey")
    async def _travel(self) -> None:
        await self.journey.travel()
        self.exit()

    @work
    async def _withdraw(self) -> None:
        if not await self.push_screen_wait(Ask("Withdraw?", _WITHDRAW, "Withdraw", False)):
            return
        try:
            await asyncio.to_thread(self._participant.withdraw)
        except CodeturnError as error:
            self.notify(str(error), severity="error", timeout=30)
        else:
            await self.journey.withdrawn()
            self.exit()
