"""The parts of mini-swe-agent's trajectory that a session is made from."""

from typing import Any

import msgspec
from msgspec import field

from codeturn.sessions.formats.building import Count


class Usage(msgspec.Struct):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: Any = None


class Choice(msgspec.Struct):
    finish_reason: str | None = None
    message: dict[str, Any] = {}


class Response(msgspec.Struct):
    choices: list[Choice] = []
    usage: Usage | None = None
    created: float | None = None


class Action(msgspec.Struct):
    command: Any
    tool_call_id: str | None = None


class Extra(msgspec.Struct):
    actions: list[Action] | None = None
    response: Response | str | None = None
    cost: float | None = None
    timestamp: float | None = None
    raw_output: str | None = None
    returncode: int | None = None
    exception_info: str | None = None
    interrupt_type: str | None = None
    model_response: str | None = None

    @property
    def is_complaint(self) -> bool:
        """About a reply that held no command."""
        return self.interrupt_type == "FormatError"

    @property
    def never_ran(self) -> bool:
        return self.exception_info == "action was not executed"


class Added(msgspec.Struct):
    """What the agent adds to a message."""

    extra: Extra = field(default_factory=Extra)
    timestamp: float | None = None
    usage: Usage | None = None

    @property
    def at(self) -> float | None:
        return self.timestamp or self.extra.timestamp


class Model(msgspec.Struct):
    model_name: str = ""
    model_kwargs: dict[str, Any] = {}


class Config(msgspec.Struct):
    model: Model = field(default_factory=Model)
    agent: dict[str, Any] = {}


class Info(msgspec.Struct):
    exit_status: str | None = None
    submission: Any = None
    model_stats: Any = None
    mini_version: str | None = None
    resolved: bool | None = None
    config: Config = field(default_factory=Config)


class Trajectory(msgspec.Struct):
    messages: list[dict[str, Any]]
    info: Info = field(default_factory=Info)
    instance_id: str | None = None
