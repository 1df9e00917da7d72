"""Writes sessions as chat messages, in the form that OpenAI's fine-tuning takes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from codeturn.sessions.actions import Action
from codeturn.sessions.events import Message, Replied
from codeturn.sessions.players import conversation, prompts
from codeturn.sessions.players.approach import Approach
from codeturn.sessions.players.request import answered_by
from codeturn.sessions.players.strategies.base import Strategy
from codeturn.sessions.state import State
from codeturn.sessions.store.log import Log

_Example = dict[str, Any]
_DEFAULT = Strategy(Approach())


def write(log: Log, ids: Sequence[str], file: TextIO) -> int:
    """A session in which the player said nothing teaches nothing, and is left out."""
    count = 0
    for state in map(log.load, ids):
        examples = [example for example in _examples(state) if example["messages"]]
        file.writelines(f"{json.dumps(example, ensure_ascii=False)}\n" for example in examples)
        count += bool(examples)
    return count


def _examples(state: State) -> Iterator[_Example]:
    replies = conversation.replies(state)
    model_was_last = state.reply or state.start.source or (state.turns and state.turns[-1].reply)
    if not (model_was_last and answered_by(replies).history):
        yield _example(_retold(state))
        return
    starts = [0, *(place for place, reply in enumerate(replies) if reply.anew and place)]
    parts = [replies[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    if not state.start.source:  # Our own players begin anew by telling the whole session again.
        yield _as_sent(state, parts[-1], 0)
        return
    for part in parts:  # What a part repeats of the ones before it is not learnt twice.
        yield _as_sent(state, part, 0 if part is parts[0] else len(part[0].sent))


def _as_sent(state: State, replies: list[Replied], repeated: int) -> _Example:
    request, last = answered_by(replies), replies[-1]
    action = next((turn.action for turn in state.turns if turn.reply is last), "")
    text = last.text or ("" if last.tool_calls else action)
    example = _example([*request.history, Message("assistant", text, last.tool_calls)])
    for message in example["messages"][:repeated]:
        message |= {"weight": 0} if message["role"] == "assistant" else {}
    return example | {"tools": request.tools} if request.tools else example


def _retold(state: State) -> list[Message]:
    """As a model would have been told it. An import's prompt is unknown, and is left out."""
    is_ours, language = not state.start.source, state.task.language
    told = [Message("system", _DEFAULT.system(state))] if is_ours else []
    told.append(Message("user", state.task.instructions))

    def voice(action: str, reply: Replied | None) -> Message:
        thought = conversation.commentary(state, reply) if reply else ""
        code = prompts.fenced(action, language) if action and language != "text" else action
        return Message("assistant", f"{thought}\n\n{code}".strip())

    for turn in state.turns:
        seen = turn.outcome.output if turn.outcome else ""
        result = prompts.result(state, turn, _DEFAULT.at_the_limit) if is_ours else seen
        told += [voice(turn.action, turn.reply), Message("user", result)]
    end, rules = state.end if language != "text" else None, state.rules
    if end and end.status == "gave-up":
        told.append(voice(Action("give-up").text, state.reply))
    elif end and end.status == "submitted" and rules.interactive and not rules.every_turn:
        told.append(voice(Action("submit", end.answer, turn=end.answer_turn).text, state.reply))
    return told


def _example(messages: list[Message]) -> _Example:
    """It ends with the last thing that the player said."""
    last = 0
    for number, message in enumerate(messages, 1):
        if message.role == "assistant" and (message.content or message.tool_calls):
            last = number
    return {"messages": list(map(_message, messages[:last]))}


def _message(message: Message) -> dict[str, Any]:
    written: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.tool_calls
        ]
    if message.tool_call_id:
        written["tool_call_id"] = message.tool_call_id
    return written
