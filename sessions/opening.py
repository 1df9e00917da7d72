"""The ways that a live session comes to be: started anew, or resumed from the log."""

import secrets
import time
from typing import Any

from codeturn.errors import BadInput, CannotGrade
from codeturn.sandbox.protocol import Backend, Progress
from codeturn.sessions.clock import Clock
from codeturn.sessions.engine import Session
from codeturn.sessions.events import Actor, Paused, Started
from codeturn.sessions.recorder import Recorder
from codeturn.sessions.rules import STANDARD, Rules
from codeturn.sessions.stage import Stage
from codeturn.sessions.state import State, fold
from codeturn.sessions.store.log import Log
from codeturn.tasks.model import Task
from codeturn.tasks.worlds.shared import Shared


def new_id() -> str:
    return secrets.token_hex(8)


def start(
    log: Log,
    backend: Backend,
    task: Task,
    player: Actor,
    rules: Rules = STANDARD,
    *,
    settings: dict[str, Any] | None = None,
    work: str | None = None,
    clock: Clock | None = None,
    progress: Progress | None = None,
    shared: Shared | None = None,
) -> Session:
    """The clock starts once the sandbox is ready. A task that cannot be set up ends in error."""
    clock = clock or Clock()
    stage = Stage(task, backend, rules, shared)
    session_id = new_id()
    claim = log.claim(session_id)
    try:
        broken = None
        try:
            stage.build(progress)
        except CannotGrade as error:
            broken = error
        started = Started(
            *(session_id, task.view, task.hash, player, rules, stage.provenance),
            settings=settings or {},
            work=work,
            at=time.time(),
            active=0.0,
        )
        log.create(task, started)
        session = Session(Recorder(log, claim, clock, fold([started])), stage)
        clock.start()
        if broken:
            session.fail(str(broken))
    except BaseException:
        stage.close()
        claim.release()
        raise
    return session


def resume(
    log: Log,
    backend: Backend,
    session_id: str,
    progress: Progress | None = None,
    clock: Clock | None = None,
    shared: Shared | None = None,
) -> Session:
    """Go on with a session that was left, killed or ended by an error, on the task as it was."""
    clock = clock or Clock()
    session_id = log.resolve(session_id)
    claim = log.claim(session_id)
    try:
        state = log.load(session_id)
        if state.status not in ("open", "error"):
            raise BadInput(f"Session {session_id} is over ({state.status}), so it cannot go on.")
        stage = Stage(log.task(state.start.task_hash), backend, state.rules, shared)
        clock.set(_last_reading(log, state))
    except BaseException:
        claim.release()
        raise
    session = Session(Recorder(log, claim, clock, state), stage)
    try:
        session.settle(progress)
    except CannotGrade as error:
        session.fail(str(error))
    except BaseException:
        session.close()
        raise
    # A turn that was cut off has now been run again. Its time counts, and only once.
    was_cut_off = state.turns and state.turns[-1].outcome is None
    if was_cut_off and (turn := session.state.turns[-1]).outcome:
        clock.set(max(clock.elapsed, (turn.active or 0.0) + turn.outcome.duration))
    if not session.done:
        clock.start()
    return session


def set_aside(log: Log, session_id: str) -> None:
    """Note that the player knows of a crashed session, so that it is not offered again."""
    claim = log.claim(session_id)
    try:
        state, clock = log.load(session_id), Clock()
        clock.set(_last_reading(log, state))
        Recorder(log, claim, clock, state).record(Paused("crash"))
    finally:
        claim.release()


def _last_reading(log: Log, state: State) -> float:
    return max(state.active or 0.0, log.draft(state.id).active)
