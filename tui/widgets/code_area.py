"""A highlighted text area in the theme's colours: what the editors have in common."""

import re
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events, getters
from textual.widgets import TextArea

from codeturn.sessions.display import visible
from codeturn.tui.render.palette import editor_theme

if TYPE_CHECKING:
    from codeturn.tui.app import CodeturnApp


class CodeArea(TextArea):
    DEFAULT_CSS = """
    CodeArea {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        background: $background;
        scrollbar-size: 1 1;
        &:focus { border: round $border; border-title-color: $primary; }
        .text-area--placeholder { color: $text-muted; }
    }
    """
    if TYPE_CHECKING:
        app = getters.app(CodeturnApp)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._restyle())
        self._restyle()
        # The app's keys win over the text area's own, wherever the user has put them.
        bindings = self._bindings.key_to_bindings
        for key in self.app.keys_over_editing():
            bindings[key] = [binding for binding in bindings.get(key, []) if binding.id]

    def get_line(self, line_index: int) -> Text:
        """The terminal would obey a control character, so it is drawn as one symbol."""
        line = self.document.get_line(line_index)
        if not line.isprintable():
            line = "".join(
                c if (shown := visible(c)) == c else shown.replace("\\", "�")[0] for c in line
            )
        return Text(line, end="", no_wrap=True)

    def replace_all(self, text: str) -> None:
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document.get_line(row)[:column]

    def action_new_line(self) -> None:
        before = self.before_cursor
        indent = re.sub(r"\S.*", "", before) if self.language == "python" else ""
        deeper = self.language == "python" and before.rstrip().endswith(":")
        self._type("\n" + indent + "    " * deeper)

    async def on_key(self, event: events.Key) -> None:
        """Every key takes effect here and now.

        Textual types letters at once but sends other keys up to the app and back, so in a burst of
        input a command could run before all of it had been typed, or with the next one attached.
        """
        if event.is_printable or self.read_only:
            return
        if not await self.handle(event.key):
            active = self.screen.active_bindings.get(event.key)
            if active is None:
                return
            await self.app.run_action(active.binding.action, active.node)
        event.stop()
        event.prevent_default()

    async def handle(self, key: str) -> bool:
        """Act on a key that is not typed as it is. Returns whether it was ours."""
        before = self.before_cursor
        if key == "enter":
            self.action_new_line()
        elif key == "tab":
            uses_tabs = self.language != "python" and re.search(r"^\t", self.text, re.MULTILINE)
            self._type("\t" if uses_tabs else " " * (4 - len(before) % 4))
        elif key == "backspace" and before and not before.strip(" ") and self.selection.is_empty:
            row, column = self.cursor_location
            self.delete((row, (column - 1) // 4 * 4), (row, column))
        else:
            return False
        return True

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _restyle(self) -> None:
        theme = editor_theme(self.app.current_theme)
        self.register_theme(theme)
        self.theme = theme.name
