"""Asks a model, through litellm."""

import functools
import os
import threading
import urllib.parse
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from codeturn.sandbox.guest.wire import scrub
from codeturn.sandbox.records import Record
from codeturn.sessions.events import Message, Usage
from codeturn.sessions.players.provider_errors import Cancelled, Passing, Unusable, translate

OnText = Callable[[str], None]
"""Told all of the reply so far, reasoning first, each time that it grows."""

RETRY_DELAYS = (1.0, 4.0)
_SILENCE = 300.0  # A local model can take minutes to read a long prompt.


class Model(Record, frozen=True):
    name: str
    api_base: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    @property
    def address(self) -> str | None:
        """`api_base` without the parts that can hold a secret."""
        if self.api_base is None:
            return None
        url = urllib.parse.urlsplit(self.api_base)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "api_base": self.address,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
        }


class Completion(NamedTuple):
    text: str
    reasoning: str
    finish_reason: str | None
    """None if the stream ended without saying why."""
    usage: Usage


_cannot_stream: set[Model] = set()


@functools.cache
def _litellm() -> Any:
    """Importing takes seconds. By default it would also fetch prices and load `.env` files."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def route(model: Model) -> dict[str, Any]:
    """litellm's arguments for reaching `model`. Raises Unusable if they cannot work."""
    litellm = _litellm()
    name = model.name
    if model.api_base and name.partition("/")[0] not in litellm.provider_list:
        name = f"openai/{name}"
    try:
        provider = litellm.get_llm_provider(name)[1]
    except litellm.BadRequestError as error:
        raise Unusable(
            f"No provider is known for the model {model.name!r}. Name one, as in"
            f" openai/{model.name}, or give --api-base for a server of your own."
        ) from error
    arguments: dict[str, Any] = {"model": name}
    missing = [
        key
        for key in litellm.validate_environment(name)["missing_keys"]
        if key.endswith("_API_KEY")
    ]
    if model.api_base:
        arguments["api_base"] = model.api_base
        if missing:  # The client insists on a key, though a local server wants none.
            arguments["api_key"] = "none"
    elif missing and provider != "azure":  # Azure also takes tokens, and says so itself.
        raise Unusable(f"{model.name} needs an API key. Set {' or '.join(missing)}.")
    return arguments


def ask(
    model: Model,
    messages: Sequence[Message],
    on_text: OnText | None = None,
    cancel: threading.Event | None = None,
) -> Completion:
    cancel = cancel or threading.Event()
    attempt = functools.partial(_complete, model, messages, on_text or (lambda _: None), cancel)
    for delay in RETRY_DELAYS:
        try:
            return _abandonable(attempt, cancel)
        except Passing:
            if cancel.wait(delay):
                raise Cancelled from None
    return _abandonable(attempt, cancel)


def _abandonable(work: Callable[[], Completion], cancel: threading.Event) -> Completion:
    """A blocked read cannot be interrupted, so it happens on a thread that we can leave."""
    ended: list[Completion | BaseException] = []

    def run() -> None:
        try:
            ended.append(work())
        except BaseException as error:
            ended.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.05)
        if cancel.is_set():
            raise Cancelled
    if isinstance(ended[0], BaseException):
        raise ended[0]
    return ended[0]


def _complete(
    model: Model, messages: Sequence[Message], on_text: OnText, cancel: threading.Event
) -> Completion:
    arguments = route(model) | {
        "messages": msgspec.to_builtins(list(messages)),
        "temperature": model.temperature,
        "max_tokens": model.max_tokens,
        "timeout": _SILENCE,
        "max_retries": 0,
    }
    try:
        if model not in _cannot_stream:
            streamed = _stream(arguments, on_text, cancel)
            if streamed.text or streamed.reasoning or streamed.finish_reason or cancel.is_set():
                return streamed
        # What came was no stream, so it says nothing about the model.
        whole = _whole(arguments)
    except Exception as error:
        raise translate(error, model.name, model.address) from error
    _cannot_stream.add(model)
    return whole


def _whole(arguments: dict[str, Any]) -> Completion:
    response = _litellm().completion(**arguments)
    choice, usage = response.choices[0], getattr(response, "usage", None)
    return Completion(
        scrub(choice.message.content or ""),
        scrub(getattr(choice.message, "reasoning_content", None) or ""),
        choice.finish_reason,
        _priced(arguments["model"], usage) if usage and usage.prompt_tokens else Usage(),
    )


def _stream(arguments: dict[str, Any], on_text: OnText, cancel: threading.Event) -> Completion:
    text = reasoning = ""
    usage = None
    stream = _litellm().completion(**arguments, stream=True, stream_options={"include_usage": True})
    for chunk in stream:
        if cancel.is_set():
            break
        usage = getattr(chunk, "usage", None) or usage
        for choice in chunk.choices[:1]:
            text += choice.delta.content or ""
            reasoning += getattr(choice.delta, "reasoning_content", None) or ""
            on_text(scrub(f"{reasoning}\n\n{text}".strip()))
    # litellm fills in a finish reason and token counts that the server never sent.
    reason = stream.received_finish_reason or stream.intermittent_finish_reason
    counted = any(getattr(chunk, "usage", None) for chunk in stream.chunks)
    return Completion(
        scrub(text),
        scrub(reasoning),
        reason,
        _priced(arguments["model"], usage) if usage and counted else Usage(),
    )


def _priced(name: str, usage: Any) -> Usage:
    litellm = _litellm()
    cost = None
    if {name, name.partition("/")[2]} & litellm.model_cost.keys():
        try:
            cost = float(sum(litellm.cost_per_token(model=name, usage_object=usage)))
        except Exception:  # litellm raises a bare Exception for a price that it lacks.
            cost = None
    return Usage(usage.prompt_tokens, usage.completion_tokens, cost)
