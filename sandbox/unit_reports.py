"""Turns what a test process reported before it ended into a result for every test."""

from collections.abc import Sequence
from typing import Any

import msgspec

from codeturn.sandbox.guest.wire import KILLED
from codeturn.sandbox.records import Execution, TestResult, TestRun


def collate(
    names: Sequence[str], reports: list[dict[str, Any]], run: Execution, timeout: float
) -> TestRun:
    """A test with no report of its own has not passed, however the process ended."""
    latest = {report["name"]: report for report in reports if "name" in report}
    cause = _cause(run, timeout)
    error = "MemoryError" if run.stopped == "memory" else None
    results = []
    for name in names:
        report = latest.get(name)
        if report and report["status"] != "running":
            results.append(msgspec.convert(report, TestResult))
        elif report or not latest:  # It was running, or the solution was still being loaded.
            results.append(TestResult(name, "timeout" if run.timed_out else "error", cause, error))
        else:
            results.append(
                TestResult(name, "timeout" if _stalled(latest, run) else "not-run", cause)
            )
    host = next((str(report["host"]) for report in reports if "host" in report), None)
    called = any("called" in report for report in reports)
    killed = run.exit_code == KILLED and not run.stopped
    return TestRun(tuple(results), run.duration, called, host, killed)


def _stalled(latest: dict[str, Any], run: Execution) -> bool:
    """The time ran out between two tests."""
    return run.timed_out and all(report["status"] != "running" for report in latest.values())


def _cause(run: Execution, timeout: float) -> str:
    if run.timed_out:
        return f"The tests did not finish within {timeout:g} s."
    if run.stopped:
        return f"The tests were stopped: they went over the limit on {run.stopped}."
    return f"The process ended early, with exit code {run.exit_code}."
