"""A session's steps in one row: the start, each turn, and the end."""

from textual import events
from textual.content import Content
from textual.message import Message
from textual.reactive import reactive
from textual.widget import Widget

from codeturn.sessions.state import State
from codeturn.tui.render.outcomes import role
from codeturn.tui.render.transcript import verdict_role


class Timeline(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Timeline { height: 1; padding: 0 1; text-wrap: nowrap; }"
    step = reactive(0)

    class Chosen(Message):
        def __init__(self, step: int) -> None:
            super().__init__()
            self.step = step

    def __init__(self, state: State) -> None:
        super().__init__()
        self._steps = [("start", "muted")]
        for turn in state.turns:
            colour = role(turn.outcome) if turn.outcome else "warning"
            mark = {"success": "✓", "error": "✗", "warning": "!"}.get(colour, "")
            self._steps.append((f"{turn.number}{mark}", colour))
        self._steps.append(("end", verdict_role(state.solved)))

    def render(self) -> Content:
        cells = []
        for index in self._visible():
            label, colour = self._steps[index]
            style = f"bold reverse ${colour}" if index == self.step else f"${colour}"
            cells.append((f" {label} ", style))
        return Content.assemble(*cells)

    def on_click(self, event: events.Click) -> None:
        edge = self.gutter.left
        for index in self._visible():
            edge += self._width(index)
            if event.x < edge:
                self.post_message(self.Chosen(index))
                return

    def _width(self, index: int) -> int:
        return len(self._steps[index][0]) + 2

    def _visible(self) -> range:
        """As many steps as fit, around the current one."""
        first = last = self.step
        room = self.size.width - self._width(self.step)
        while True:
            span = first, last
            if last + 1 < len(self._steps) and room >= self._width(last + 1):
                last += 1
                room -= self._width(last)
            if first > 0 and room >= self._width(first - 1):
                first -= 1
                room -= self._width(first)
            if span == (first, last):
                return range(first, last + 1)
