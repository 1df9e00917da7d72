"""The logged sessions of every player."""

import asyncio

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import DataTable, Input

from codeturn.errors import CodeturnError
from codeturn.sessions import display
from codeturn.sessions.store.log import Log
from codeturn.sessions.store.summary import Summary
from codeturn.tui.render import lines
from codeturn.tui.render.palette import palette
from codeturn.tui.render.transcript import verdict_role
from codeturn.tui.widgets.listing import Listing

_SHOWN = 300


class SessionBrowser(Vertical):
    class Chosen(Message):
        def __init__(self, session: Summary) -> None:
            super().__init__()
            self.session = session

    def __init__(self, log: Log) -> None:
        super().__init__(id="sessions")
        self._session_log = log
        self._found: dict[str, Summary] = {}
        hint = "/ Search by id, task, player or result"
        self.listing = Listing("Sessions", display.SUMMARY_HEADING, hint)

    def compose(self) -> ComposeResult:
        yield self.listing

    @property
    def current(self) -> Summary | None:
        return self._found.get(self.listing.current or "")

    @on(Input.Changed)
    @work(exclusive=True)
    async def reload(self) -> None:
        words = self.listing.words
        try:
            found = await asyncio.to_thread(
                list, self._session_log.sessions(words=words, limit=_SHOWN)
            )
        except CodeturnError as error:
            self.notify(str(error), severity="error")
            return
        self._found = {summary.id: summary for summary in found}
        styles = palette(self.app.current_theme)
        rows = []
        for summary in found:
            cells = [lines.safe(cell) for cell in display.summary_row(summary)]
            cells[display.SUMMARY_HEADING.index("result")].style = styles[
                verdict_role(summary.solved)
            ]
            rows.append((summary.id, cells))
        count = display.counted(len(found), "session")
        self.listing.fill(
            rows, f"the newest {count}; search for others" if len(found) == _SHOWN else count
        )
        self.screen.refresh_bindings()

    @on(DataTable.RowSelected)
    def _open(self) -> None:
        if self.current:
            self.post_message(self.Chosen(self.current))
