"""What the disk under a log allows, which decides how the log can be read."""

import contextlib
import os
import shutil
from pathlib import Path

_LEAST_ROOM = 64 << 10  # Even to read a log, SQLite makes a file of 32 KiB beside it.


def has_pending_pages(path: Path) -> bool:
    with contextlib.suppress(OSError):  # A writer that met a full disk leaves an empty file.
        return bool(os.path.getsize(f"{path.resolve()}-wal")) or not is_full(path)
    return False


def is_full(path: Path) -> bool:
    with contextlib.suppress(OSError):
        disk = shutil.disk_usage(path.resolve().parent)
        return disk.free < _LEAST_ROOM <= disk.total  # Some file systems report no size.
    return False


def reading_mode(path: Path) -> str:
    """A reader makes files beside the log, unless told that nobody can be writing to it."""
    may_write = os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
    if may_write and not is_full(path):
        return "mode=rw"
    return "mode=ro" if has_pending_pages(path) else "immutable=1"
