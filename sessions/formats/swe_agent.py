"""Reads SWE-agent's .traj files, of version 0 and version 1."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from codeturn.sandbox.guest.wire import scrub
from codeturn.sessions.actions import Action
from codeturn.sessions.events import Actor, Message, Status
from codeturn.sessions.formats import messages
from codeturn.sessions.formats.building import Builder, settings_in, stand_in
from codeturn.sessions.formats.dialogue import Dialogue, Exchange, call_text, divided, statement
from codeturn.sessions.formats.messages import Said, as_text
from codeturn.sessions.formats.values import Value, unpacked
from codeturn.sessions.store.transfer import Whole
from codeturn.tasks.outcome import Outcome

_WHAT = "a trajectory of SWE-agent's"
_LIMITS = ("exit_cost", "exit_context", "exit_total_execution_time", "exit_command_timeout")


class _Step(msgspec.Struct):
    action: str | None = None
    observation: str | None = None
    thought: str | None = None
    response: str | None = None
    execution_time: float | None = None
    query: list[dict[str, Any]] | None = None
    """What was sent, once the history's processors had cut it."""


class _Info(msgspec.Struct):
    exit_status: str | None = None
    submission: Any = None
    model_stats: Any = None
    swe_agent_version: str | None = None
    best_attempt_idx: int | None = None


class _Agent(msgspec.Struct):
    model: dict[str, Any] = {}


class _Config(msgspec.Struct):
    agent: _Agent = field(default_factory=_Agent)
    problem_statement: dict[str, Any] = {}


class _Trajectory(msgspec.Struct):
    trajectory: list[_Step] = []
    history: list[dict[str, Any]] = []
    info: _Info = field(default_factory=_Info)
    replay_config: Any = None
    attempts: list[dict[str, Any]] = []
    """Of an agent that retries. The fields above then repeat the best one."""


def recognises(first: Value) -> bool:
    if first.has("trajectory", "info") or first.has("trajectory", "history"):
        return True
    return first.at("history", 0).has("role", "agent") or first.at("attempts", 0).has("trajectory")


def sessions(values: Iterator[Value], build: Builder) -> Iterator[Whole]:
    for value in values:
        run = value.read_as(_Trajectory, _WHAT)
        for index, content in enumerate(run.attempts):
            attempt = Value(f"{value.place}, attempt {index + 1}", content)
            marks = {"attempt": index + 1, "chosen": index == run.info.best_attempt_idx}
            yield _session(attempt, build, marks)
        if not run.attempts:
            yield _session(value, build, {})


def _session(value: Value, build: Builder, details: dict[str, Any]) -> Whole:
    found = value.read_as(_Trajectory, _WHAT)
    config = unpacked(found.replay_config or {}, value.place).read_as(_Config, _WHAT)
    history = _read(found.history, value.place)
    opening, exchanges = divided(history, lambda said: said.source.content.get("is_demo"))
    dialogue = Dialogue(opening)
    for step, exchange in _paired(found.trajectory, exchanges):
        _add(dialogue, step, exchange, value.place)
    if found.info.exit_status or not value.has("info"):  # It saves as it goes.
        ending = found.info.exit_status or "submitted"
        dialogue.end(_status(ending), reason="" if ending == "submitted" else ending)
    model, problem = config.agent.model, config.problem_statement
    # SWE-agent names the file after the instance.
    name = as_text(problem.get("id")) or scrub(build.path.name).partition(".traj")[0]
    return build.session(
        value.content,
        stand_in(f"swe/{name}", "bash", as_text(problem.get("text")) or statement(opening)),
        Actor("model", as_text(model.get("name"))),
        dialogue.rules(),
        dialogue.events,
        settings=settings_in(model),
        details=msgspec.structs.asdict(found.info) | details,
    )


def _read(history: list[dict[str, Any]], place: str) -> list[Said]:
    found = []
    for one in messages.read_all(filter(None, history), place):
        if ids := one.source.at("tool_call_ids").items():
            one = one._replace(message=replace(one.message, tool_call_id=as_text(ids[0].content)))
        found.append(one)
    return found


def _paired(steps: list[_Step], told: list[Exchange]) -> Iterator[tuple[_Step, Exchange | None]]:
    """The history leaves out steps whose reply was refused, and some files have only one part."""
    waiting = deque(told)
    for step in steps:
        yield step, waiting.popleft() if waiting and _is_same(step, waiting[0].reply) else None
    for reply, answers in [] if steps else told:
        calls = "\n".join(map(call_text, reply.message.tool_calls))
        action = as_text(reply.source.content.get("action")) or calls
        seen = answers[0].message.content if answers else None
        yield _Step(action, seen), Exchange(reply, answers)


def _is_same(step: _Step, reply: Said) -> bool:
    action = reply.source.content.get("action")
    same_action = action is not None and as_text(action).strip() == (step.action or "").strip()
    return same_action or reply.message.content == step.response


def _add(dialogue: Dialogue, step: _Step, told: Exchange | None, place: str) -> None:
    dialogue.reply(
        told.reply.message if told else Message("assistant", step.response or step.thought or ""),
        request=[one.message for one in _read(step.query or [], place)] or None,
        reasoning=told.reply.reasoning if told else "",
    )
    outcome = Outcome(step.observation or "", duration=step.execution_time or 0.0)
    seen = step.observation is not None or (told and told.answers)
    dialogue.turn(Action("run", step.action or "").text, outcome if seen else None)
    if told:
        dialogue.hear(*(answer.message for answer in told.answers))
    elif step.observation is not None:
        dialogue.hear(Message("user", step.observation))


def _status(ending: str) -> Status:
    """After a limit or an error, SWE-agent hands in what there is: `submitted (exit_cost)`."""
    if any(limit in ending for limit in _LIMITS):
        return "limit"
    if "exit_forfeit" in ending or "exit_command" in ending:
        return "gave-up"
    return "submitted" if ending.startswith("submitted") else "error"
