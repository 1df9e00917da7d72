"""The sections on people's time, and on people against models."""

from collections.abc import Iterator

import numpy as np

from codeturn.sessions.display import counted
from codeturn.studies.report.comparisons import Comparison
from codeturn.studies.report.document import Axis, Curve, Part, Prose, Range, Ranges, Table
from codeturn.studies.report.figures import Report
from codeturn.studies.report.groups import split
from codeturn.studies.report.human_time import HumanTime
from codeturn.studies.report.sections import cells
from codeturn.studies.report.sections.cells import percent
from codeturn.studies.report.statistics.horizon import Horizon
from codeturn.studies.report.statistics.times import duration

_POINTS = Axis(
    "percentage points",
    [(step / 2, f"{step * 50:+}".replace("-", "−") if step else "0") for step in range(-2, 3)],
)


def time(report: Report) -> Iterator[Part]:
    timed = {c.name: report.times[c.setup] for c in report.cohorts if c.setup in report.times}
    if timed:
        yield from _overall(timed)
        yield from _spent(timed)
        rows = cells.grouped(
            (
                name,
                task,
                f"{own.solved}/{own.attempts}",
                duration(own.seconds) if own.seconds else "",
            )
            for name, found in timed.items()
            for task, own in found.tasks.items()
        )
        yield Table(("who", "task", "solved", "geometric mean"), rows, 2, "By task", long=True)
    for cohort in report.cohorts:
        if untimed := sum(trial.timing is None for trial in cohort.trials):
            yield Prose(f"{cohort.name}: the time of {counted(untimed, 'session')} is unknown.")


def _overall(timed: dict[str, HumanTime]) -> Iterator[Part]:
    rows = [
        (
            *(name, f"{found.timed:,}", *cells.seconds_cells(found.geometric_mean)),
            duration(found.survival.median) if found.survival.median else "not reached",
        )
        for name, found in timed.items()
    ]
    yield Table(("who", "sessions", "geometric mean", "95% CI", "median"), rows)
    times = [seconds for found in timed.values() for seconds, _ in found.survival.solved_by]
    x = cells.time_axis("active time", times)
    curves = [
        Curve(
            name, cells.staircase(x.ticks[0][0], found.survival.solved_by), found.survival.censored
        )
        for name, found in timed.items()
    ]
    yield from cells.charts(
        "Share solved by a given time (Kaplan–Meier)", x, cells.share_axis("solved"), curves
    )
    yield Prose(
        "The geometric mean is of successes. The curve and its median use every attempt: give-ups,"
        " time-outs and wrong answers (the dots) are censored. That supposes they would have been"
        " solved as fast as those that went on, so the curve can end above the success rate.",
        aside=True,
    )


def _spent(timed: dict[str, HumanTime]) -> Iterator[Part]:
    totals = {name: found.total for name, found in timed.items()}
    rows = [
        (
            name,
            duration(t.active),
            *(percent(s / t.active) for s in (t.thinking, t.sandbox, t.idle, t.unfocused)),
        )
        for name, t in totals.items()
    ]
    heading = ("who", "active", "thinking", "sandbox", "idle", "unfocused")
    yield Table(heading, rows, title="Where the active time went")
    events = cells.grouped(
        (name, what, f"{count:,}", amount)
        for name, t in totals.items()
        for what, count, amount in (
            ("idle stretches", t.idle_stretches, duration(t.idle)),
            ("losses of focus", t.focus_losses, duration(t.unfocused)),
            ("pauses (off the clock)", t.pauses, duration(t.paused)),
            ("returns (off the clock)", t.restorations, duration(t.away)),
            ("large pastes", t.pastes, counted(t.pasted_characters, "character")),
        )
        if count
    )
    if events:
        yield Table(("who", "what", "times", "in all"), events, 2, "Interruptions and pastes")
    else:
        yield Prose("No pause, idle stretch, loss of focus or large paste was recorded.")


