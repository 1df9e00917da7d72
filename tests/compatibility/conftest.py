"""What is public is written down as facts, one a line. New facts pass, and lost ones fail.

`CODETURN_PIN=1 pytest tests/compatibility` adds the new ones to the files. It removes none.
"""

import os
from pathlib import Path

import pytest


@pytest.fixture
def lost():
    def compare(name, facts):
        path = Path(__file__).with_name("pinned") / f"{name}.txt"
        pinned, facts = set(path.read_text("utf-8").splitlines()), set(facts)
        if os.environ.get("CODETURN_PIN"):
            path.write_text("".join(f"{fact}\n" for fact in sorted(pinned | facts)), "utf-8")
        assert pinned or os.environ.get("CODETURN_PIN"), f"{path} is empty"
        return sorted(pinned - facts)

    return compare
