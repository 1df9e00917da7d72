"""Our own format: all that the log holds of some sessions. docs/formats.md describes its lines.

A released version never changes. To alter it, raise VERSION and go on reading the old ones.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

import msgspec

from codeturn import __version__
from codeturn.sandbox.records import Record
from codeturn.sessions.events import Event, Started
from codeturn.sessions.formats.building import Builder
from codeturn.sessions.formats.values import Value
from codeturn.sessions.state import fold
from codeturn.sessions.store.log import Draft, Log
from codeturn.sessions.store.transfer import Whole
from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.model import Task

VERSION = 1

_PIECE = 8 << 20
_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


class Exported(Whole, frozen=True):
    """Another log's session, which may have gone further than our copy of it."""

    draft: Draft | None = None


class _Line(Record, frozen=True, tag_field="type"):
    pass


class _Header(_Line, frozen=True, tag="codeturn"):
    version: int
    written_by: str


class _File(_Line, frozen=True, tag="file"):
    """A piece of one, so that no line is too long to read."""

    digest: str
    offset: int
    data: bytes


class _Task(_Line, frozen=True, tag="task"):
    hash: str
    task: Task


class _Event(_Line, frozen=True, tag="event"):
    session: str
    event: Event


class _Draft(_Line, frozen=True, tag="draft"):
    session: str
    text: str
    file: str
    active: float


class _End(_Line, frozen=True, tag="end"):
    """Without it, a file that was cut off after a line would pass for whole."""

    events: int


_Any = _Header | _File | _Task | _Event | _Draft | _End


def write(log: Log, ids: Sequence[str], file: TextIO) -> int:
    """The sessions, each after those that it was forked from."""
    ids = _with_ancestors(log, ids)
    file.writelines(f"{msgspec.json.encode(line).decode()}\n" for line in _lines(log, ids))
    return len(ids)


def _lines(log: Log, ids: Sequence[str]) -> Iterator[_Line]:
    yield _Header(VERSION, __version__)
    written: set[str] = set()
    count = 0
    for session_id in ids:
        happened = log.events(session_id)
        start = fold(happened[:1]).start
        if start.task_hash not in written:
            task = log.task(start.task_hash, with_files=False)
            for digest in sorted(task.blobs - written):
                if (data := log.file(digest)) is not None:
                    for offset in range(0, len(data) or 1, _PIECE):
                        yield _File(digest, offset, data[offset : offset + _PIECE])
            yield _Task(start.task_hash, task)
            written |= {start.task_hash, *task.blobs}
        yield from (_Event(session_id, event) for event in happened)
        count += len(happened)
        if (draft := log.draft(session_id)) != Draft():
            yield _Draft(session_id, *draft)
    yield _End(count)


def _with_ancestors(log: Log, ids: Sequence[str]) -> list[str]:
    ordered: dict[str, None] = {}
    with log.connection.reading() as db:
        for session_id in ids:
            line, nearest = [], session_id
            while nearest and nearest not in ordered:
                line.append(nearest)
                [(nearest,)] = db.execute("SELECT parent FROM sessions WHERE id = ?", [nearest])
            ordered |= dict.fromkeys(reversed(line))
    return list(ordered)


def recognises(first: Value) -> bool:
    return first.has("version") and first.at("type").content == "codeturn"


def sessions(values: Iterator[Value], build: Builder) -> Iterator[Whole]:
    """Exports may follow one another in a file."""
    for header in values:
        if not recognises(header):
            raise header.error("there is more after the export's end.")
        if header.content["version"] != VERSION:
            raise header.error(
                f"this export is of version {header.content['version']}, and this codeturn reads"
                f" up to {VERSION}. Upgrade codeturn."
            )
        yield from _Reading().sessions(values, header)


class _Reading:
    def __init__(self) -> None:
        self._files: dict[str, bytes] = defaultdict(bytes)
        self._tasks: dict[str, Task] = {}
        self._events: list[Event] = []
        self._draft: Draft | None = None
        self._id: str | None = None

    def sessions(self, values: Iterator[Value], last: Value) -> Iterator[Whole]:
        count = 0
        for value in values:
            line = value.read_as(_Any, "a line of an export")  # type: ignore[arg-type, var-annotated]
            if not (isinstance(line, _Event | _Draft) and line.session == self._id):
                yield from self._finished(last)
            last = value
            match line:
                case _File(digest, offset, data):
                    self._files[digest] = self._files[digest][:offset] + data
                case _Task(task_hash, task):
                    self._tasks[task_hash] = task
                case _Event(session, event):
                    self._id = session
                    self._events.append(event)
                    count += 1
                case _Draft(_, text, file, active) if self._id:
                    self._draft = Draft(text, file, active)
                case _End(expected) if expected == count:
                    return
                case _:
                    raise value.error("lines before this one are missing or out of order.")
        raise last.error("the export is cut off after this line.")

    def _finished(self, last: Value) -> Iterator[Whole]:
        if not self._events:
            return
        start = self._events[0]
        task = self._tasks.get(start.task_hash) if isinstance(start, Started) else None
        if task is None or not isinstance(start, Started):
            raise last.error(f"session {self._id} lacks its start or its task.")
        if start.task != task.view or not all(map(_NAME.fullmatch, [start.id, *task.blobs])):
            raise last.error(f"the start of session {self._id} is damaged.")
        if (task.environment or task.language) not in ENVIRONMENTS:
            raise last.error(f"{task.name} has an environment that this codeturn does not know.")
        # The log keeps a file once, so it is handed over once.
        files = {digest: self._files.pop(digest) for digest in task.blobs & self._files.keys()}
        yield Exported(task, tuple(self._events), files, self._draft)
        self._events, self._draft, self._id = [], None, None
