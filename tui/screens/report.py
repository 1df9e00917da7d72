"""The report on some sessions, as `codeturn report` prints it."""

import asyncio
import itertools
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from textual import getters, work
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Footer

from codeturn.errors import BadInput, CodeturnError
from codeturn.sessions.store.filters import Filter
from codeturn.sessions.store.log import Log
from codeturn.tui.keys import bind
from codeturn.tui.render import lines
from codeturn.tui.render.lines import Line
from codeturn.tui.screens.dialogs import AskText
from codeturn.tui.widgets.pane import Pane
from codeturn.tui.widgets.top_bar import TopBar

if TYPE_CHECKING:  # The statistics take a second to import, which the app's start must not pay.
    from codeturn.studies.report.document import Document
    from codeturn.studies.report.figures import Report
    from codeturn.tui.app import CodeturnApp


class ReportScreen(Screen[None]):
    AUTO_FOCUS = "Pane"
    BINDINGS = [
        bind("previous_section", "move(-1)", priority=True),
        bind("next_section", "move(1)", priority=True),
        bind("save_report"),
        bind("back"),
    ]
    if TYPE_CHECKING:
        app = getters.app(CodeturnApp)

    def __init__(self, log: Log, wanted: Filter, study: str | None = None) -> None:
        super().__init__()
        self._source, self._wanted, self._study = log, wanted, study
        self._bar, self._pane = TopBar(), Pane()
        self._made: tuple[Report, Document] | None = None
        self._starts: list[int] = []
        self._left = threading.Event()

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self._pane
        yield Footer()

    def on_mount(self) -> None:
        self._bar.show("codeturn", "Report")
        self._say("Working out the report.", "muted")
        self._load()

    def on_unmount(self) -> None:
        self._left.set()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def action_move(self, step: int) -> None:
        top = self._pane.scroll_offset.y
        beyond = [start for start in self._starts if (start - top) * step > 0]
        if beyond:
            self._pane.scroll_to(y=min(beyond, key=lambda y: abs(y - top)), animate=False)

    def action_back(self) -> None:
        self.app.go_back()

    @work(group="saving", exclusive=True)
    async def action_save_report(self) -> None:
        if self._made is None:
            return
        from codeturn.studies.report import forms

        hint = "The file's ending gives its form: .html, .md, .csv, .jsonl or .txt."
        name = await self.app.push_screen_wait(
            AskText("Save the report", hint, "Save", "report.html")
        )
        if not name:
            return
        path = Path(os.path.expanduser(name)).absolute()
        try:
            if os.path.lexists(path):
                raise BadInput(f"{path} exists. Choose another name.")
            await asyncio.to_thread(forms.save, self._made[0], forms.form_of(path), path)
            self.app.notify(f"Wrote {path}.")
        except CodeturnError as error:
            self.app.notify(str(error), severity="error")

    @work
    async def _load(self) -> None:
        try:
            self._made = await asyncio.to_thread(self._make)
        except CodeturnError as error:
            self._say(str(error), "error")
        self._draw()

    def _make(self) -> "tuple[Report, Document]":
        from codeturn.studies.report.figures import Request, make_report
        from codeturn.studies.report.sections import document

        made = make_report(self._source, Request(self._wanted, self._study), self._stop_if_left)
        return made, document(made)

    def _stop_if_left(self) -> None:
        """A thread that is still at work would keep the app from quitting."""
        if self._left.is_set():
            raise CodeturnError("The report was left.")

    def _say(self, text: str, style: str) -> None:
        self._pane.show([tuple(lines.prose(text, style))])

    def _draw(self) -> None:
        if self._made is None:
            return
        from codeturn.studies.report.forms import terminal

        document, width = self._made[1], max(20, self._pane.scrollable_content_region.width)
        blocks = [
            tuple(Line(text, "never") for text in block)
            for block in terminal.blocks(document, width, fold=False)
        ]
        self._starts = [0, *itertools.accumulate(map(len, blocks[:-1]))]
        self._pane.show(blocks)
