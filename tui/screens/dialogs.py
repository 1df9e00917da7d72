"""Small dialogs."""

import asyncio
from typing import TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Footer, Input, Label

from codeturn.sessions import display
from codeturn.tui.keys import bind
from codeturn.tui.widgets.prompt import Completer, Prompt

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A titled box. Going back closes it with no result."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 70%;
        #box {
            width: 70;
            max-width: 95%;
            height: auto;
            max-height: 95%;
            padding: 1 2;
            border: round $primary;
            border-title-style: bold;
            background: $background;
        }
        #box > Label { width: 1fr; }
        #box > Input, #box > Input:focus { margin-top: 1; padding: 0 1; background: $panel; }
        .buttons { height: 1; margin-top: 1; align-horizontal: right; }
        #box Button { margin-left: 2; min-width: 10; background: $panel; color: $foreground; }
        #box Button:focus { background: $primary; color: $background; text-style: bold; }
    }
    """
    BINDINGS = [
        bind("back"),
        Binding("left", "app.focus_previous", show=False),
        Binding("right", "app.focus_next", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._box_title = title

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(display.one_line(self._box_title))
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        yield from ()

    def buttons(self, yes: str | None, no: str = "Cancel") -> Horizontal:
        labels = {"yes": yes, "no": no}
        buttons = [Button(label, id=id, compact=True) for id, label in labels.items() if label]
        return Horizontal(*buttons, classes="buttons")

    def action_back(self) -> None:
        self.close(None)

    def close(self, result: T | None) -> None:
        if self.is_active:  # A doubled key press must not close the screen beneath too.
            self.dismiss(result)


class Ask(Dialog[bool]):
    def __init__(
        self, title: str, text: str, yes: str, default: bool = True, no: str = "Cancel"
    ) -> None:
        super().__init__(title)
        self._text, self._yes, self._no, self._default = text, yes, no, default

    def compose_body(self) -> ComposeResult:
        yield Label(Content(display.visible(self._text)))
        yield self.buttons(self._yes, self._no)

    def on_mount(self) -> None:
        self.query_one("#yes" if self._default else "#no").focus()

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self.close(event.button.id == "yes")


class AskText(Dialog[str]):
    def __init__(self, title: str, text: str, yes: str, value: str = "") -> None:
        super().__init__(title)
        self._text, self._yes = text, yes
        self._input = Input(value, compact=True)

    def compose_body(self) -> ComposeResult:
        yield Label(Content(display.visible(self._text)))
        yield self._input
        yield self.buttons(self._yes)

    @property
    def value(self) -> str:
        return self._input.value.strip()

    @on(Input.Submitted)
    def _entered(self) -> None:
        self.close(self.value)

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self._entered() if event.button.id == "yes" else self.close(None)


class AskPath(Dialog[str]):
    def __init__(self, complete: Completer) -> None:
        super().__init__("Edit a file")
        self._prompt = Prompt(None, complete, self._entered, "Its path. Tab completes it.")

    def compose_body(self) -> ComposeResult:
        yield self._prompt
        yield self.buttons("Open")

    def _entered(self, text: str) -> None:
        self.close(text.strip().partition("\n")[0])

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self._prompt.send() if event.button.id == "yes" else self.close(None)


class Curtain(Dialog[None]):
    """Hides the task and takes every key while the clock is stopped."""

    DEFAULT_CSS = "Curtain.paused { background: $background; }"
    BINDINGS = [bind("pause", "back", label="Continue"), bind("back", show=False)]

    def __init__(self) -> None:
        super().__init__("Paused")
        self.add_class("paused")
        self._clock = Label("The clock stops when the running action ends.")
        self._held = self._lifted = False
        self._wanted_back = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield Footer()

    def compose_body(self) -> ComposeResult:
        yield self._clock
        yield self.buttons(None, "Continue")

    def hold(self) -> bool:
        """From now on only its owner closes it. False if the player has come back already."""
        self._held = not self._lifted
        return self._held

    async def wait(self, elapsed: float, problem: str = "") -> None:
        """Until the player wants to go on."""
        stopped = f"The clock is stopped at {display.clock(elapsed)}, and the task is hidden."
        self._clock.update(Content(display.visible(f"{stopped} {problem}")))
        await self._wanted_back.wait()
        self._wanted_back.clear()

    @on(Button.Pressed)
    def action_back(self) -> None:
        if self._held:
            self._wanted_back.set()
        else:
            self._lifted = True
            self.close(None)
