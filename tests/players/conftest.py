import pytest

from codeturn.sessions.players.approach import Approach
from codeturn.sessions.players.model import ModelPlayer
from codeturn.sessions.rules import choose_rules
from support.batches import run_batch
from support.playing import bash_task


@pytest.fixture
def run(log, any_backend, server):
    """Plays one task as `codeturn run` does. Other arguments are the approach's."""

    def play(model=None, task=None, rules=None, **approach):
        player = ModelPlayer(model or server.model(), None, Approach(**approach))
        choice = choose_rules(**rules or {})
        [state] = run_batch(log, any_backend, [task or bash_task()], lambda _: player, choice)
        return state

    return play
