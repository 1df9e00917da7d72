"""A session as plain text."""

import textwrap
from collections.abc import Collection, Iterator, Sequence

from codeturn.sessions import display
from codeturn.sessions.events import Replied
from codeturn.sessions.state import State, Turn
from codeturn.sessions.store.summary import Summary
from codeturn.tasks import suites


def opening_lines(state: State) -> Iterator[str]:
    start = state.start
    yield f"{start.id}  {start.task.name}  {start.task.title}".rstrip()
    yield display.origin(state)
    yield from display.cautions(state, suites.has_changed(start.task.name, start.task_hash))
    yield ""
    yield start.task.instructions.strip()
    yield from display.remarks(state, 0)


def closing_lines(state: State) -> Iterator[str]:
    yield ""
    yield from (_marked(_whole(reply), "  ") for reply in state.replies)
    yield result_line(state)
    for score in state.scores.values():
        yield f"{score.grader} score {score.value:g}"
        for result in score.results:
            yield f"  {result.status}: {result.name}"
            if result.message:
                yield _marked(result.message, "      ")


def result_line(state: State) -> str:
    parts = [
        Summary.of(state).verdict,
        display.scores(state),
        display.counted(len(state.turns), "turn"),
        display.clock(state.active),
        display.spending(state.usage) if state.usage else "",
        state.end.reason if state.end else "",
    ]
    return " · ".join(filter(None, parts))


def tally_lines(summaries: Sequence[Summary], flagged: Collection[str]) -> Iterator[str]:
    """How many were solved: of all that have a verdict, and of those with no flag."""
    judged = [summary for summary in summaries if summary.solved is not None]
    unflagged = [summary for summary in judged if summary.task not in flagged]
    if judged:
        yield f"Solved {_tally(judged)}."
    if len(unflagged) < len(judged):
        yield f"Without flagged tasks: {_tally(unflagged)}."


def _tally(summaries: Sequence[Summary]) -> str:
    text = f"{sum(bool(summary.solved) for summary in summaries)} of {len(summaries)}"
    if not any("paper" in summary.scores for summary in summaries):
        return text
    strict, paper = ([s.scores[g] for s in summaries if g in s.scores] for g in ("strict", "paper"))
    return (
        f"{text} under {summaries[0].rules} rules (strict: {strict.count(1)} of {len(strict)};"
        f" paper: {paper.count(1)} of {len(paper)})"
    )


def turn_lines(turn: Turn, state: State) -> Iterator[str]:
    outcome = turn.outcome
    by = f" by {turn.actor}" if turn.actor != state.player else ""
    yield f"── turn {turn.number}{by} · {display.ending(outcome) if outcome else 'unfinished'}"
    yield from (_marked(_whole(reply), "  ") for reply in turn.replies)
    if turn.action:
        yield _marked(turn.action, "> ")
    if outcome:
        if outcome.output:
            yield outcome.output.removesuffix("\n")
        yield from (f"[{note}]" for note in outcome.notes)
        yield from (f"[{kind} {what}]" for kind, what, _ in display.changes(outcome))
    yield from display.remarks(state, turn.number)


def _whole(reply: Replied) -> str:
    return f"{reply.reasoning}\n{reply.text}".strip()


def _marked(text: str, mark: str) -> str:
    return textwrap.indent(text.rstrip("\n"), mark, lambda _: True)
