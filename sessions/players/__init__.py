"""Players that need no screen: a script, the reference, a model, and a user's own."""

import threading
from typing import Any, Protocol

from codeturn.sessions.engine import Session
from codeturn.sessions.events import Actor


class Player(Protocol):
    @property
    def actor(self) -> Actor: ...

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides how it plays. This is logged, so it holds no secret."""

    def take_turn(self, session: Session, cancel: threading.Event | None = None) -> None:
        """Take the next action. The session's state says which, so a resumed one goes on.

        One player serves many threads. Once `cancel` is set, a wait for a model raises Cancelled.
        """
