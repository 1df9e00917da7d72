"""The top bar in a study."""

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Label

from codeturn.tui.widgets.top_bar import TopBar


class StudyBar(TopBar):
    """Its menu puts every action within reach of the mouse, for keys that a browser keeps."""

    DEFAULT_CSS = "StudyBar #menu { padding: 0 1; link-color: $accent; link-style: bold; }"

    def __init__(self, progress: str) -> None:
        super().__init__()
        self._progress = progress

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield Label("[@click=app.command_palette]Menu[/]", id="menu")

    def show(self, name: str, heading: str, figures: Content | str = "") -> None:
        """A task's name is left out, because it is enough to look its answer up."""
        super().show(self._progress, heading, figures)
