"""What an Inspect sample's events add to its messages: requests, tools, tokens and times."""

import itertools
from collections import defaultdict, deque
from typing import Any

from msgspec.structs import replace

from codeturn.sessions.events import Message, Usage
from codeturn.sessions.formats import inspect_shapes as shapes
from codeturn.sessions.formats import messages
from codeturn.sessions.formats.building import seconds
from codeturn.sessions.formats.messages import Said, as_text
from codeturn.sessions.formats.values import Value
from codeturn.tasks.files.text import MAX_FILE_MB

_ATTACHED = ("attachment://", "tc://")
_MAX_REQUEST = 100_000


class Transcript:
    """The messages are the backbone, as the events also hold graders' and subagents' calls."""

    def __init__(self, sample: shapes.Sample, value: Value) -> None:
        self._attachments, self._value = sample.attachments, value
        self._room = 4 * MAX_FILE_MB << 20
        pool = sample.events_data.messages if sample.events_data else sample.message_pool
        self._pool = [said.message for said in self.read(pool)]
        self._asked: dict[object, deque[shapes.ModelEvent]] = defaultdict(deque)
        self._called: dict[str, deque[shapes.ToolEvent]] = defaultdict(deque)
        self.said = self.read(sample.messages)
        kept = set(map(_key, self.said))
        for event in sample.events:
            happened = Value(value.place, event)
            if event.get("event") == "tool":
                call = happened.read_as(shapes.ToolEvent, "an event of Inspect's")
                self._called[call.id].append(call)
            elif event.get("event") == "model":
                asked = happened.read_as(shapes.ModelEvent, "an event of Inspect's")
                for said in self.read([choice.message for choice in asked.output.choices[:1]]):
                    key = _key(said) if _key(said) in kept else ("after", *self._last_sent(asked))
                    self._asked[key].append(asked)

    def read(self, listed: list[Any]) -> list[Said]:
        return list(map(_with_error, messages.read_all(self._whole(listed), self._value.place)))

    def asked(self, reply: Said, before: Message | None) -> shapes.ModelEvent:
        """The call that gave this reply. An empty one, if the log has none.

        An agent may rewrite a reply, as `react` does its last. It is then known by what it answers.
        """
        queue = self._asked[_key(reply)] or self._asked["after", before]
        return queue.popleft() if queue else shapes.ModelEvent()

    def called(self, call_id: str) -> shapes.ToolEvent:
        queue = self._called[call_id]
        return queue.popleft() if queue else shapes.ToolEvent()

    def request(self, asked: shapes.ModelEvent) -> list[Message] | None:
        if not asked.input_refs:
            return [said.message for said in self.read(asked.input)] or None
        pooled = (message for start, end in asked.input_refs for message in self._pool[start:end])
        return list(itertools.islice(pooled, _MAX_REQUEST))

    def tools(self, asked: shapes.ModelEvent) -> list[dict[str, Any]]:
        kept = ("name", "description", "parameters")
        return [
            {"type": "function", "function": {key: tool[key] for key in kept if key in tool}}
            for tool in self._whole(asked.tools)
        ]

    def _last_sent(self, asked: shapes.ModelEvent) -> list[Message]:
        refs = [(max(start, end - 1), end) for start, end in asked.input_refs or []]
        return self.request(shapes.ModelEvent(input=asked.input[-1:], input_refs=refs[-1:])) or []

    def _whole(self, value: Any) -> Any:
        """With long texts put back. A small file can refer to a large one any number of times."""
        if isinstance(value, list):
            return list(map(self._whole, value))
        if isinstance(value, dict):
            return {key: self._whole(item) for key, item in value.items()}
        if isinstance(value, str) and value.startswith(_ATTACHED):
            value = self._attachments.get(value.partition("://")[2], value)
            self._room -= 0 if value.startswith("data:") else len(value)
            if self._room < 0:
                raise self._value.error(f"its attachments come to more than {4 * MAX_FILE_MB} MB.")
            return "[data]" if value.startswith("data:") else value
        return value


def measured(asked: shapes.ModelEvent) -> dict[str, Any]:
    """The fields of a reply."""
    usage, output = Usage(), asked.output
    if used := output.usage:
        cached = (used.input_tokens_cache_read or 0) + (used.input_tokens_cache_write or 0)
        usage = Usage(used.input_tokens + cached, used.output_tokens, used.total_cost)
    return {
        "finish_reason": output.choices[0].stop_reason if output.choices else None,
        "usage": usage,
        "duration": asked.working_time or output.time or 0.0,
        "at": seconds(asked.completed or asked.timestamp),
    }


def error_of(said: Said) -> shapes.Problem | None:
    return said.source.read_as(shapes.Result, "a message of Inspect's").error


def _with_error(said: Said) -> Said:
    """A failed tool's message keeps what the model was told apart from its content."""
    if error := error_of(said):
        content = "\n".join(filter(None, [said.message.content, error.message]))
        return said._replace(message=replace(said.message, content=content))
    return said


def _key(reply: Said) -> object:
    """Older logs give a message no id."""
    return as_text(reply.source.content.get("id")) or reply.message
