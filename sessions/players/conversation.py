"""Reads a model's side of a session back from its events."""

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.events import Message, Replied
from codeturn.sessions.players.replies import extract_action
from codeturn.sessions.state import State

OPENING = 2


def request_for(state: State, reply: Replied) -> list[Message]:
    """Exactly the messages that `reply`, which is one of this session's, answered."""
    messages: list[Message] = []
    for earlier in filter(None, [*(turn.reply for turn in state.turns), state.reply]):
        messages = [*earlier.sent] if earlier.anew else [*messages, *earlier.sent]
        if earlier is reply:
            break
    return messages[:OPENING] + messages[OPENING + reply.dropped :]


def commentary(state: State, reply: Replied) -> str:
    """What a model thought and said, apart from the action that was taken from it."""
    said = reply.text
    if not state.start.source and state.task.language != "text":
        try:
            said = extract_action(reply.text, state.task.language).commentary
        except InvalidAction:
            said = reply.text
    return f"{reply.reasoning}\n\n{said}".strip()
