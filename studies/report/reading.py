"""Turns logged sessions into trials, or gives the reason for leaving each out."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from codeturn.sessions.events import Actor, Usage
from codeturn.sessions.state import State
from codeturn.sessions.store.log import Log
from codeturn.sessions.timing import timing
from codeturn.studies.report.statistics.rates import Attempt
from codeturn.studies.report.trials import LeftOut, Setup, TaskFacts, Trial
from codeturn.studies.study import freezing
from codeturn.studies.study.placements import Placement, placements
from codeturn.tasks.outcome import Score, failure_class

_SOURCE = "source"
_OF_ONE_SESSION = {"strategy", "sample"}


def read_trials(
    log: Log, ids: Sequence[str], excluded: set[str], grader: str | None, skip_flagged: bool
) -> Iterator[Trial | LeftOut]:
    """One for each id. Only one session is in memory at a time. Trials share what is equal.

    `excluded` are models' sessions, which have no placement to say so.
    """
    placed, flags, briefings = placements(log), _flags(log), _briefings(log)
    shared: Callable[[Any], Any] = functools.cache(lambda value: value)
    for session_id in ids:
        state, placement = log.load(session_id), placed.get(session_id)
        setup, source = shared(_setup(state, placement, grader)), state.start.source
        flagged = _is_flagged(state, flags)
        reason = "excluded" if session_id in excluded else None
        reason = reason or _reason(state, placement, setup.grader, grader is not None)
        if reason or (flagged and skip_flagged):
            yield LeftOut(setup, state.task.suite, reason or "on a flagged task")
            continue
        score, task = state.scores[setup.grader], shared(_facts(state))
        solved = score.value == 1
        invalid = sum(turn.outcome.invalid for turn in state.turns if turn.outcome)
        yield Trial(
            setup,
            task,
            Attempt(task.name, shared(state.player.name), solved),
            backend=shared(state.start.provenance.backend),
            flagged=flagged,
            grader_version=score.version,
            turns=len(state.turns),
            invalid=invalid if setup.has_own_rules else None,
            usage=state.usage or Usage(),
            failure=None if solved else _failure(state, score),
            timing=timing(log.events(session_id)) if setup.human else None,
            anonymous=source is not None and source.details.get("participants_known") is False,
            briefed=(setup.study, setup.condition) in briefings,
        )


def _setup(state: State, placement: Placement | None, grader: str | None) -> Setup:
    player, source = state.player, state.start.source
    if placement:
        scripted = placement.scripted or player.kind != "person"
        player = (
            Actor("script", "scripted participants")
            if scripted
            else Actor("person", "participants")
        )
    # A script's settings are the hash of what it sent, which is another for each task.
    settings = state.start.settings if player.kind == "model" else {}
    kept = {
        key: value
        for key, value in settings.items()
        if key not in _OF_ONE_SESSION and value is not None
    }
    return Setup(
        player,
        player.kind == "person" or placement is not None,
        placement.study if placement else None,
        placement.condition if placement else None,
        state.strategy or ("default" if player.kind == "model" and not source else None),
        state.rules,
        json.dumps(kept, sort_keys=True),
        grader or (_SOURCE if source and _SOURCE in state.scores else state.rules.grader),
        source.format if source else None,
        source is None or source.details.get("turn_limit_known") is not False,
    )


def _reason(state: State, placement: Placement | None, grader: str, chosen: bool) -> str | None:
    # A source's score can be on any scale, and then it is no verdict.
    unscored = grader not in state.scores or (grader == _SOURCE and state.solved is None)
    tests = {
        "practice": placement and placement.practice,
        "excluded": placement and placement.excluded is not None,
        "forked": state.start.parent,
        "mixed-player": state.mixed,
        "errored": state.status == "error",
        "open": state.status == "open",
        f"without a {grader} score" if chosen else "without a verdict": unscored,
    }
    return next((reason for reason, holds in tests.items() if holds), None)


def _flags(log: Log) -> dict[str, set[str]]:
    with log.connection.reading() as db:
        query = "SELECT task_hash, json_group_array(source) FROM flags GROUP BY task_hash"
        return {task_hash: set(json.loads(sources)) for task_hash, sources in db.execute(query)}


def _briefings(log: Log) -> set[tuple[str | None, str | None]]:
    return {
        (name, condition.name)
        for name in freezing.names(log)
        for version in freezing.load(log, name).versions
        for condition in version.design.file.conditions
        if condition.instructions.strip()
    }


def _is_flagged(state: State, flags: Mapping[str, set[str]]) -> bool:
    """An audit speaks for the back end that it ran on. An import ran on neither."""
    sources, backend = flags.get(state.start.task_hash, set()), state.start.provenance.backend
    return bool(state.task.faults or (sources & {"user", backend} if backend else sources))


def _facts(state: State) -> TaskFacts:
    task = state.task
    kind = task.language, task.environment or task.language
    about = task.suite, *kind, task.difficulty, task.tags, task.benchmark
    return TaskFacts(task.name, state.start.task_hash, *about, hash(task.instructions))


def _failure(state: State, score: Score) -> str:
    """How the session was cut short, or else what was wrong with its answer."""
    rules = state.rules
    if state.status == "gave-up":
        return "GaveUp"
    if state.status == "limit" and rules.time_limit and (state.active or 0) >= rules.time_limit:
        return "OutOfTime"
    if state.status == "limit" and rules.max_turns > 1:
        return "OutOfTurns" if state.turns_left <= 0 else "OtherLimit"
    last = state.turns[-1].outcome if state.turns else None
    otherwise = "ActionFailed" if last and last.failed else "Unclassified"
    return failure_class(score) or state.failure or otherwise
