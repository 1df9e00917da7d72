"""Reads conversations of OpenAI-style messages: one a line, or one message a line."""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from codeturn.sessions.actions import InvalidAction, parse_action
from codeturn.sessions.events import Actor
from codeturn.sessions.formats import messages
from codeturn.sessions.formats.building import Builder, stand_in, unnamed
from codeturn.sessions.formats.dialogue import (
    Dialogue,
    call_text,
    divided,
    heard,
    results_of,
    statement,
)
from codeturn.sessions.formats.messages import Said
from codeturn.sessions.formats.values import Value, as_score, unpacked
from codeturn.sessions.players.replies import extract_action
from codeturn.sessions.rules import STANDARD
from codeturn.sessions.store.transfer import Whole
from codeturn.tasks.environments import environment_of
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Outcome


class _Conversation(msgspec.Struct):
    messages: list[Any] | str
    """Datasets often hold these, and the tools, as JSON in a string."""
    tools: list[dict[str, Any]] | str | None = None
    functions: list[dict[str, Any]] | None = None
    model: str | None = None
    instance_id: str | int | None = None
    task_id: str | int | None = None
    reward: Any = None
    resolved: Any = None


def recognises(first: Value) -> bool:
    inner = first.at(0) if isinstance(first.content, list) else first
    return inner.has("messages") or inner.has("role")


def sessions(values: Iterator[Value], build: Builder) -> Iterator[Whole]:
    for one_a_line, group in itertools.groupby(values, lambda value: value.has("role")):
        if one_a_line:
            loose = [value.content for value in group]
            yield _session(Value(str(build.path), {"messages": loose}), build)
            continue
        for value in group:
            is_several = value.items() and not value.at(0).has("role")
            for one in value.items() if is_several else [value]:
                is_bare = isinstance(one.content, list)
                yield _session(
                    Value(one.place, {"messages": one.content}) if is_bare else one, build
                )


def _session(value: Value, build: Builder) -> Whole:
    found = value.read_as(_Conversation, "a conversation")
    listed = unpacked(found.messages, value.place).read_as(list[Any], "a list of messages")
    tools = unpacked(found.tools or [], value.place).read_as(list[dict[str, Any]], "tools")
    functions = [{"type": "function", "function": function} for function in found.functions or []]
    said = messages.read_all(listed, value.place)
    if not said:
        raise value.error("this conversation has no messages.")
    opening, exchanges = divided(said)
    instructions = statement(opening)
    played = _played(said, build.installed.stating(instructions))
    dialogue = Dialogue(opening, tools or functions)
    for reply, answers in exchanges:
        if played:
            _add_played(dialogue, reply, answers, played)
        else:
            _add(dialogue, reply, answers)
    dialogue.end("submitted", as_score(found.reward if found.resolved is None else found.resolved))
    names = (found.instance_id, found.task_id, unnamed(instructions))
    name = next(name for name in names if name is not None)
    return build.session(
        value.content,
        played or stand_in(f"chat/{name}", "text", instructions),
        Actor("model", found.model or ""),
        dialogue.rules(STANDARD) if played else dialogue.rules(),
        dialogue.events,
        details={
            key: content
            for key, content in value.content.items()
            if key not in ("messages", "tools", "functions")
        },
    )


def _add(dialogue: Dialogue, reply: Said, answers: list[Said]) -> None:
    """A turn for each tool call. Plain text is a turn if it was answered."""
    calls = reply.message.tool_calls
    is_action = bool(answers and not calls)
    dialogue.reply(reply.message, is_action=is_action, reasoning=reply.reasoning)
    for call, result in zip(calls, results_of(calls, answers), strict=True):
        dialogue.turn(call_text(call), Outcome(result.message.content) if result else None)
    if is_action:
        dialogue.turn(reply.message.content, heard(answers))
    dialogue.hear(*(answer.message for answer in answers))


def _played(said: list[Said], stating: list[Task]) -> Task | None:
    """The one installed task with this very statement, if it was played in our way: by fences."""
    replies = [one.message for one in said if one.message.role == "assistant"]
    in_fences = any("```" in m.content for m in replies) and not any(m.tool_calls for m in replies)
    return stating[0] if in_fences and len(stating) == 1 else None


def _add_played(dialogue: Dialogue, reply: Said, answers: list[Said], task: Task) -> None:
    dialogue.reply(reply.message, reasoning=reply.reasoning)
    try:
        text = extract_action(reply.message.content, task.language).action
        if answers or parse_action(text, environment_of(task).takes).takes_a_turn:
            dialogue.turn(text, heard(answers) if answers else None)
    except InvalidAction:
        if answers:
            dialogue.turn("", replace(heard(answers), invalid=True))
    dialogue.hear(*(answer.message for answer in answers))
