"""Turns another tool's conversation into events: replies, turns and an ending."""

import contextlib
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from codeturn.errors import BadInput
from codeturn.sessions import events
from codeturn.sessions.events import Event, Message, Status, ToolCall
from codeturn.sessions.formats.messages import Said, as_text
from codeturn.sessions.rules import STANDARD, Rules
from codeturn.tasks.files.text import MAX_FILE_MB
from codeturn.tasks.outcome import Outcome, Score

# One limit for all, as a report pools only sessions whose rules are the same.
_UNKNOWN_RULES = replace(STANDARD, max_turns=100_000, max_checks=0, feedback="none")
_ONE_LINE = 100


class Dialogue:
    """Told what happened in order, it works out what each request added to the one before."""

    def __init__(self, opening: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> None:
        self.events: list[Event] = []
        self._sent: list[Message] = []
        self._unsent = list(opening)
        self._tools: Sequence[dict[str, Any]] = ()
        self._offered = tools
        self._size = 0

    @property
    def last_heard(self) -> Message | None:
        return self._unsent[-1] if self._unsent else None

    def hear(self, *messages: Message) -> None:
        """These go to the model with the next request."""
        self._unsent += messages

    def forget(self) -> None:
        """The next request begins a new conversation."""
        self._sent, self._unsent = [], []

    def take_back(self) -> None:
        """The last reply is not sent back to the model."""
        self._unsent.pop()

    def offer(self, tools: Sequence[dict[str, Any]]) -> None:
        self._offered = tools

    def reply(
        self,
        message: Message,
        *,
        request: list[Message] | None = None,
        is_action: bool = False,
        **more: Any,
    ) -> None:
        """`request` is all that was sent, if known. Text that `is_action` is left to the turn."""
        if request is not None:
            if request[: len(self._sent)] != self._sent:
                self.forget()
            self._unsent = request[len(self._sent) :]
        self._size += sum(len(sent.content) + 50 for sent in self._unsent)
        if self._size > MAX_FILE_MB << 20:
            raise BadInput(f"A session's requests come to more than {MAX_FILE_MB} MB.")
        anew = not self._sent and any(isinstance(e, events.Replied) for e in self.events)
        self.events.append(
            events.Replied(
                "" if is_action else message.content,
                tuple(self._unsent),
                tool_calls=message.tool_calls,
                anew=anew,
                tools=tuple(self._offered) if self._offered != self._tools else (),
                **more,
            )
        )
        self._sent += self._unsent
        self._unsent, self._tools = [message], self._offered

    def turn(
        self, action: str, outcome: Outcome | None, seen_at: float | None = None, **more: Any
    ) -> None:
        """An outcome that the source lacks stays unknown."""
        self.events.append(events.Acted(action, **more))
        if outcome:
            self.events.append(events.Observed(outcome, at=seen_at))

    def end(self, status: Status, value: float | None = None, **more: Any) -> None:
        """A score that is not on a scale from 0 to 1 is kept, but gives no verdict."""
        if value is not None:
            self.events.append(events.Scored(Score("source", 0, value)))
        solved = value == 1 if value is not None and 0 <= value <= 1 else None
        self.events.append(events.Ended(status, solved, **more))

    def rules(self, like: Rules = _UNKNOWN_RULES) -> Rules:
        """The name says that the limits are not the source's. They serve to run it again."""
        turns = sum(isinstance(event, events.Acted) for event in self.events)
        return replace(like, name="imported", max_turns=max(like.max_turns, turns))


class Exchange(NamedTuple):
    reply: Said
    answers: list[Said]
    """The messages up to the next reply."""


def divided(
    said: Sequence[Said], is_example: Callable[[Said], object] = lambda _: False
) -> tuple[list[Message], list[Exchange]]:
    """What came before the first reply, and the exchanges."""
    opening: list[Message] = []
    exchanges: list[Exchange] = []
    for one in said:
        if one.message.role == "assistant" and (exchanges or not is_example(one)):
            exchanges.append(Exchange(one, []))
        elif exchanges:
            exchanges[-1].answers.append(one)
        else:
            opening.append(one.message)
    return opening, exchanges


def results_of(calls: Sequence[ToolCall], answers: Sequence[Said]) -> list[Said | None]:
    """Each call's result: the one with its id, or else the next that has no call's id."""
    by_id: dict[str | None, list[Said]] = {call.id: [] for call in calls if call.id} | {None: []}
    for answer in reversed(answers):
        if answer.message.role == "tool":
            by_id.get(answer.message.tool_call_id, by_id[None]).append(answer)
    queues = (by_id.get(call.id) or by_id[None] for call in calls)
    return [queue.pop() if queue else None for queue in queues]


def heard(answers: Sequence[Said]) -> Outcome:
    return Outcome("\n\n".join(answer.message.content for answer in answers))


def call_text(call: ToolCall) -> str:
    """A call for people to read and to search, with no escapes in long arguments."""
    arguments = arguments_of(call)
    if arguments is None:
        return f"{call.name}({call.arguments})"
    listed = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    line = f"{call.name}({', '.join(listed)})"
    if len(line) <= _ONE_LINE and "\\" not in line:
        return line
    return "\n".join([call.name, *(f"{key}: {as_text(value)}" for key, value in arguments.items())])


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None unless they are a JSON object."""
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(call.arguments or "{}", type=dict[str, Any])
    return None


def statement(opening: Sequence[Message]) -> str:
    """The task, as the last thing that a user said before the first reply."""
    asked = [message for message in opening if message.role == "user"] or opening
    return asked[-1].content if asked else ""
