"""Steps through a logged session. It needs no sandbox."""

from textual import on
from textual.app import ComposeResult
from textual.content import Content

from codeturn.sessions import display
from codeturn.sessions.rewind import Rewind
from codeturn.tasks import suites
from codeturn.tui.keys import bind
from codeturn.tui.render.transcript import Transcript, notice
from codeturn.tui.screens.session import SessionScreen
from codeturn.tui.widgets.timeline import Timeline


class ReplayScreen(SessionScreen):
    AUTO_FOCUS = "#transcript"
    BINDINGS = [
        *(bind(name, priority=True) for name in ("previous", "next", "first", "last")),
        bind("back"),
    ]

    def __init__(self, rewind: Rewind) -> None:
        super().__init__()
        self._rewind = rewind
        self._whole = whole = rewind.whole
        self._end = len(whole.turns) + 1
        self._turns = Transcript(detailed=True)
        self._timeline = Timeline(whole)
        start = whole.start
        about = (
            f"Played by {start.player} on {display.moment(start.at)}, under {start.rules.name}"
            f" rules, in the {start.provenance.backend} sandbox."
        )
        cautions = display.cautions(whole, suites.has_changed(start.task.name, start.task_hash))
        self._opening = [notice(about, "muted"), *(notice(text, "warning") for text in cautions)]

    def compose_controls(self) -> ComposeResult:
        yield self._timeline

    def on_mount(self) -> None:
        self.transcript.border_title = Content(display.one_line(f"Replay of {self._whole.id[:8]}"))
        self._go(0)

    def action_previous(self) -> None:
        self._go(self._timeline.step - 1)

    def action_next(self) -> None:
        self._go(self._timeline.step + 1)

    def action_first(self) -> None:
        self._go(0)

    def action_last(self) -> None:
        self._go(self._end)

    def action_back(self) -> None:
        self.app.go_back()

    @on(Timeline.Chosen)
    def _chosen(self, event: Timeline.Chosen) -> None:
        self._go(event.step)

    def _go(self, step: int) -> None:
        self._timeline.step = step = max(0, min(step, self._end))
        state = self.state = self._whole if step == self._end else self._rewind.after(step)
        blocks = [*self._opening, *self._turns.blocks(state)]
        if step == self._end and not state.end:
            blocks.append(notice("The session is unfinished.", "warning"))
        self.bar.show_session(state, state.active)
        self.side.show(state)
        self.transcript.border_subtitle = display.spending(state.usage) if state.usage else ""
        self.transcript.show(blocks)
        self.transcript.scroll_to_block(len(self._opening) + step - 1 if step else 0)
