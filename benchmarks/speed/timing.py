"""Times contenders in turn, so that a change in the machine's load falls on all of them."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

Contender = Callable[[], float]
"""Does the work once, and returns the seconds that count."""


class Ratio(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None
    """How many times as fast ours must be."""

    @property
    def met(self) -> bool:
        return self.target is None or self.theirs / self.ours >= self.target

    def __str__(self) -> str:
        verdict = f"; target {self.target:.3g}: {_word(self.met)}" if self.target else ""
        times = f"{self.work}: {_span(self.ours)}. {self.peer}: {_span(self.theirs)}."
        return f"{times} {self.theirs / self.ours:.3g} times as fast{verdict}"


class Check(NamedTuple):
    finding: str
    met: bool

    def __str__(self) -> str:
        return f"{self.finding}: {_word(self.met)}"


def timed(call: Callable[[], object], expected: object) -> Contender:
    def contender() -> float:
        began = time.perf_counter()
        result = call()
        took = time.perf_counter() - began
        if result != expected:
            sys.exit(f"Expected {expected!r}, and got {result!r}.")
        return took

    return contender


def medians(contenders: Mapping[str, Contender], rounds: int, calls: int = 1) -> dict[str, float]:
    """In each round, each contender is called `calls` times in a row."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            times[name] += [contender() for _ in range(calls)]
    return {name: statistics.median(samples) for name, samples in times.items()}


def _span(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _word(met: bool) -> str:
    return "met" if met else "MISSED"
