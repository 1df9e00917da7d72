"""Text for people to read, in the app or on the command line."""

import math
import re
import time

from codeturn.sessions.events import Noted, Usage
from codeturn.sessions.state import State
from codeturn.sessions.store.summary import Summary
from codeturn.tasks.outcome import Outcome

# Control characters, lone surrogates, line separators, and marks that reorder the text after them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    """Text that a terminal will show and not obey: an escape character becomes ␛."""
    return _UNSAFE.sub(_symbol, text.replace("\r\n", "\n"))


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "␡" if code == 0x7F else f"\\u{code:04x}"


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clock(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def moment(at: float | None) -> str:
    return "?" if at is None else time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def spending(usage: Usage) -> str:
    if usage.input_tokens is None or usage.output_tokens is None:
        return "tokens unknown"
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
    return f"{usage.input_tokens:,}+{usage.output_tokens:,} tokens · {cost}"


def verdict(solved: bool | None) -> str:
    return {True: "solved", False: "failed", None: "no verdict"}[solved]


def reward(value: float) -> str:
    """Only 1 shows as 1."""
    return f"Score: {math.floor(round(value * 100, 6)) / 100:g}"


def scores(state: State) -> str:
    """Strict and paper side by side. A task with only one score needs just its verdict."""
    shown = [
        f"{grader} {score.value:.3g}"
        for grader, score in state.scores.items()
        if grader != "calls-first" and state.scores.keys() != {"strict"}
    ]
    if calls := state.scores.get("calls-first"):
        shown.append(f"{'called' if calls.value else 'did not call'} the first solution")
    return ", ".join(shown)


def ending(outcome: Outcome) -> str:
    """How a turn ended, in a few words."""
    if outcome.invalid or outcome.lost:
        return "invalid" if outcome.invalid else "lost"
    if outcome.score is not None:
        return "passed" if outcome.score == 1 else "failed"
    stopped = {"timeout": "timed out", "interrupt": "interrupted", None: ""}
    how = stopped.get(outcome.stopped, f"{outcome.stopped} limit")
    how = how or ("" if outcome.exit_code is None else f"exit {outcome.exit_code}")
    how = how or "error" * outcome.failed
    took = duration(outcome.duration) if outcome.duration else ""
    return " · ".join(filter(None, [how, took]))


def changes(outcome: Outcome) -> list[tuple[str, str, str]]:
    """Each changed file or table: the kind of change, what changed, and the diff."""
    found = [
        (str(change.kind), change.path + "/" * (change.type == "folder"), change.diff)
        for change in outcome.files
    ]
    if outcome.files_omitted:
        found.append(("modified", f"and {outcome.files_omitted:,} more", ""))
    for table in outcome.tables:
        rows = f"+{table.rows_added:,} −{table.rows_removed:,} rows"
        found.append((table.kind, f"table {table.name} ({rows})", table.diff))
    return found


def origin(state: State) -> str:
    start = state.start
    player = f"{start.player}{f' ({state.strategy})' * bool(state.strategy)}"
    if start.source:
        rules = f", under {start.rules.name} rules" * (start.rules.name != "imported")
        when = f" on {moment(start.at)}" * (start.at is not None)
        return f"Played by {player}{when}{rules}. Imported from {start.source.file}."
    return (
        f"Played by {player} on {moment(start.at)}, under {start.rules.name} rules, in the"
        f" {start.provenance.backend} sandbox."
    )


def remarks(state: State, turn: int, with_notes: bool = True) -> list[str]:
    """Readers' notes on a turn, and who took over after it. Turn 0 is the session's start."""
    found = [f"✎ {note(noted)}" for noted in state.notes if with_notes and noted.turn == turn]
    if turn == state.forked_at and state.start.parent:
        found.append(f"» Forked from {state.start.parent[:8]} here.")
    for handover in state.handovers:
        if handover.after == turn:
            hint = f", with the hint: {handover.hint}" if handover.hint else "."
            found.append(f"» Handed to {handover.to}{hint}")
    return found


def note(noted: Noted) -> str:
    labels = "".join(f"#{label} " for label in noted.labels)
    return f"{noted.actor.name}: {labels}{noted.text}".rstrip()


def restoration(state: State) -> str:
    """Empty unless the sandbox, when it was last restored, differed from the log."""
    turns = state.differing_turns
    return bool(turns) * (
        f"When the sandbox was restored, turn{'s' * (len(turns) > 1)}"
        f" {', '.join(map(str, turns))} came out differently from the log."
    )


def cautions(state: State, task_changed: bool = False) -> list[str]:
    """What a reader should know before trusting this session's result."""
    found = []
    if state.mixed:
        found.append("More than one player acted in this session, so it is nobody's result.")
    if restored := restoration(state):
        found.append(restored)
    if task_changed:
        found.append("The task has changed since. This session keeps the version that was played.")
    return found


SUMMARY_HEADING = ("id", "task", "player", "result", "turns", "time", "started")


def summary_row(summary: Summary) -> tuple[str, ...]:
    return (
        summary.id[:8],
        summary.task,
        player_of(summary),
        summary.verdict,
        str(summary.turn_count),
        clock(summary.active),
        moment(summary.started_at),
    )


def summary_line(summary: Summary) -> str:
    """For a list of sessions that are all on one task."""
    at = "" if summary.forked_at is None else f"from turn {summary.forked_at}"
    parts = player_of(summary), at, summary.verdict, counted(summary.turn_count, "turn")
    return one_line(" · ".join(filter(None, [summary.id[:8], *parts])))


def player_of(summary: Summary) -> str:
    mark = " (mixed)" if summary.mixed else " (fork)" if summary.parent else ""
    return f"{summary.player}{mark}"
