"""Brings a file into the log, whichever of the known formats it is in."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Protocol

from msgspec.structs import replace

from codeturn.errors import BadInput
from codeturn.sandbox.records import Record
from codeturn.sessions.formats import intercode_sessions
from codeturn.sessions.formats.building import Builder, Installed
from codeturn.sessions.formats.values import Value, values_in
from codeturn.sessions.state import fold
from codeturn.sessions.store import linking, transfer
from codeturn.sessions.store.log import Log
from codeturn.sessions.store.transfer import Whole

Change = Literal["added", "updated", "unchanged"]


class Reader(Protocol):
    """A format's module."""

    def recognises(self, first: Value) -> bool: ...

    def sessions(self, values: Iterator[Value], build: Builder) -> Iterator[Whole]: ...


READERS: dict[str, Reader] = {
    "intercode": intercode_sessions,
}


class Imported(Record, frozen=True):
    """What became of one file's sessions."""

    format: str
    changes: dict[str, Change]
    """By session."""
    absent: dict[str, int]
    """How many have a task that is not installed, by suite."""


def import_file(
    log: Log, path: Path, player: str | None = None, installed: Installed | None = None
) -> Imported:
    """All of the file or, with BadInput, none of it. `player` replaces the name that it gives."""
    try:
        name, values = _opened(path)
        build = Builder(path, name, player, installed or Installed())
        changes: dict[str, Change] = {}
        absent: Counter[str] = Counter()
        with log.connection.writing(flush=True):
            for whole in READERS[name].sessions(values, build):
                changes[fold(whole.events[:1]).id] = _add(log, whole)
                if whole.task.environment == "absent":
                    absent[whole.task.suite] += 1
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if not changes:
        raise BadInput(f"{path} holds no sessions.")
    return Imported(name, changes, dict(absent))


def _opened(path: Path) -> tuple[str, Iterator[Value]]:
    values = values_in(path)
    if (first := next(values, None)) is None:
        raise BadInput(f"{path} is empty.")
    for name, reader in READERS.items():
        if reader.recognises(first):
            return name, itertools.chain([first], values)
    raise BadInput(f"{path} is in none of the formats that can be imported: {', '.join(READERS)}.")


def _add(log: Log, whole: Whole) -> Change:
    start = fold(whole.events[:1]).start
    if not log.has(start.id):
        transfer.add(log, [whole])
        return "added"
    ours = fold(log.events(start.id)[:1]).start
    if ours.task.environment == "absent" and start.task.environment != "absent":
        linked = replace(ours, task=start.task, task_hash=start.task_hash, rules=start.rules)
        linking.link(log, linked, whole)
        return "updated"
    return "unchanged"
