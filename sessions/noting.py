"""A reader's notes and labels on a logged session."""

from collections.abc import Iterable

from codeturn.errors import BadInput
from codeturn.sandbox.guest.wire import scrub
from codeturn.sessions.display import counted
from codeturn.sessions.events import Actor, Noted
from codeturn.sessions.state import State
from codeturn.sessions.store.log import Log


def own_note(state: State, author: Actor, turn: int) -> Noted:
    """Empty if there is none."""
    found = (note for note in state.notes if (note.turn, note.actor.name) == (turn, author.name))
    return next(found, Noted(turn))


def write_note(
    log: Log, state: State, author: Actor, turn: int, text: str, labels: Iterable[str]
) -> None:
    """Replace the author's note on a turn (0 for the session). An empty one removes it."""
    if turn > len(state.turns):
        raise BadInput(f"Session {state.id[:8]} has only {counted(len(state.turns), 'turn')}.")
    names = (" ".join(name.split()) for label in labels for name in scrub(label).split(","))
    kept = tuple(dict.fromkeys(filter(None, names)))
    log.annotate(state.id, Noted(turn, scrub(text).strip(), kept, actor=author))
