"""Dialogs that hold more than a question: something long to read, or a list to choose from."""

from collections.abc import Sequence
from typing import Generic

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Label, OptionList

from codeturn.sessions.display import visible
from codeturn.tui.render.lines import Block
from codeturn.tui.screens.dialogs import Dialog, T
from codeturn.tui.widgets.pane import Pane


class Reader(Dialog[None]):
    DEFAULT_CSS = """
    Reader {
        #box { width: 120; height: 95%; padding: 0; }
        Pane, Pane:focus { height: 1fr; border: none; }
    }
    """

    def __init__(self, title: str, blocks: Sequence[Block]) -> None:
        super().__init__(title)
        self._blocks = blocks

    def compose_body(self) -> ComposeResult:
        yield Pane()
        yield self.buttons(None, "Close")

    def on_mount(self) -> None:
        self.query_one(Pane).show(self._blocks)

    def on_button_pressed(self) -> None:
        self.close(None)


class Picker(Dialog[T], Generic[T]):
    DEFAULT_CSS = """
    Picker {
        #box { width: 100; }
        #box > Label { margin-bottom: 1; }
        OptionList, OptionList:focus {
            height: auto;
            max-height: 50vh;
            border: none;
            padding: 0;
            background: $background;
            background-tint: transparent;
            text-wrap: nowrap;
            text-overflow: ellipsis;
        }
    }
    """

    def __init__(
        self, title: str, text: str, choices: Sequence[tuple[str, T]], first: int = 0
    ) -> None:
        super().__init__(title)
        self._text, self._choices = text, choices
        self._list = OptionList(*(Content(visible(label)) for label, _ in choices))
        self._list.highlighted = first

    def compose_body(self) -> ComposeResult:
        yield Label(Content(visible(self._text)))
        yield self._list

    @on(OptionList.OptionSelected)
    def _chosen(self, event: OptionList.OptionSelected) -> None:
        self.close(self._choices[event.option_index][1])
