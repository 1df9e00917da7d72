"""Turns what a test process reported before it ended into a result for every test."""

from collections.abc import Sequence
from typing import Any

import msgspec

from codeturn.sandbox.records import Execution, TestResult


def collate(
    names: Sequence[str], reports: list[dict[str, Any]], run: Execution, timeout: float
) -> tuple[TestResult, ...]:
    """A test with no report of its own has not passed, however the process ended."""
    latest = {report["name"]: report for report in reports}
    cause = _cause(run, timeout)
    results = []
    for name in names:
        report = latest.get(name)
        if report and report["status"] != "running":
            results.append(msgspec.convert(report, TestResult))
        elif report or not latest:  # It was running, or the solution was still being loaded.
            results.append(TestResult(name, "timeout" if run.timed_out else "error", cause))
        else:
            results.append(TestResult(name, "not-run", cause))
    return tuple(results)


def _cause(run: Execution, timeout: float) -> str:
    if run.timed_out:
        return f"The tests did not finish within {timeout:g} s."
    if run.stopped:
        return f"The tests were stopped: they went over the limit on {run.stopped}."
    return f"The process ended early, with exit code {run.exit_code}."
