"""Plays tasks without the app, doing only the work that the log does not already hold."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator

from codeturn.errors import BadInput, SandboxError
from codeturn.sandbox.protocol import Backend
from codeturn.sessions import opening
from codeturn.sessions.engine import Session
from codeturn.sessions.players import Player
from codeturn.sessions.players.provider_errors import ProviderError
from codeturn.sessions.rules import RuleChoice, Rules
from codeturn.sessions.state import State
from codeturn.sessions.store.claims import InUse
from codeturn.sessions.store.log import Log
from codeturn.tasks.model import Task, content_hash
from codeturn.tasks.worlds.shared import Shared


def run_batch(
    log: Log,
    backend: Backend,
    tasks: Iterable[Task],
    player_for: Callable[[Task], Player],
    rules: RuleChoice,
    again: bool = False,
) -> Iterator[State]:
    """Yields each session once it is committed. One task's failure does not end the batch."""
    with Shared() as shared:
        for task in tasks:
            player = player_for(task)
            state, fatal = play_once(
                log, backend, task, player, rules.for_task(task), shared, again
            )
            yield state
            if fatal:
                raise fatal


def play_once(
    log: Log,
    backend: Backend,
    task: Task,
    player: Player,
    rules: Rules,
    shared: Shared,
    again: bool,
) -> tuple[State, BadInput | None]:
    """The session, and the error if it met one that every other task would meet too.

    Finished work comes from the log, and work that was killed or ended in error goes on from its
    last turn. With `again`, it is played anew.
    """
    sample = 0
    work = content_hash([task.hash, player.actor, player.settings, rules, backend.name, sample])
    with contextlib.nullcontext() if again else _alone_on(log, work):
        earlier = None if again else next(log.sessions(work=work, limit=1), None)
        if earlier is None:
            session = opening.start(
                log,
                backend,
                task,
                player.actor,
                rules,
                settings=player.settings,
                work=work,
                shared=shared,
            )
        elif earlier.solved is None:
            session = opening.resume(log, backend, earlier.id, shared=shared)
        else:
            return log.load(earlier.id), None
        with session:
            fatal = play_out(session, player)
    return session.state, fatal


def play_out(session: Session, player: Player) -> BadInput | None:
    """Play to the end. Returns the error, if there was one that every other task would meet too."""
    try:
        while not session.done:
            player.take_turn(session)
    except (ProviderError, SandboxError) as error:
        session.fail(str(error))
        return error if isinstance(error, BadInput) else None
    return None


@contextlib.contextmanager
def _alone_on(log: Log, work: str) -> Iterator[None]:
    """Wait for any other process that is doing the same work, so that it is done once."""
    while True:
        try:
            claim = log.claim(work)
            break
        except InUse:
            time.sleep(0.2)
    try:
        yield
    finally:
        claim.release()
