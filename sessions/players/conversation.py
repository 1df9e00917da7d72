"""Reads a model's side of a session back from its events."""

import contextlib

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.events import Message, Replied
from codeturn.sessions.players import stint
from codeturn.sessions.players.approach import Approach
from codeturn.sessions.players.request import answered_by
from codeturn.sessions.players.strategies import STRATEGIES
from codeturn.sessions.players.strategies.base import Strategy
from codeturn.sessions.players.strategies.react import ReAct
from codeturn.sessions.state import State

# A fork does not say how its parent was played, so a reply's reader is found by trying each.
_KINDS: list[type[Strategy]] = [ReAct, *STRATEGIES.values()]
_READERS = [kind(Approach(chain_of_thought=last)) for last in (False, True) for kind in _KINDS]


def replies(state: State) -> list[Replied]:
    """All of them, in order: plans and refusals too."""
    return [*(reply for turn in state.turns for reply in turn.replies), *state.replies]


def request_for(state: State, reply: Replied) -> list[Message]:
    """Exactly the messages that `reply`, which is one of this session's, answered."""
    every = replies(state)
    place = next(index for index, other in enumerate(every) if other is reply)
    return answered_by(every[: place + 1]).messages


def commentary(state: State, reply: Replied) -> str:
    """What a model thought and said, apart from the action that was taken from it."""
    is_ours = reply.sent or not state.start.source
    said = _said(state, reply) if is_ours and state.task.language != "text" else reply.text
    return f"{reply.reasoning}\n\n{said}".strip()


def _said(state: State, reply: Replied) -> str:
    turn = next((turn for turn in reversed(state.turns) if turn.reply is reply), None)
    if reply.tool_calls:
        not_run = reply.tool_calls[bool(turn is None or turn.action) :]
        return "\n".join([reply.text, *(f"{call.name}({call.arguments})" for call in not_run)])
    if turn and (found := next(filter(None, (r.match(state, turn) for r in _READERS)), None)):
        return found.commentary
    if turn or (reply is state.reply and not stint.is_void(reply)):
        with contextlib.suppress(InvalidAction):
            return ReAct(Approach()).read(state, reply).commentary
    return reply.text
