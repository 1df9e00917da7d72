"""A model as a player: ask, log the reply, take the action that it holds."""

import threading
import time
from typing import Any, NamedTuple

from codeturn.sandbox.guest.wire import clip
from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.engine import Session
from codeturn.sessions.events import Actor, Message, Replied
from codeturn.sessions.players import prompts
from codeturn.sessions.players.provider import Model, OnText, ask
from codeturn.sessions.players.provider_errors import ContextFull
from codeturn.sessions.players.replies import extract_action
from codeturn.sessions.state import State

_OPENING = 2
_SHORTEST = 400


class Proposal(NamedTuple):
    action: str
    problem: str | None = None
    """Why the reply holds no action."""


class ModelPlayer:
    def __init__(self, model: Model, name: str | None = None) -> None:
        self.model = model
        self.actor = Actor("model", name or model.name)
        self.settings: dict[str, Any] = model.settings | {"prompt": prompts.VERSION}

    def take_turn(self, session: Session) -> None:
        act(session, self.propose(session))

    def propose(
        self, session: Session, on_text: OnText | None = None, cancel: threading.Event | None = None
    ) -> Proposal:
        """The model's next action. A reply that is logged but not acted on is not bought twice."""
        session.settle()
        if session.state.reply is None:
            session.note_reply(self._ask(session.state, on_text, cancel))
        reply = session.state.reply
        assert reply is not None
        cut_off = reply.finish_reason in (None, "length", "max_tokens", "content_filter")
        try:
            return Proposal(extract_action(reply.text, session.state.task.language, cut_off).action)
        except InvalidAction as error:
            return Proposal("", str(error))

    def _ask(self, state: State, on_text: OnText | None, cancel: threading.Event | None) -> Replied:
        asked = [turn for turn in state.turns if turn.reply]
        history = [message for turn in asked if turn.reply for message in turn.reply.sent]
        dropped = max((turn.reply.dropped for turn in asked if turn.reply), default=0)
        new = [] if asked else prompts.opening(state)
        for turn in state.turns[asked[-1].number - 1 if asked else 0 :]:
            new += prompts.exchange(state, turn)
        began = time.monotonic()
        while True:
            whole = history + new
            try:
                completion = ask(self.model, _without(whole, dropped), on_text, cancel)
                break
            except ContextFull:
                # Drop the older half of the exchanges. When one is left, halve it instead.
                if (exchanges := (len(whole) - _OPENING - dropped) // 2) > 1:
                    dropped += 2 * (exchanges // 2)
                elif exchanges and max(len(message.content) for message in new[-2:]) > _SHORTEST:
                    new[-2:] = map(_halved, new[-2:])
                else:
                    raise
        return Replied(
            completion.text,
            tuple(new),
            dropped,
            completion.reasoning,
            completion.finish_reason,
            completion.usage,
            time.monotonic() - began,
            actor=self.actor,
        )


def act(session: Session, proposal: Proposal) -> None:
    if proposal.problem:
        session.forfeit(proposal.problem)
    else:
        session.step(proposal.action)


def _without(messages: list[Message], dropped: int) -> list[Message]:
    return messages[:_OPENING] + messages[_OPENING + dropped :]


def _halved(message: Message) -> Message:
    limit = max(_SHORTEST // 2, len(message.content) // 2)
    return Message(message.role, clip(message.content, limit)[0])
