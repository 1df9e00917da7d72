"""A table under a search box."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import DataTable, Input


class _Table(DataTable[Text]):
    BINDINGS = [Binding("enter", "select_cursor", "Open", tooltip="Play or replay this")]


class Listing(Vertical):
    DEFAULT_CSS = """
    Listing {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus-within { border: round $border; border-title-color: $primary; }
        Input { padding: 0 1; background: $background; }
        Input:focus { background: $panel; }
        Input > .input--placeholder { color: $text-muted; }
        DataTable { height: 1fr; background: $background; scrollbar-size: 1 1; }
        DataTable:focus { background-tint: transparent; }
        DataTable > .datatable--header { background: $background; color: $text-muted; }
        DataTable:focus > .datatable--header { background-tint: transparent; }
    }
    """
    BINDINGS = [Binding("down", "to_table", show=False)]

    def __init__(self, title: str, heading: Sequence[str], hint: str) -> None:
        super().__init__()
        self.border_title = title
        self._heading = heading
        self.search = Input(placeholder=hint, compact=True)
        self.table = _Table(cursor_type="row")

    def compose(self) -> ComposeResult:
        yield self.search
        yield self.table

    @property
    def words(self) -> list[str]:
        return self.search.value.lower().split()

    @property
    def current(self) -> str | None:
        """The key of the row under the cursor."""
        if not self.table.row_count:
            return None
        return self.table.coordinate_to_cell_key(self.table.cursor_coordinate).row_key.value

    def fill(self, rows: Iterable[tuple[str, Sequence[Text]]], subtitle: str) -> None:
        """Cells are Text, because a table reads strings as markup. The cursor keeps its row."""
        current, rows = self.current, list(rows)
        self.table.clear(columns=True)
        for index, label in enumerate(self._heading):
            # Left to itself the table measures when idle, and keeps what it drew before then.
            width = max([len(label), *(cells[index].cell_len for _, cells in rows)])
            self.table.add_column(label, width=width)
        for key, cells in rows:
            self.table.add_row(*cells, key=key)
            if key == current:
                self.table.move_cursor(row=self.table.row_count - 1)
        self.border_subtitle = subtitle

    @on(Input.Submitted)
    def action_to_table(self) -> None:
        self.table.focus()
