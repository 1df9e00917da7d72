"""The app. It wires the screens together, and holds what they share."""

import asyncio
import contextlib
import functools
import itertools
import traceback
from collections.abc import Awaitable, Iterable
from typing import TYPE_CHECKING

from rich.text import Text
from textual import work
from textual.app import App, SystemCommand
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen, Screen

from codeturn.errors import CodeturnError
from codeturn.sessions.display import visible
from codeturn.sessions.events import Actor
from codeturn.sessions.rules import STANDARD
from codeturn.settings import load_settings, save_setting
from codeturn.tasks import suites
from codeturn.tasks.model import Task
from codeturn.themes import load_themes
from codeturn.tui import keys
from codeturn.tui.ahead import Ahead
from codeturn.tui.driver import Driver
from codeturn.tui.launch import Launch
from codeturn.tui.screens.home import HomeScreen
from codeturn.tui.screens.session import SessionScreen
from codeturn.tui.terminal import Terminal

if TYPE_CHECKING:
    from codeturn.tui.navigation import Navigation


class CodeturnApp(App[None]):
    TITLE = "codeturn"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    BINDINGS = [
        keys.bind("help"),
        keys.bind("palette", "command_palette", show=False, priority=True),
        keys.bind("quit", show=False, priority=True),
    ]
    CSS = """
    Toast { max-width: 60%; background: $panel; }
    ToastRack { margin-bottom: 4; }
    FooterKey .footer-key--key { padding: 0 0 0 1; }
    FooterKey .footer-key--description { padding: 0 0 0 1; }
    .-wide FooterKey .footer-key--description { padding: 0 1; }
    """

    def __init__(self, launch: Launch) -> None:
        """Raises BadInput for settings that cannot be used, before the terminal is touched."""
        super().__init__(driver_class=Terminal)
        settings = load_settings()
        self.launch = launch
        self.person = Actor("person", launch.name or settings.player)
        self.drivers: list[Driver] = []
        self.ahead = Ahead()
        self.played: list[str] = []
        self.keymap = keys.keymap(settings.keys)
        self._rebound = {
            name: ",".join(self.keymap[name])
            for name in self.keymap
            if self.keymap[name] != [keys.KEYS[name].keys]
        }
        self._failure: CodeturnError | None = None
        self._warnings = self._use_themes(settings.theme)
        self._kept_theme = self.theme

    @functools.cached_property
    def navigation(self) -> "Navigation":
        """It imports the engine and most screens, which the first frame does not need."""
        from codeturn.tui.navigation import Navigation

        return Navigation(self)

    def on_mount(self) -> None:
        self.set_keymap(self._rebound)
        self.theme_changed_signal.subscribe(self, lambda theme: self._keep_theme(theme.name))
        for warning in self._warnings:
            self.notify(warning, severity="warning", timeout=15)
        if self.launch.replay:
            self.replay(self.launch.replay)
        elif self.launch.fork:
            self.show(self.navigation.fork(self.launch.fork, None))
        elif self.launch.study:
            self.watch_study(self.launch.study)
        elif self.launch.task:
            self.play(self.launch.task)
        else:
            self.push_screen(HomeScreen())
            self.show(self._after_crash())

    def watch_app_focus(self, focus: bool) -> None:
        """Textual focuses no widget of a screen that opened while we were in the background."""
        if focus and self.screen_stack:
            self.screen._update_auto_focus()

    def finish(self) -> None:
        """After the app has closed: wait for its sessions to be left, and raise what ended it."""
        self.ahead.close()
        for driver in self.drivers:
            driver.close()
            driver.wait()
        if self.return_code and not self._failure:
            self._failure = CodeturnError("The app failed. Every finished turn is in the log.")
        if self._failure:
            raise self._failure

    def play(self, task: Task, replacing: Screen[None] | None = None) -> None:
        self.show(self.navigation.play(task, self.launch.model), replacing)

    def resume(self, session_id: str) -> None:
        self.show(self.navigation.resume(session_id))

    def replay(self, session_id: str, replacing: Screen[None] | None = None) -> None:
        self.show(self.navigation.replay(session_id), replacing)

    def watch_study(self, name: str | None = None) -> None:
        from codeturn.tui.screens.study import StudyScreen

        self.push_screen(StudyScreen(name))

    def task_after(self, name: str) -> Task | None:
        with contextlib.suppress(CodeturnError):  # The suite may have been removed since.
            pairs = itertools.pairwise(suites.load_suite(name.partition("/")[0]))
            return next((after for this, after in pairs if this.name == name), None)
        return None

    @work
    async def dispute(self, task: Task) -> None:
        """Ask why the task is at fault, and store that as the user's flag on it."""
        from codeturn.tui.screens.dialogs import AskText

        flags = self.launch.log.flags
        try:
            earlier = (await asyncio.to_thread(flags.of, [task])).get(task.name, {})
            hint = "What is wrong with it? Leave this empty to take your flag off."
            question = AskText(f"Flag {task.name}", hint, "Save", earlier.get("disputed", ""))
            if (reason := await self.push_screen_wait(question)) is not None:
                await asyncio.to_thread(flags.dispute, task, reason)
                self.notify(
                    f"{task.name} is {'' if reason.strip() else 'not '}flagged as disputed."
                )
                if isinstance(self.screen, HomeScreen):
                    self.screen.on_screen_resume()
        except CodeturnError as error:
            self.notify(str(error), severity="error")

    def go_back(self) -> None:
        """Leave the session on show. If the app was opened for it alone, that ends the app."""
        while isinstance(self.screen, ModalScreen):
            self.pop_screen()
        self.pop_screen() if len(self.screen_stack) > 2 else self.exit()

    def could_not_open(self, error: CodeturnError) -> None:
        """If no screen is left to show the error, it ends the app."""
        below = [s for s in self.screen_stack[1:] if not isinstance(s, SessionScreen) or s.state]
        if below:
            self.notify(str(error), severity="error", timeout=60)
        else:
            self._failure = error

    def keys_over_editing(self) -> list[str]:
        """The keys that editors leave to us. Interrupt has its key only while something runs."""
        names = (keys.GROUPS["Playing"] | keys.GROUPS["Everywhere"]).keys() - {"interrupt"}
        return [key for name in names for key in self.keymap[name]]

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Messages quote paths and errors, so they are not markup unless they say so."""
        super().notify(
            visible(message), title=title, severity=severity, timeout=timeout, markup=markup
        )

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        bindings = {active.binding.id: active for active in screen.active_bindings.values()}
        for name, (node, binding, *_) in bindings.items():
            if name in keys.KEYS and name != "palette":
                run = functools.partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.description, f"{binding.tooltip} ({binding.key})", run)
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)

    def action_help(self) -> None:
        from codeturn.tui.screens.help import HelpScreen

        state = self.screen.state if isinstance(self.screen, SessionScreen) else None
        chosen = self.launch.rules
        before_a_task = chosen.applied_to(STANDARD) if chosen.name == "standard" else None
        self.push_screen(HelpScreen(self.keymap, state.rules if state else before_a_task))

    @work(exclusive=True)
    async def show(
        self, coming: Awaitable[Screen[None] | None], replacing: Screen[None] | None = None
    ) -> None:
        try:
            screen = await coming
        except CodeturnError as error:
            screen = None
            self.could_not_open(error)
        if screen:
            await (self.switch_screen(screen) if replacing else self.push_screen(screen))
        elif len(self.screen_stack) == 1:
            self.exit()

    async def _after_crash(self) -> Screen[None] | None:
        crashed = await asyncio.to_thread(self.launch.log.crashed, self.person)
        return await self.navigation.after_crash() if crashed else None

    def _use_themes(self, chosen: str) -> list[str]:
        themes, problems = load_themes()
        built_in = self.available_themes.keys() - themes.keys()
        for theme in themes.values():
            self.register_theme(theme)
        if chosen not in themes:
            problems.append(f"There is no theme called {chosen!r}. There are: {', '.join(themes)}.")
        self.theme = chosen if chosen in themes else "dark"
        for name in built_in:  # Textual's own lack the colours that our styles need.
            self.unregister_theme(name)
        return problems

    def _keep_theme(self, name: str) -> None:
        if name != self._kept_theme:
            self._kept_theme = name
            try:
                save_setting("theme", name)
            except CodeturnError as error:
                self.notify(str(error), severity="warning")

    def _handle_exception(self, error: Exception) -> None:
        """Textual's crash report prints local variables, which can hold keys and answers."""
        cause = getattr(error, "error", error)
        self._exception, self._return_code = self._exception or error, 1
        self._exception_event.set()
        self.panic(Text(visible("".join(traceback.format_exception(cause)))))
