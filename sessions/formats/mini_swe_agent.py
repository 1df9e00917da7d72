"""Reads mini-swe-agent's trajectories: the bare lists of its first releases, v1's and v2's."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from codeturn.sessions.actions import Action
from codeturn.sessions.events import SYSTEM, Actor, Handed, Status, Usage
from codeturn.sessions.formats import messages
from codeturn.sessions.formats import mini_shapes as shapes
from codeturn.sessions.formats.building import Builder, settings_in, stand_in, unnamed
from codeturn.sessions.formats.dialogue import Dialogue, divided, results_of, statement
from codeturn.sessions.formats.messages import Said, as_text
from codeturn.sessions.formats.values import Value
from codeturn.sessions.store.transfer import Whole
from codeturn.tasks.outcome import Outcome

# A run's own pattern is in its file, but one from a file could take for ever to match.
_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```", re.DOTALL)
_RETURNED = re.compile(r"<returncode>(-?\d{1,9})</returncode>\n?(.*)", re.DOTALL)
_PERSON = Actor("person", "human")
_ENDINGS: dict[str, Status] = {
    "Submitted": "submitted",
    "LimitsExceeded": "limit",
    "TimeExceeded": "limit",
    "ContextWindowExceededError": "limit",
}


def recognises(first: Value) -> bool:
    if first.has("trajectory_format"):
        return as_text(first.content["trajectory_format"]).startswith("mini-swe-agent")
    listed = first.content["messages"] if first.has("messages", "info") else first.content
    contents = (m.content["content"] for m in Value("", listed).items() if m.has("content"))
    return any(_RETURNED.match(messages.text_of(content)) for content in contents)


def sessions(values: Iterator[Value], build: Builder) -> Iterator[Whole]:
    for value in values:
        is_bare = isinstance(value.content, list)
        wrapped = Value(value.place, {"messages": value.content} if is_bare else value.content)
        found = wrapped.read_as(shapes.Trajectory, "a trajectory of mini-swe-agent's")
        info, config = found.info, found.info.config
        spoken = [message for message in found.messages if message.get("role") != "exit"]
        said = [one for s in messages.read_all(spoken, value.place) for one in _with_replies(s)]
        opening, exchanges = divided(said)
        dialogue = Dialogue(opening)
        for reply, answers in exchanges:
            _add(dialogue, reply, answers, info if reply is exchanges[-1].reply else None)
        if info.exit_status or is_bare:  # v2 saves as it goes, so this may be a run under way.
            status = _ENDINGS.get(info.exit_status or "Submitted", "error")
            verdict = None if info.resolved is None else float(info.resolved)
            reason = "" if status == "submitted" else info.exit_status
            dialogue.end(status, verdict, reason=reason)
        instructions = statement(opening)
        yield build.session(
            value.content,
            stand_in(f"swe/{found.instance_id or unnamed(instructions)}", "bash", instructions),
            Actor("model", config.model.model_name),
            dialogue.rules(),
            dialogue.events,
            settings=settings_in(config.agent | config.model.model_kwargs),
            details={
                key: getattr(info, key) for key in ("mini_version", "model_stats", "submission")
            },
            at=_added(said[0]).at if said else None,
        )


def _added(said: Said) -> shapes.Added:
    return said.source.read_as(shapes.Added, "a message of mini-swe-agent's")


def _with_replies(said: Said) -> Iterator[Said]:
    """v2 keeps a reply that held no command only inside its complaint about it.

    A command that a person typed begins an exchange, as a reply does.
    """
    extra = _added(said).extra
    if extra.is_complaint:
        choices = extra.response.choices if isinstance(extra.response, shapes.Response) else []
        reply = choices[0].message if choices else {"content": extra.model_response}
        [refused] = messages.read_all([reply | {"role": "assistant"}], said.source.place)
        yield refused._replace(source=said.source)
    elif extra.actions:
        said = said._replace(message=replace(said.message, role="assistant"))
    yield said


def _add(dialogue: Dialogue, reply: Said, answers: list[Said], ending: shapes.Info | None) -> None:
    """`ending` is given with the last reply."""
    added = _added(reply)
    typed = added.extra.actions and reply.source.content.get("role") == "user"
    if typed:
        dialogue.hear(replace(reply.message, role="user"))
    else:
        dialogue.reply(reply.message, **_measured(reply, added))
    if added.extra.is_complaint:  # The model was not shown this reply again.
        dialogue.take_back()
    for action, outcome, seen_at in _turns(reply, answers, ending):
        dialogue.turn(action, outcome, seen_at, at=added.at, actor=_PERSON if typed else SYSTEM)
    for answer in answers:
        if (_added(answer).extra.interrupt_type or "").startswith("User"):
            dialogue.events.append(Handed(SYSTEM, hint=answer.message.content))
        dialogue.hear(answer.message)


def _turns(
    reply: Said, answers: list[Said], ending: shapes.Info | None
) -> Iterator[tuple[str, Outcome | None, float | None]]:
    """Each action, its outcome, and when that was seen."""
    added = _added(reply)
    refused = added.extra.is_complaint
    calls = reply.message.tool_calls
    commands = [as_text(action.command) for action in added.extra.actions or []]
    results = results_of(calls, answers) if calls and not refused else answers[: len(commands) or 1]
    commands = commands or _COMMAND.findall(reply.message.content)
    submitted = ending is not None and ending.exit_status == "Submitted"
    if added.extra.actions is None and len(commands) != 1:
        ran = submitted or any(_RETURNED.match(a.message.content) for a in answers[:1])
        refused = refused or not ran
        commands = [reply.message.content]
    for command, result in zip(commands, [*results, *[None] * len(commands)], strict=False):
        outcome = _outcome(result, refused) if result else None
        # The agent stops at the command that submits, and logs no result of it.
        if ending and submitted and (not result or _added(result).extra.never_ran):
            outcome, submitted = Outcome(as_text(ending.submission)), False
        action = "" if refused else Action("run", command).text
        yield action, outcome, _added(result).at if result else None


def _measured(reply: Said, added: shapes.Added) -> dict[str, Any]:
    response = (
        added.extra.response
        if isinstance(added.extra.response, shapes.Response)
        else shapes.Response()
    )
    choice = response.choices[0] if response.choices else shapes.Choice()
    used = response.usage or added.usage or shapes.Usage()
    cost = used.cost if isinstance(used.cost, int | float) else None
    thought = choice.message.get("reasoning_content") or choice.message.get("reasoning")
    return {
        "reasoning": reply.reasoning or as_text(thought),
        "finish_reason": choice.finish_reason,
        # The agent logs a cost of 0 for a model whose price it does not know.
        "usage": Usage(
            used.input_tokens if used.prompt_tokens is None else used.prompt_tokens,
            used.output_tokens if used.completion_tokens is None else used.completion_tokens,
            added.extra.cost or cost,
        ),
        "at": added.at or response.created or None,
    }


def _outcome(result: Said, refused: bool) -> Outcome:
    extra, text = _added(result).extra, result.message.content
    if extra.raw_output is not None:
        problem = extra.exception_info or ""
        return Outcome(
            extra.raw_output,
            None if problem else extra.returncode,
            stopped="timeout" if "timed out" in problem else None,
            notes=(problem,) if problem else (),
            invalid=extra.never_ran,
        )
    if returned := _RETURNED.match(text):
        is_whole = returned[2].startswith("<output>\n")
        output = returned[2].removeprefix("<output>\n").rstrip().removesuffix("</output>")
        return Outcome(output if is_whole else returned[2], int(returned[1]))
    timed_out = text.startswith("The last command") and "timed out and has been killed" in text
    return Outcome(text, stopped="timeout" if timed_out else None, invalid=refused)
