"""Edits one sandbox file, in place of the transcript, with the task still in view."""

from pathlib import PurePosixPath

from textual.content import Content
from textual.widgets.text_area import Document

from codeturn.sessions.actions import Action
from codeturn.sessions.display import one_line
from codeturn.tui.keys import bind
from codeturn.tui.widgets.code_area import CodeArea

_LANGUAGES = {".py": "python", ".sh": "bash", ".sql": "sql", ".json": "json", ".toml": "toml"}


def can_edit(text: str) -> bool:
    """The editor would silently rewrite mixed line ends, and characters such as form feeds."""
    return Document(text).text == text


class FileEditor(CodeArea):
    DEFAULT_CSS = "FileEditor { height: 1fr; padding: 0; }"
    BINDINGS = [bind("save", "screen.save"), bind("back", "screen.back", label="Close")]

    def __init__(self, path: str, original: str, text: str | None = None) -> None:
        super().__init__(
            original if text is None else text,
            language=_LANGUAGES.get(PurePosixPath(path).suffix),
            show_line_numbers=True,
            soft_wrap=False,
        )
        self.path = path
        self.original = original
        self.border_title = Content(one_line(path))

    @property
    def action(self) -> Action:
        return Action("edit", self.text, self.path)

    @property
    def modified(self) -> bool:
        return self.text != self.original
