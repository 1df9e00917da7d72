"""Dialogs with several fields: a note, and a model to hand over to."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Button, Input, Label

from codeturn.errors import BadInput, CodeturnError
from codeturn.sessions.display import visible
from codeturn.sessions.players.model import ModelPlayer, logged_player, named_player
from codeturn.sessions.players.strategies import STRATEGIES
from codeturn.sessions.state import State
from codeturn.tui.screens.dialogs import Dialog

_MAX_SAMPLES = 1000


class Form(Dialog[dict[str, str]]):
    DEFAULT_CSS = """
    Form {
        #box > Label { margin-bottom: 1; }
        .field { height: 1; }
        .field Label { width: 10; color: $text-muted; }
        .field Input, .field Input:focus { width: 1fr; padding: 0 1; background: $panel; }
        .field Input > .input--placeholder { color: $text-muted; }
    }
    """
    # With priority, the focus has moved before the next key arrives, however soon that is.
    BINDINGS = [
        Binding("up,shift+tab", "app.focus_previous", show=False, priority=True),
        Binding("down,tab", "app.focus_next", show=False, priority=True),
    ]

    def __init__(
        self, title: str, text: str, yes: str, hints: Mapping[str, str], values: Mapping[str, str]
    ) -> None:
        """`hints` names the fields, each with what it shows while it is empty."""
        super().__init__(title)
        self._text, self._yes = text, yes
        self._inputs = {
            name: Input(values.get(name, ""), hint, compact=True) for name, hint in hints.items()
        }

    def compose_body(self) -> ComposeResult:
        yield Label(Content(visible(self._text)))
        for name, field in self._inputs.items():
            yield Horizontal(Label(name), field, classes="field")
        yield self.buttons(self._yes)

    @on(Input.Submitted)
    def _entered(self) -> None:
        self.close({name: field.value.strip() for name, field in self._inputs.items()})

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self._entered() if event.button.id == "yes" else self.close(None)


class Chosen(NamedTuple):
    player: ModelPlayer
    hint: str
    samples: int


async def ask_for_model(
    app: App[Any], state: State, usual: ModelPlayer | None, with_samples: bool
) -> Chosen | None:
    """Offers the model that last played in this session, with its settings; or else `usual`."""
    played = [state.start.settings] * (not state.start.source)
    played += [handover.settings for handover in state.handovers]
    settings = next((s for s in reversed(played) if "model" in s), usual.settings if usual else {})
    keys = {"Model": "model", "Address": "api_base", "Strategy": "strategy"}
    offered = {name: str(settings.get(key) or "") for name, key in keys.items()}
    hints = {
        "Model": "Its litellm name, such as gpt-4o-mini",
        "Address": "Only for a server of your own",
        "Strategy": ", ".join(STRATEGIES),
        "Hint": "Optional. The model is told this first",
    } | ({"Samples": "1. Give more to see how many succeed"} if with_samples else {})
    values, text = offered, "The model goes on from here, and sees the turns so far."
    while given := await app.push_screen_wait(Form("Hand over", text, "Start", hints, values)):
        try:
            is_as_offered = settings and all(given[name] == offered[name] for name in keys)
            return await asyncio.to_thread(_chosen, given, settings if is_as_offered else None)
        except CodeturnError as error:
            values, text = given, str(error)
    return None


def _chosen(given: dict[str, str], settings: dict[str, Any] | None) -> Chosen:
    samples = given.get("Samples") or "1"
    if not (samples.isdecimal() and len(samples) < 9 and 1 <= int(samples) <= _MAX_SAMPLES):
        raise BadInput(f"Samples must be a number from 1 to {_MAX_SAMPLES:,}.")
    if not given["Model"]:
        raise BadInput("Name a model.")
    if settings:
        player = logged_player(settings)
    else:
        player = named_player(given["Model"], given["Address"] or None, given["Strategy"] or None)
    return Chosen(player, given["Hint"], int(samples))
