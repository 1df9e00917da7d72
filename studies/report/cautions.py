"""What a reader should know before quoting a report's figures."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codeturn.sessions.display import counted
from codeturn.studies.report.comparisons import Comparison
from codeturn.studies.report.groups import split
from codeturn.studies.report.results import Result
from codeturn.studies.study.plan_text import listed

FEW_TASKS = 30
FEW_PEOPLE = 10


class Caution(NamedTuple):
    about: Result
    text: str


def cautions(results: Sequence[Result], comparisons: Sequence[Comparison]) -> Iterator[Caution]:
    for result in results:
        yield from (Caution(result, text) for text in _of_result(result))
        own = [c for c in comparisons if c.model is result.group and c.suite == result.suite]
        yield from (Caution(result, text) for c in own for text in _of_comparison(c, result))


def _of_result(result: Result) -> Iterator[str]:
    setup = result.group.setup
    trials = [trial for trial in result.group.trials if trial.task.suite == result.suite]
    if setup.human and setup.scripted:
        yield "Scripts played in people's place. This is no human baseline."
    if result.tasks < FEW_TASKS:
        yield f"The sample is small: {counted(result.tasks, 'task')}."
    if setup.study and result.players < FEW_PEOPLE:
        yield f"The sample is small: {counted(result.players, setup.participant)}."
    if any(trial.anonymous for trial in trials):
        yield "The log does not say who played, so the interval leaves out how people differ."
    by_environment = split(trials, lambda trial: trial.task.environment).values()
    in_each = ({trial.grader_version for trial in found} for found in by_environment)
    if pooled := sorted({version for found in in_each if len(found) > 1 for version in found}):
        versions = listed(map(str, pooled))
        yield f"Versions {versions} of the grader are pooled. `codeturn score` grades them anew."
    if len(backends := {trial.backend for trial in trials}) > 1:
        yield f"Sessions in the {listed(sorted(backends))} sandboxes are pooled."
    tasks = split(trials, lambda trial: trial.task.name).values()
    if changed := sum(len({trial.task.hash for trial in found}) > 1 for found in tasks):
        yield f"Several versions of {counted(changed, 'task')} are pooled."
    if len(sizes := set(map(len, tasks))) > 1 and not setup.study:
        span = f"{min(sizes)} to {max(sizes)}"
        yield f"Tasks have {span} sessions each, and the rate weighs them so. pass@1 does not."


def _of_comparison(comparison: Comparison, model: Result) -> Iterator[str]:
    """Only what the cautions on each side alone do not say."""
    people, tasks = comparison.people, comparison.difference.tasks
    against = f"Against {people.name}"
    if unequal := [term.name for term in comparison.parity if term.same is False]:
        yield f"{against}, the terms differ: {listed(unequal)}."
    if tasks < min(FEW_TASKS, model.tasks):
        yield f"{against}, the sample is small: {counted(tasks, 'shared task')}."
    players = len({trial.attempt.player for trial in people.trials})
    if players < FEW_PEOPLE and not (people.setup.study or people.trials[0].anonymous):
        yield f"{against}, the sample is small: {counted(players, 'player')}."
