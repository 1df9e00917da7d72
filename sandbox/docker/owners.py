"""Names the process that a container belongs to, so that a later one can tell an orphan."""

import contextlib
import os
from pathlib import Path


def owner(pid: int) -> str:
    return f"{_place()}/{pid}"


def has_ended(name: str) -> bool:
    """False where that cannot be told: the engine may serve other machines too."""
    place, _, pid = name.rpartition("/")
    if not (place and place == _place() and pid.isdecimal()):
        return False
    try:
        os.getpgid(int(pid))
    except ProcessLookupError:
        return True
    return False


def _place() -> str:
    """Where our process ids hold: this boot of this machine, and this namespace."""
    with contextlib.suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{os.stat('/proc/self/ns/pid').st_ino}"
    return ""
