"""A task, and the part of it that a player may see."""

import hashlib
from typing import Annotated, Literal

import msgspec

from codeturn.sandbox.records import Limits, Record

Language = Literal["bash", "sql", "python"]
Difficulty = Literal["easy", "medium", "hard"]


class TaskView(Record, frozen=True):
    """A task without its answer."""

    name: str
    language: Language
    instructions: str
    title: str = ""
    difficulty: Difficulty | None = None
    tags: tuple[str, ...] = ()

    @property
    def suite(self) -> str:
        return self.name.partition("/")[0]


class Task(TaskView, frozen=True, kw_only=True, forbid_unknown_fields=True):
    reference: str
    folder: str = "/work"
    """Where the player starts. `files` are relative to it."""
    files: dict[str, str] = {}
    setup: str = ""
    """Bash that runs after the files are written."""
    database: str = ""
    """SQL that fills the database."""
    tests: str = ""
    """unittest cases. They run in one module with the solution."""
    test_timeout: Annotated[float, msgspec.Meta(gt=0)] = 20.0
    scratch: tuple[str, ...] = ("/tmp", "/var/tmp", "/root")
    """Folders where a Bash player's extra files do not count against them."""
    limits: Limits = Limits()

    @property
    def view(self) -> TaskView:
        return TaskView(*(getattr(self, field) for field in TaskView.__struct_fields__))

    @property
    def hash(self) -> str:
        """Identifies this version of the task."""
        return content_hash(self)


def content_hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
