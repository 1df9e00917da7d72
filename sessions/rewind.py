"""A logged session as it stood after any of its turns."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from codeturn.sessions import events
from codeturn.sessions.events import Event
from codeturn.sessions.state import Fold, State


class Rewind:
    def __init__(self, log: Sequence[Event]) -> None:
        self._fold = Fold(log[0])
        self._heads = [self._fold.head]
        self.extend(log[1:])

    def extend(self, later: Iterable[Event]) -> None:
        for event in later:
            self._fold.add(event)
            if isinstance(event, events.Acted):
                self._heads.append(self._fold.head)
            elif isinstance(event, events.Observed):
                self._heads[-1] = self._fold.head
        self.whole = self._fold.state

    def after(self, count: int) -> State:
        return replace(self._heads[count], turns=self.whole.turns[:count])
