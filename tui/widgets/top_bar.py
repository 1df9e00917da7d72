"""The bar at the top of every screen."""

import math

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label

from codeturn.sessions import display
from codeturn.sessions.state import State


class TopBar(Horizontal):
    DEFAULT_CSS = """
    TopBar {
        height: 1;
        background: $panel;
        #name { padding: 0 1; background: $primary; color: $background; text-style: bold; }
        #heading { width: 1fr; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #figures { padding: 0 1; }
    }
    """

    def compose(self) -> ComposeResult:
        yield Label("codeturn", id="name")
        yield Label(id="heading")
        yield Label(id="figures")

    def show(self, name: str, heading: str, figures: Content | str = "") -> None:
        self._set("#name", Content(display.one_line(name)))
        self._set("#heading", Content(display.one_line(heading)))
        self._set("#figures", Content(figures) if isinstance(figures, str) else figures)

    def show_session(self, state: State, elapsed: float | None) -> None:
        rules = state.rules
        time = display.clock(elapsed)
        time_left = math.inf
        if rules.time_limit:
            time += f"/{display.clock(rules.time_limit)}"
            time_left = (rules.time_limit - (elapsed or 0)) / rules.time_limit
        is_limited = rules.name != "imported"  # Another tool's limits are unknown.
        turn = f"{len(state.turns)}{f'/{rules.max_turns}' * is_limited}"
        parts = [_figure("turn", turn, is_limited and state.turns_left <= 3)]
        if rules.allows_checks:
            used = f"{state.checks_used}/{rules.max_checks}"
            parts.append(_figure("checks", used, not state.checks_left))
        parts.append(_figure("paused" if state.paused else "time", time, time_left < 0.1))
        self.show(state.task.name, state.task.title, Content("  ").join(parts))

    def _set(self, selector: str, content: Content) -> None:
        label = self.query_one(selector, Label)
        if label.content != content:
            label.update(content)


def _figure(name: str, value: str, running_out: bool) -> Content:
    return Content.assemble(
        (f"{name} ", "$muted"), (value, "bold $warning" if running_out else "bold")
    )
