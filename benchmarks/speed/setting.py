"""What a row is measured on."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from codeturn.sandbox.protocol import unobserved
from codeturn.tasks.model import Task
from codeturn.tasks.suites import adding
from codeturn.tasks.suites.own.table import TableOptions

T = TypeVar("T")


class Lacking(Exception):
    """A row needs files that were not given."""


class Setting(NamedTuple):
    given_data: Path | None
    given_checkout: Path | None
    workers: int
    seed: int
    whole: bool

    @property
    def data(self) -> Path:
        if self.given_data is None:
            raise Lacking("it needs --data DATA.")
        return self.given_data

    @property
    def checkout(self) -> Path:
        if self.given_checkout is None:
            raise Lacking("it needs --intercode CHECKOUT.")
        return self.given_checkout

    def sample(self, items: Sequence[T], size: int) -> list[T]:
        """In their own order."""
        size = len(items) if self.whole else min(size, len(items))
        print(f"  {size:,} of {len(items):,} tasks" + f", by seed {self.seed}" * (not self.whole))
        return [items[i] for i in sorted(random.Random(self.seed).sample(range(len(items)), size))]


def install(suite: str, path: Path) -> list[Task]:
    return list(adding.add(suite, path, TableOptions(), unobserved).tasks.values())
