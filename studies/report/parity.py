"""Whether people and a model met the same tasks on the same terms."""

from collections.abc import Callable, Sequence

from codeturn.sandbox.records import Record
from codeturn.sessions.display import counted
from codeturn.studies.report.groups import spelled, split
from codeturn.studies.report.trials import Setup, Trial

_AIDS = ("schema_hint", "one_shot", "prompt_file")
"""A model's settings that add to what the task says."""


class Term(Record, frozen=True):
    name: str
    people: str | None
    model: str | None
    same: bool | None
    """All are None if one side's is unknown."""


def _rule(field: str, unit: str = "") -> Callable[[Trial], str]:
    def read(trial: Trial) -> str:
        value = getattr(trial.setup.rules, field)
        return spelled(value) + unit * (value is not None)

    return read


def _feedback(trial: Trial) -> str:
    rules = trial.setup.rules
    if rules.every_turn:
        return "score, each turn"
    return f"{rules.feedback}, {rules.max_checks} checks" if rules.allows_checks else "none"


def _play(trial: Trial) -> str:
    rules = trial.setup.rules
    if not rules.interactive:
        return "cannot run code"
    return "InterCode's shell" if rules.intercode_shell else "interactive"


def _aids(trial: Trial) -> str:
    if trial.briefed:
        return "the condition's text"
    return ", ".join(aid for aid in _AIDS if trial.setup.settings.get(aid)) or "none"


_TERMS: dict[str, Callable[[Trial], str]] = {
    "further instructions": _aids,
    "feedback": _feedback,
    "turn limit": _rule("max_turns"),
    "time limit": _rule("time_limit", " s"),
    "spending limit": lambda trial: spelled(trial.setup.settings.get("limits")),
    "action limit": _rule("timeout", " s"),
    "output limit": _rule("max_output"),
    "test limit": _rule("test_timeout", " s"),
    "interaction": _play,
    "grader": lambda trial: f"{trial.setup.grader} v{trial.grader_version}",
    "sandbox": lambda trial: trial.backend,
}
_IN_INTERCODES_LOGS = {"instructions", "feedback", "turn limit", "interaction", "grader"}


def parity(people: Sequence[Trial], model: Sequence[Trial]) -> tuple[Term, ...]:
    """Both sides' trials are on the same tasks."""
    terms = (
        _by_task("instructions", people, model, lambda trial: trial.task.wording),
        _by_task("task version", people, model, lambda trial: trial.task.hash),
        *(_by_value(name, people, model, read) for name, read in _TERMS.items()),
    )
    setups = people[0].setup, model[0].setup
    return tuple(
        term
        if all(_is_known(term, setup) for setup in setups)
        else Term(term.name, None, None, None)
        for term in terms
    )


def _is_known(term: Term, setup: Setup) -> bool:
    if term.name == "turn limit" and not setup.has_own_turn_limit:
        return False
    stated = _IN_INTERCODES_LOGS if setup.has_own_rules else {"instructions"}
    return setup.source is None or term.name in stated


def _by_task(
    name: str, people: Sequence[Trial], model: Sequence[Trial], read: Callable[[Trial], object]
) -> Term:
    tasks = split([*people, *model], lambda trial: trial.task.name).values()
    differing = sum(len(set(map(read, trials))) > 1 for trials in tasks)
    whole = counted(len(tasks), "task")
    return Term(name, whole, f"{differing:,} of them differ" if differing else whole, not differing)


def _by_value(
    name: str, people: Sequence[Trial], model: Sequence[Trial], read: Callable[[Trial], str]
) -> Term:
    first, second = (" or ".join(sorted(set(map(read, side)))) for side in (people, model))
    return Term(name, first, second, first == second)
