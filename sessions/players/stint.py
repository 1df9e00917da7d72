"""The part of a session that its present holder has played."""

from codeturn.sessions.events import Replied
from codeturn.sessions.state import State, Turn

REFUSED = "content_filter"
OUT_OF_TOKENS = ("length", "max_tokens")


def turns(state: State) -> tuple[Turn, ...]:
    """Those since the last fork or handover."""
    handed = state.handovers[-1].after if state.handovers else 0
    return state.turns[max(state.forked_at or 0, handed) :]


def is_void(reply: Replied) -> bool:
    """A refusal or an empty reply is the provider's fault, unless our own limit emptied it."""
    said = reply.text.strip() or reply.reasoning.strip() or reply.tool_calls
    return reply.finish_reason == REFUSED or not (said or reply.finish_reason in OUT_OF_TOKENS)


def is_cut_off(reply: Replied) -> bool:
    return reply.finish_reason in (None, *OUT_OF_TOKENS)
