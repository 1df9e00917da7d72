"""Tells whether anything happened in a set of folders, so that a quiet turn needs no file scan."""

from __future__ import annotations

import contextlib
import os

from .processes import libc

# Modify, attrib, close-write, moved-from, moved-to, create, delete, delete-self and move-self.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_DONT_FOLLOW = 0x2000000


class Activity:
    """When the kernel refuses a watch (a user has few), every turn counts as active."""

    def __init__(self) -> None:
        self._events: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._reliable = self._events >= 0

    def watch(self, folder: str) -> None:
        if self._reliable:
            mask = _CHANGES | _DONT_FOLLOW
            self._reliable = libc.inotify_add_watch(self._events, os.fsencode(folder), mask) >= 0

    def since_last_asked(self) -> bool:
        if not self._reliable:
            return True
        active = False
        with contextlib.suppress(BlockingIOError):
            active = bool(os.read(self._events, 1 << 22))
        return active