def against_models(report: Report) -> Iterator[Part]:
    for people, found in split(report.comparisons, lambda c: c.people.name).items():
        gaps = [(_model(c, report), c.difference) for c in found]
        rows = [
            (name, f"{gap.tasks:,}", percent(gap.first), percent(gap.second), *cells.gap_cells(gap))
            for name, gap in gaps
        ]
        side = _side(found[0])
        yield Table(("against", "tasks", side, "model", "gap", "95% CI", "p"), rows, title=people)
        ahead = [
            (
                name,
                *(
                    f"{n:,}"
                    for n in (
                        g.first_ahead,
                        g.second_ahead,
                        g.tasks - g.first_ahead - g.second_ahead,
                    )
                ),
            )
            for name, g in gaps
        ]
        yield Table(("tasks, against", f"{side} better", "model better", "level"), ahead)
        ranges = [
            Range(name, g.difference, g.low, g.high, cells.points(g.difference)) for name, g in gaps
        ]
        yield Ranges(
            f"The gap in success, with its 95% interval: {people} minus each model", _POINTS, ranges
        )
    if report.comparisons:
        yield Prose(
            "Paired on shared tasks, each counting equally. With one attempt a side, p is from"
            " McNemar's exact test. Where tasks or people repeat (†), it is from a t test on the"
            " cluster bootstrap's error. No p is adjusted for the number of comparisons.",
            aside=True,
        )
    elif report.cohorts and not all(result.group.setup.human for result in report.results):
        yield Prose("People and models have no task in common.")


def _model(comparison: Comparison, report: Report) -> str:
    several = len({c.suite for c in report.comparisons}) > 1
    return comparison.model.label + f", {comparison.suite or 'all suites'}" * several


def parity(report: Report) -> Iterator[Part]:
    for found in (comparison for comparison in report.comparisons if comparison.suite):
        known = [term for term in found.parity if term.same is not None]
        rows = [(t.name, str(t.people), str(t.model), "yes" if t.same else "NO") for t in known]
        title = f"{found.people.name} against {_model(found, report)}"
        yield Table(("term", _side(found), "model", "same"), rows, 4, title)
        if unknown := ", ".join(term.name for term in found.parity if term.same is None):
            yield Prose(f"Unknown, as an imported log does not say: {unknown}.", aside=True)


def _side(comparison: Comparison) -> str:
    return "scripts" if comparison.people.setup.scripted else "people"


def horizons(report: Report) -> Iterator[Part]:
    for people, found in split(report.horizons, lambda h: h.people and h.people.name).items():
        title = f"Against the times of {people}" if people else ""
        if fits := {h.model.name: h.horizon for h in found if h.horizon.seconds}:
            yield from _fits(fits, title)
        if reasons := [(h.model.name, h.horizon.reason) for h in found if h.horizon.reason]:
            yield Table(("model", "why there is none"), reasons, 2, "" if fits else title)
    if any(found.horizon.seconds for found in report.horizons):
        yield Prose(
            "METR's method: a logistic fit of success on the logarithm of each task's time (the"
            " dots), which is the geometric mean of its successes. The interval resamples tasks,"
            f" and takes their times as exact. An end of {cells.UNKNOWN} lies beyond those times.",
            aside=True,
        )


def _fits(fits: dict[str, Horizon], title: str) -> Iterator[Part]:
    rows = [
        (name, f"{len(fit.tasks):,}", *cells.seconds_cells(fit.seconds))
        for name, fit in fits.items()
    ]
    yield Table(("model", "tasks", "50% horizon", "95% CI"), rows, title=title)
    curves = []
    for name, fit in fits.items():
        times = np.geomspace(fit.tasks[0][0], fit.tasks[-1][0], 60).tolist()
        curves.append(Curve(name, [(time, fit.fitted(time)) for time in times], fit.tasks))
    x = cells.time_axis("time on the task", [time for curve in curves for time, _ in curve.dots])
    yield from cells.charts(
        "Success against the task's length", x, cells.share_axis("solved"), curves
    )
