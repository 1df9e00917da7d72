"""Who is let in. A code is sent once, and exchanged for a token that the browser keeps."""

import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

WRONG_CODES = 10
"""From one address, in `WINDOW` seconds."""
WINDOW = 60


class Ticket(NamedTuple):
    pseudonym: str
    code: str


class Gate:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._tickets: dict[str, Ticket] = {}
        self._tries: list[tuple[float, str]] = []

    def may_try(self, client: str) -> bool:
        """A try counts as wrong until `admit`, so that many at once cannot outrun the limit."""
        now = self._now()
        self._tries = [(at, who) for at, who in self._tries if at > now - WINDOW]
        if sum(who == client for _, who in self._tries) >= WRONG_CODES:
            return False
        self._tries.append((now, client))
        return True

    def admit(self, client: str, ticket: Ticket) -> str:
        """A new token. It takes the place of any that the participant had."""
        if theirs := [each for each in self._tries if each[1] == client]:
            self._tries.remove(theirs[-1])
        for token, held in list(self._tickets.items()):
            if held.pseudonym == ticket.pseudonym:
                self.revoke(token)
        token = secrets.token_urlsafe(32)
        self._tickets[token] = ticket
        return token

    def ticket(self, token: str) -> Ticket | None:
        return self._tickets.get(token)

    def revoke(self, token: str) -> None:
        self._tickets.pop(token, None)
