"""Installed suites: one JSON file each in the codeturn home, beside the files that they share."""

import functools
import time
from pathlib import Path

import msgspec

from codeturn.errors import BadInput
from codeturn.settings import home
from codeturn.tasks import blobs
from codeturn.tasks.model import Task
from codeturn.tasks.suites.draft import Draft

FORMAT = 1


class _Version(msgspec.Struct, frozen=True):
    format: int


class Installed(_Version, frozen=True):
    source: str
    added_at: float
    tasks: tuple[Task, ...]


def _path(name: str) -> Path:
    return home() / "suites" / f"{name}.json"


def names() -> list[str]:
    return sorted(path.stem for path in _path("").parent.glob("[!.]*.json"))


def load(name: str) -> Installed:
    path = _path(name)
    try:
        info = path.stat()
        return _load(path, (info.st_ino, info.st_mtime_ns))
    except (OSError, msgspec.DecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(
            f"The suite {name} cannot be read from {path}: {cause}. Add it again, or remove it."
        ) from error


@functools.lru_cache(32)
def _load(path: Path, version: object) -> Installed:
    data = path.read_bytes()
    if msgspec.json.decode(data, type=_Version).format > FORMAT:
        raise BadInput(f"{path} was written by a newer codeturn. Upgrade codeturn.")
    return msgspec.json.decode(data, type=Installed)


def install(draft: Draft, source: str) -> None:
    """All of the suite, in place of any of that name, or none of it."""
    suite = Installed(FORMAT, source, time.time(), tuple(draft.tasks.values()))
    try:
        for data in draft.blobs.values():
            blobs.put(data)
        blobs.write_whole(_path(draft.name), msgspec.json.encode(suite))
    except OSError as error:
        raise BadInput(f"Cannot write {_path(draft.name)}: {error.strerror}.") from error


def remove(name: str) -> None:
    """Logged sessions keep their own copy of each task and its files."""
    _path(name).unlink()
    try:
        needed = {digest for other in names() for t in load(other).tasks for digest in t.blobs}
    except BadInput:  # Nothing tells which files an unreadable suite needs, so all stay.
        return
    blobs.keep_only(needed)
