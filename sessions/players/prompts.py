"""What a model is told: the same task, rules and feedback that the app shows a person."""

import re

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.events import Message
from codeturn.sessions.players.replies import extract_action
from codeturn.sessions.state import State, Turn
from codeturn.tasks.environments import environment_of
from codeturn.tasks.outcome import Outcome

VERSION = 1
"""Raise this when the wording changes, so that results under different prompts stay apart."""

_SETTINGS = {
    "bash": ("a Bash shell", "ls -l"),
    "sql": ("a SQL database", "SHOW TABLES"),
    "python": ("a Python interpreter", "import math\nmath.sqrt(2)"),
}
_NAMED = {None: "", "flag": " FLAG", "function": " NAME"}
_EARLIER = ". `:submit N` takes the answer from turn N"
_EVERY_TURN = (
    " Each answer is scored from 0 to 1. A score of 1 ends the task, and your best counts."
)
_ONE_ATTEMPT = (
    "Solve the task in Python. Reply with the whole program, imports included, in one fenced code"
    " block. Hidden tests will run it. You have one attempt, and cannot run code first."
)
_MAX_CHANGES = 20


def opening(state: State) -> list[Message]:
    language, rules = state.task.language, state.rules
    environment = environment_of(state.task)
    place, example = _SETTINGS[language]
    if environment.has_solution and not rules.interactive:
        return [Message("system", _ONE_ATTEMPT), Message("user", state.task.instructions)]
    named = _NAMED[environment.takes]
    commands = [
        (f":submit{named}", f"hand in your work{'' if named else _EARLIER}", True),
        (
            f":check{named}",
            f"test your work, at most {rules.max_checks} times",
            state.checks_left > 0,
        ),
        (":solution", "replace your solution with the lines below it", environment.has_solution),
        (":edit PATH", "replace a file with the lines below it", environment.has_files),
        (":view PATH", "show a file", environment.has_files),
        (":give-up", "stop without an answer", True),
    ]
    lasts = (
        "Only files and a leading `cd` last between turns."
        if rules.intercode_shell
        else "State lasts between turns."
    )
    time_limit = f" and {rules.time_limit:g} seconds in all" if rules.time_limit else ""
    system = [
        f"You are solving a task in {place}, turn by turn. {lasts} There is no"
        f" network. You have {rules.max_turns} turns{time_limit}, and one action may run for"
        f" {rules.timeout:g} seconds. {environment.graded}{_EVERY_TURN * rules.every_turn}",
        "An action is code to run, or one of these commands:",
        "\n".join(f"- `{name}`: {meaning}" for name, meaning, offered in commands if offered),
        # This comes last, because small models copy whatever does.
        "In each reply, think briefly, then give exactly one action in a fenced code block. You"
        " will then see its result. For example:",
        fenced(example, language),
    ]
    return [Message("system", "\n\n".join(system)), Message("user", state.task.instructions)]


def exchange(state: State, turn: Turn) -> list[Message]:
    """A finished turn, as the model's reply and our answer to it."""
    assert turn.outcome is not None
    action = fenced(turn.action, state.task.language)
    parts = []
    if turn.proposed is not None:
        parts.append(f"Your action was changed before it ran, to:\n{action}")
    elif _held_more(state, turn):
        parts.append("Only the first action in your reply was taken.")
    parts += _observation(turn.outcome)
    left = state.rules.max_turns - turn.number
    parts.append(
        f"[turn {turn.number}; {left} left]"
        if left > 0
        else "[No turns are left. Reply with `:submit`, `:submit N` or `:give-up`.]"
    )
    reply = turn.reply.text if turn.reply else action
    return [Message("assistant", reply or "(no reply)"), Message("user", "\n".join(parts))]


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _held_more(state: State, turn: Turn) -> bool:
    try:
        return bool(turn.reply and extract_action(turn.reply.text, state.task.language).ignored)
    except InvalidAction:
        return False


def _observation(outcome: Outcome) -> list[str]:
    changes = [f"{change.kind} {change.path}" for change in outcome.files]
    changes += [f"{change.kind} table {change.name}" for change in outcome.tables]
    if more := max(0, len(changes) - _MAX_CHANGES) + outcome.files_omitted:
        changes[_MAX_CHANGES:] = [f"and {more} more"]
    remarks = [*outcome.notes]
    if outcome.exit_code:
        remarks.insert(0, f"exit code {outcome.exit_code}")
    if changes:
        remarks.append(", ".join(changes))
    if outcome.solution is not None:
        remarks.append("solution updated")
    output = outcome.output.rstrip("\n") or ("" if outcome.invalid else "(no output)")
    return [*filter(None, [output]), *(f"[{remark}]" for remark in remarks)]
