"""A study as it goes on: who is where, how well each task is covered, and what was decided."""

import asyncio
import dataclasses
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text
from textual import getters, on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Input, Static, Tab, Tabs

from codeturn.errors import CodeturnError
from codeturn.sessions.display import one_line
from codeturn.sessions.store.filters import Filter
from codeturn.sessions.store.log import Log
from codeturn.studies.study import freezing, progress_text
from codeturn.studies.study.ledger import Ledger
from codeturn.studies.study.progress import progress
from codeturn.studies.study.progress_text import Rows
from codeturn.tui.keys import bind
from codeturn.tui.screens.report import ReportScreen
from codeturn.tui.widgets.listing import Listing
from codeturn.tui.widgets.top_bar import TopBar

if TYPE_CHECKING:
    from codeturn.tui.app import CodeturnApp

REFRESH_SECONDS = 2.0


class _View(NamedTuple):
    studies: list[str]
    ledger: Ledger
    summary: list[str]
    tables: dict[str, Rows]


def _bind(name: str, action: str, label: str, tooltip: str) -> Binding:
    return dataclasses.replace(bind(name, action, label=label), tooltip=tooltip)


class StudyScreen(Screen[None]):
    DEFAULT_CSS = """
    StudyScreen {
        #summary { padding: 0 1; max-height: 6; }
        Listing { height: 1fr; }
    }
    """
    BINDINGS = [
        bind("search", priority=True),
        _bind("switch", "switch", "Next table", "Show the participants, coverage or record"),
        _bind("report", "report", "Report", "Report on this study"),
        _bind("panel", "next_study", "Next study", "Show the next study in the log"),
        bind("back"),
    ]
    if TYPE_CHECKING:
        app = getters.app(CodeturnApp)

    def __init__(self, study: str | None = None) -> None:
        """With no name, the log's first study."""
        super().__init__()
        self._study = study
        self._view: _View | None = None
        self._listings = {
            title: Listing(title, heading, "Search")
            for title, heading in progress_text.HEADINGS.items()
        }
        self._shown: dict[str, object] = {}

    def compose(self) -> ComposeResult:
        yield TopBar()
        yield Static(id="summary")
        yield Tabs(*(Tab(title, id=title) for title in self._listings))
        yield from self._listings.values()
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(Tabs).can_focus = False
        self._keep_up()

    @property
    def _listing(self) -> Listing:
        return next(listing for listing in self._listings.values() if listing.display)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "search":  # In the box, its key is text.
            return self.focused is not self._listing.search
        return action != "next_study" or bool(self._view and len(self._view.studies) > 1)

    def action_search(self) -> None:
        self.set_focus(self._listing.search)

    def action_switch(self) -> None:
        self.query_one(Tabs).action_next_tab()

    def action_report(self) -> None:
        if self._view:
            study = self._view.ledger.study.name
            self.app.push_screen(ReportScreen(self.app.launch.log, Filter(), study))

    def action_next_study(self) -> None:
        if self._view:
            names = self._view.studies
            self._study = names[(names.index(self._view.ledger.study.name) + 1) % len(names)]
            self._keep_up()

    def action_back(self) -> None:
        if self._listing.search.value or self._listing.search.has_focus:
            self._listing.search.clear()
            self._listing.table.focus()
        else:
            self.app.go_back()

    @on(Tabs.TabActivated)
    def _switched(self, event: Tabs.TabActivated) -> None:
        for title, listing in self._listings.items():
            listing.display = title == event.tab.id
        self._listing.table.focus()

    @on(DataTable.RowSelected)
    def _replay(self, event: DataTable.RowSelected) -> None:
        """The newest session of the participant, or on the task, that the row is about."""
        first, second = (cell.plain for cell in event.data_table.get_row(event.row_key)[:2])
        for attempt in reversed(self._view.ledger.attempts if self._view else []):
            in_the_cell = (attempt.task, attempt.condition) == (first, second)
            if attempt.session and (attempt.participant == first or in_the_cell):
                self.app.replay(attempt.session)
                return
        self.notify("There is no session to replay here.")

    @on(Input.Changed)
    def _fill(self) -> None:
        for title, rows in self._view.tables.items() if self._view else ():
            listing = self._listings[title]
            wanted = {
                str(number): row
                for number, row in enumerate(rows)
                if all(word in " ".join(row).lower() for word in listing.words)
            }
            if self._shown.get(title) != wanted:  # Filling a table loses its scroll position.
                self._shown[title] = wanted
                cells = ((key, [Text(one_line(c)) for c in row]) for key, row in wanted.items())
                listing.fill(cells, f"{len(wanted)} of {len(rows)}")

    @work(exclusive=True)
    async def _keep_up(self) -> None:
        """Widgets are changed by messages, which a screen that is closing does not take."""
        while True:
            try:
                view = await asyncio.to_thread(_read, self.app.launch.log, self._study)
                self.call_later(self._show, view)
            except CodeturnError as error:
                self.call_later(self._say, [str(error)])
            await asyncio.sleep(REFRESH_SECONDS)

    def _show(self, view: _View) -> None:
        self._view, study = view, view.ledger.study
        about = f"design {study.current.hash[:12]}"
        self.query_one(TopBar).show(study.name, study.design.file.title, about)
        self._say(view.summary)
        self._fill()
        self.refresh_bindings()

    def _say(self, lines: list[str]) -> None:
        self.query_one("#summary", Static).update(Content("\n".join(map(one_line, lines))))


def _read(log: Log, study: str | None) -> _View:
    if not (names := freezing.names(log)):
        raise CodeturnError("This log has no study. Start one with `codeturn study init`.")
    ledger = Ledger(log, freezing.load(log, study or names[0]))
    now = progress(ledger)
    summary = progress_text.summary(ledger.study, now)
    return _View(names, ledger, summary, progress_text.tables(ledger, now))
