"""A study's progress in words and rows, the same for `study status` and the screen."""

import time
from collections import Counter
from collections.abc import Sequence

from codeturn.sessions.display import clock, counted, moment
from codeturn.studies.study.freezing import Study
from codeturn.studies.study.ledger import Ledger
from codeturn.studies.study.progress import Progress

Rows = list[Sequence[str]]
HEADINGS = {
    "Participants": ("participant", "stage", "done", "solved", "time", "task or code", "seen"),
    "Coverage": ("task", "condition", "results", "", "solved", "under way", "scripted"),
    "Record": ("when", "what", "why"),
}


def summary(study: Study, now: Progress) -> list[str]:
    stages: Counter[str] = Counter(each.stage for each in now.standings if not each.scripted)
    stages["withdrawn"] = now.withdrawn
    people = ", ".join(f"{count} {stage}" for stage, count in stages.items() if count) or "none"
    lines = [f"People: {people}. The design needs {study.design.participants_needed}."]
    if scripted := sum(each.scripted for each in now.standings):
        lines.append(f"Scripted participants: {scripted}, who count towards no target.")
    have = sum(min(cell.results, cell.target) for cell in now.coverage)
    counts = [cell.results for cell in now.coverage if cell.target] or [0]
    lines.append(
        f"Results: {have} of the {sum(cell.target for cell in now.coverage)} wanted,"
        f" from {min(counts)} to {max(counts)} for a task"
        f"{' in a condition' * (len(study.design.conditions) > 1)}."
    )
    models = (f"{name} on {counted(count, 'task')}" for name, count in now.models.items())
    return [*lines, f"Models: {', '.join(models) or 'none'}."]


def tables(ledger: Ledger, now: Progress) -> dict[str, Rows]:
    """By the titles of HEADINGS."""
    return {"Participants": _people(now), "Coverage": _coverage(now), "Record": _record(ledger)}


def _people(now: Progress) -> Rows:
    return [
        (
            each.participant,
            each.stage + ", excluded" * bool(each.excluded),
            f"{each.done}/{each.total}",
            str(each.solved),
            clock(each.active),
            each.completion_code or each.task or "",
            _ago(each.last_seen) if each.last_seen else "",
        )
        for each in now.standings
    ]


def _coverage(now: Progress) -> Rows:
    return [
        (
            cell.task,
            cell.condition,
            f"{cell.results}/{cell.target}" if cell.target else "excluded",
            _bar(cell.results, cell.target),
            *map(str, (cell.solved, cell.under_way, cell.scripted)),
        )
        for cell in now.coverage
    ]


def _record(ledger: Ledger) -> Rows:
    """The freezing, the amendments, and the exclusions that stand."""
    study = ledger.study
    first, *amendments = study.versions
    rows = [(first.at, f"frozen as {first.hash[:12]}", "")]
    for version in amendments:
        changed = ", ".join(study.changes_in(version))
        rows.append((version.at, f"amended to {version.hash[:12]}: {changed}", version.reason))
    rows += [(e.at, f"excluded {e.kind} {e.subject}", e.reason) for e in ledger.exclusions.values()]
    return [(moment(at), *rest) for at, *rest in sorted(rows)]


def _ago(at: float) -> str:
    minutes = max(0, int(time.time() - at)) // 60
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} d"


def _bar(results: int, target: int) -> str:
    width = min(target, 10)
    filled = min(width, results * width // target) if target else 0
    return "█" * filled + "░" * (width - filled)
