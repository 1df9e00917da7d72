"""What a sandbox held before anything ran in it, so that it can be shown to be clean again."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable

from .changes import walk
from .inotify import Activity

# Sockets that linger after their process, and System V objects, have a line each in these.
_SOCKETS = ("/proc/net/tcp", "/proc/net/tcp6")
_SYSTEM_V = ("/proc/sysvipc/msg", "/proc/sysvipc/sem", "/proc/sysvipc/shm")


class Baseline:
    def __init__(self) -> None:
        self._activity = Activity()
        self._stamps = _stamps(self._activity.watch)
        # A write to a file that is mounted by itself, as /etc/hosts is, does not reach its folder.
        with open("/proc/self/mounts", "rb") as mounts:
            for path in filter(os.path.isfile, (os.fsdecode(line.split()[1]) for line in mounts)):
                self._activity.watch(path)
        self._traffic = _traffic()
        self._is_clean = True

    def restore(self) -> bool:
        """Remove what was added. False if anything else differs: the sandbox is then spent."""
        if self._activity.since_last_asked():
            self._is_clean &= self._remove_added()
            self._activity.since_last_asked()  # That was our own doing.
        # Listing sockets searches all of the host's, and none lingers unless a packet was sent.
        before, self._traffic = self._traffic, _traffic()
        tables = _SYSTEM_V + (_SOCKETS if self._traffic != before else ())
        self._is_clean &= not any(map(_has_entries, tables))
        return self._is_clean

    def _remove_added(self) -> bool:
        # A folder that was removed and made again can have its old number, but has lost its watch.
        now = _stamps(self._activity.watch)
        if added := now.keys() - self._stamps.keys():
            for path in sorted(added, reverse=True):
                with contextlib.suppress(OSError):
                    (os.rmdir if stat.S_ISDIR(now[path][0]) else os.unlink)(path)
                    del now[path]
        return now == self._stamps


def _stamps(entering: Callable[[str], None]) -> dict[str, tuple[int, ...]]:
    """No program can set a file's change time back. A folder's moves with its content."""
    return {
        path: (info.st_mode, info.st_ino, info.st_uid, info.st_gid)
        + ((info.st_ctime_ns,) if stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode) else ())
        for path, info in [("/", os.stat("/")), *walk("/", {"/proc", "/sys"}, entering)]
    }


def _traffic() -> bytes:
    with open("/proc/net/dev", "rb") as counters:
        return counters.read()


def _has_entries(table: str) -> bool:
    with contextlib.suppress(OSError), open(table, "rb") as file:
        return len(file.readlines()) > 1
    return False
