"""What a fault of ours does to a live session, from when it strikes until play goes on."""

import contextlib
from collections.abc import Iterator

from codeturn.sessions.clock import Clock
from codeturn.sessions.stage import Stage
from codeturn.sessions.store.connection import LogError


class Outage:
    """The player cannot work, so their clock waits."""

    def __init__(self, clock: Clock, stage: Stage) -> None:
        self._clock = clock
        self._stage = stage
        self.is_on = False

    @contextlib.contextmanager
    def if_this_fails(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._clock.stop()
            self.is_on = True
            # After anything else, Ctrl-C included, the sandbox may hold part of a turn.
            if not isinstance(error, LogError):
                self._stage.ready = False
            raise

    def end(self) -> None:
        if self.is_on:
            self.is_on = False
            self._clock.start()
