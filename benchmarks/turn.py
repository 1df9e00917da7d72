"""A whole logged `echo hi` turn, against the Docker SDK's `exec_run`, which logs nothing.

Both run on the same engine and image, in alternating rounds. Exits with 1 if the ratio of the
medians is under the target.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import docker

import codeturn

TARGET = 20
ROUNDS = 10
CALLS = 20


def timed(call: Callable[[], object], expected: object) -> float:
    began = time.perf_counter()
    result = call()
    took = time.perf_counter() - began
    if result != expected:
        sys.exit(f"Expected {expected!r}, and got {result!r}.")
    return took * 1000


def measure(db: Path, stack: contextlib.ExitStack) -> dict[str, list[float]]:
    turns = ROUNDS * CALLS
    session = stack.enter_context(
        codeturn.start("starter/bash-01", sandbox="docker", db=db, max_turns=turns)
    )
    image = str(session.state.start.provenance.image).partition("@")[0]
    container = docker.from_env().containers.run(
        image, "sleep 600", detach=True, network_mode="none", remove=True
    )
    stack.callback(container.kill)
    contenders: dict[str, tuple[Callable[[], object], object]] = {
        "exec_run": (lambda: container.exec_run(["bash", "-c", "echo hi"]).output, b"hi\n"),
        "codeturn": (lambda: session.step("echo hi").output, "hi\n"),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            times[name] += [timed(*contender) for _ in range(CALLS)]
    if len(codeturn.load_session(session.state.id, db=db).turns) != turns:
        sys.exit("The log does not hold every turn.")
    return times


def main() -> None:
    # In the current folder, because /tmp may be in memory, which would flatter the log.
    with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.ExitStack() as stack:
        times = measure(Path(folder, "log.db"), stack)
    medians = {name: statistics.median(samples) for name, samples in times.items()}
    for name, samples in times.items():
        slow = statistics.quantiles(samples, n=20)[-1]
        print(f"{name:10}median {medians[name]:6.2f} ms   95th percentile {slow:6.2f} ms")
    ratio = medians["exec_run"] / medians["codeturn"]
    print(f"A logged turn is {ratio:.0f} times as fast. The target is {TARGET}.")
    sys.exit(ratio < TARGET)


if __name__ == "__main__":
    try:
        main()
    except codeturn.CodeturnError as error:
        sys.exit(str(error))
