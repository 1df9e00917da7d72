"""The layout that playing, watching and replay share."""

import asyncio
from typing import TYPE_CHECKING

from textual import getters
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.widgets import Footer

from codeturn.sessions.state import State
from codeturn.tui.keys import bind
from codeturn.tui.widgets.pane import Pane
from codeturn.tui.widgets.side import Side
from codeturn.tui.widgets.top_bar import TopBar

if TYPE_CHECKING:
    from codeturn.tui.app import CodeturnApp


class SessionScreen(Screen[None]):
    DEFAULT_CSS = """
    SessionScreen {
        #body, #main, #transcript { height: 1fr; }
        &.-narrow FooterKey.-command-palette { display: none; }
        &.zoomed.-narrow #main { height: auto; }
        &.zoomed.-narrow #transcript { height: 3; }
        &.zoomed.-narrow FileEditor { height: 5; }
        &.-wide #body { layout: horizontal; }
        &.-wide #main { width: 3fr; }
    }
    """
    BINDINGS = [
        bind("panel", show=False),
        bind("zoom", show=False),
        bind("flag", show=False),
        bind("focus", "app.focus_next", show=False),
        bind("page_up", show=False),
        bind("page_down", show=False),
    ]
    if TYPE_CHECKING:
        app = getters.app(CodeturnApp)

    def __init__(self) -> None:
        super().__init__()
        keys = self.app.keymap
        self.state: State | None = None
        self.bar = TopBar()
        self.side = Side(f"{keys['panel'][0]} next · {keys['zoom'][0]} enlarge")
        self.transcript = Pane("Transcript", id="transcript", follows=True)

    def compose(self) -> ComposeResult:
        yield self.bar
        with Container(id="body"):
            yield self.side
            with Vertical(id="main"):
                yield self.transcript
                yield from self.compose_controls()
        yield Footer()

    def compose_controls(self) -> ComposeResult:
        yield from ()

    def action_panel(self) -> None:
        self.side.cycle()

    async def action_flag(self) -> None:
        if self.state and self.state.end:
            self.app.dispute(
                await asyncio.to_thread(self.app.launch.log.task, self.state.start.task_hash)
            )
        else:
            self.notify("A task can be flagged once its session is over.")

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")

    def action_show_panel(self, name: str) -> None:
        self.side.action_choose(name)

    def action_page_up(self) -> None:
        self.transcript.scroll_page_up(animate=False)

    def action_page_down(self) -> None:
        self.transcript.scroll_page_down(animate=False)
