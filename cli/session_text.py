"""A session as plain text."""

import textwrap
from collections.abc import Collection, Iterator, Sequence

from codeturn.sessions import display
from codeturn.sessions.state import State, Turn
from codeturn.sessions.store.summary import Summary
from codeturn.tasks import suites


def session_lines(state: State) -> Iterator[str]:
    start = state.start
    yield f"{start.id}  {start.task.name}  {start.task.title}".rstrip()
    yield (
        f"{start.player} · {start.rules.name} rules · {start.provenance.backend} sandbox"
        f" · {display.moment(start.at)}"
    )
    yield from display.cautions(state, suites.has_changed(start.task.name, start.task_hash))
    yield ""
    yield start.task.instructions.strip()
    for turn in state.turns:
        yield ""
        yield from _turn_lines(turn, state)
    yield ""
    if state.reply:
        yield _marked(state.reply.text, "  ")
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


def _turn_lines(turn: Turn, state: State) -> Iterator[str]:
    outcome = turn.outcome
    by = f" by {turn.actor}" if turn.actor != state.player else ""
    yield f"── turn {turn.number}{by} · {display.ending(outcome) if outcome else 'unfinished'}"
    if turn.reply:
        yield _marked(f"{turn.reply.reasoning}\n{turn.reply.text}".strip(), "  ")
    if turn.action:
        yield _marked(turn.action, "> ")
    if outcome:
        if outcome.output:
            yield outcome.output.removesuffix("\n")
        yield from (f"[{note}]" for note in outcome.notes)
        yield from (f"[{kind} {what}]" for kind, what, _ in display.changes(outcome))


def _marked(text: str, mark: str) -> str:
    return textwrap.indent(text.rstrip("\n"), mark, lambda _: True)
