"""Import, search and report at ten times the size. `benchmarks/scaling.py` does the work."""

import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from setting import Setting
from timing import Check

_SCRIPT = Path(__file__).parent.with_name("scaling.py")


def measure(_: Setting) -> Iterator[Check]:
    """In a process of its own: a child's peak memory is never less than its parent's size."""
    done = subprocess.run([sys.executable, _SCRIPT], stdout=subprocess.PIPE, text=True)
    print(textwrap.indent(done.stdout, "  "), end="")
    yield Check("Time is linear, and import's memory is bounded", done.returncode == 0)
