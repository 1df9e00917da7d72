"""Large and binary files of tasks, stored once each under their SHA-256."""

import hashlib
import os
import secrets
from collections.abc import Collection
from pathlib import Path

from codeturn.errors import CannotGrade
from codeturn.settings import home


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _folder() -> Path:
    return home() / "suites" / "files"


def has(digest: str) -> bool:
    return (_folder() / digest).exists()


def put(data: bytes) -> None:
    if not has(digest := digest_of(data)):
        write_whole(_folder() / digest, data)


def get(digest: str) -> bytes:
    try:
        data = (_folder() / digest).read_bytes()
    except OSError:
        data = None
    if data is None or digest_of(data) != digest:
        raise CannotGrade(
            f"A file of this task is missing or damaged ({_folder() / digest})."
            " Remove its suite, and add it again."
        )
    return data


def keep_only(digests: Collection[str]) -> None:
    for path in _folder().glob("[!.]*"):
        if path.name not in digests:
            path.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, and never half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
