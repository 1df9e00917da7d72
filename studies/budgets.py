"""Limits on what one session, and a whole run, may spend."""

import threading
from collections.abc import Sequence

from codeturn.sandbox.records import Record
from codeturn.sessions.events import Acted, Event, Replied, Usage
from codeturn.sessions.store.summary import Summary


class Allowance(Record, frozen=True):
    """For one session. Its turns and time are limited by the rules, as a person's are."""

    tokens: int | None = None
    cost: float | None = None

    def used_up(self, usage: Usage | None) -> str | None:
        """The reason to end a session that has spent this much."""
        usage = usage or Usage()
        if self.tokens and (usage.input_tokens or 0) + (usage.output_tokens or 0) >= self.tokens:
            return "The token limit was reached."
        if self.cost and (usage.cost or 0) >= self.cost:
            return "The cost limit was reached."
        return None


class Budget(Record, frozen=True):
    """For a run. What its sessions spent before it was last stopped counts too, except time."""

    turns: int | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None


class Meter:
    """What a run has spent so far. Any thread may use this."""

    def __init__(self, budget: Budget | None = None, allowance: Allowance | None = None) -> None:
        self.budget = budget or Budget()
        self._allowance = allowance or Allowance()
        self._lock = threading.Lock()
        self.turns = 0
        self.tokens = 0
        self.cost = 0.0
        self.uncounted = False
        """Some reply's tokens are unknown, so `tokens` is too low."""
        self.unpriced = False

    def hear(self, happened: Sequence[Event]) -> None:
        for event in happened:
            if isinstance(event, Acted):
                self._add(1, None)
            elif isinstance(event, Replied):
                self._add(0, event.usage)

    def recall(self, earlier: Summary, has_replies: bool) -> None:
        usage = Usage(earlier.input_tokens, earlier.output_tokens, earlier.cost)
        self._add(earlier.turn_count, usage if has_replies else None)

    @property
    def unenforceable(self) -> str | None:
        """Why a limit that was asked for cannot be kept."""
        if self.uncounted and (self.budget.tokens or self._allowance.tokens):
            return "The token limit cannot be enforced: a reply came with no count of its tokens."
        if self.unpriced and (self.budget.cost or self._allowance.cost):
            return "The cost limit cannot be enforced: the cost of a reply is unknown."
        return None

    @property
    def exhausted(self) -> str | None:
        """Why no further turn may begin."""
        budget = self.budget
        if budget.turns and self.turns >= budget.turns:
            return f"The run reached its limit of {budget.turns:,} turns."
        if budget.tokens and self.tokens >= budget.tokens:
            return f"The run reached its limit of {budget.tokens:,} tokens."
        if budget.cost and self.cost >= budget.cost:
            return f"The run reached its limit of ${budget.cost:g}."
        return self.unenforceable

    def _add(self, turns: int, usage: Usage | None) -> None:
        with self._lock:
            self.turns += turns
            if usage:
                self.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
                self.cost += usage.cost or 0.0
                self.uncounted |= usage.input_tokens is None or usage.output_tokens is None
                self.unpriced |= usage.cost is None
