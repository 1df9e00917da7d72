"""The one text form in which people, models and scripts act.

Plain text is code to run. A first line that begins with a colon and a word is a command.
"""

import re
from typing import Literal

from codeturn.errors import BadInput
from codeturn.sandbox.records import Record
from codeturn.tasks.environments.python import SOLUTION

Kind = Literal["run", "view", "edit", "check", "submit", "give-up"]

COMMANDS = (":check", ":submit", ":give-up", ":view", ":edit", ":solution", ":run")
_COMMAND = re.compile(r"\s*:([A-Za-z][\w-]*)[ \t]*([^\n]*)\n?(.*)", re.DOTALL)
_FENCED = re.compile(r"\s*(`{3,})[\w+-]*[ \t]*\n(.*)\n\1\s*", re.DOTALL)
_TURN = re.compile(r"(?:turn\s+)?([0-9]{1,9})", re.IGNORECASE)


class InvalidAction(BadInput):
    """The message tells the player what to do instead."""


class Action(Record, frozen=True):
    kind: Kind
    body: str = ""
    """The code to run, or the file's new text."""
    path: str = ""
    turn: int | None = None
    """The earlier turn that a check or a submission names as the answer."""

    @property
    def takes_a_turn(self) -> bool:
        return self.kind not in ("submit", "give-up")

    @property
    def text(self) -> str:
        if self.kind == "run":
            needs_guard = _COMMAND.match(self.body) or _FENCED.fullmatch(self.body)
            return f":run\n{self.body}" if needs_guard else self.body
        if self.kind == "edit":
            command = ":solution" if self.path == SOLUTION else f":edit {self.path}"
            return f"{command}\n{self.body}"
        return f":{self.kind} {self.path or self.turn or ''}".rstrip()


def parse_action(text: str) -> Action:
    if fenced := _FENCED.fullmatch(text):
        text = fenced[2] + "\n"
    command = _COMMAND.match(text)
    if not command:
        return _run(text)
    name, argument, body = command[1].lower(), command[2].strip(), command[3]
    match name:
        case "run":
            return _run(f"{argument}\n{body}" if argument else body)
        case "solution" if not argument:
            return Action("edit", body, SOLUTION)
        case "solution":
            raise InvalidAction("Put `:solution` on a line of its own, with the code below it.")
        case "edit" | "view" if not argument:
            raise InvalidAction(f"Name the file: `:{name} PATH`.")
        case "edit":
            return Action("edit", body, argument)
        case "view" | "check" | "submit" | "give-up" | "giveup" if body.strip():
            raise InvalidAction(f"`:{name}` is an action of its own. Send nothing else with it.")
        case "view":
            return Action("view", path=argument)
        case "check":
            return Action("check", turn=_named_turn(name, argument))
        case "submit":
            return Action("submit", turn=_named_turn(name, argument))
        case "give-up" | "giveup":
            return Action("give-up")
    raise InvalidAction(f"There is no command `:{name}`. The commands are {', '.join(COMMANDS)}.")


def _run(code: str) -> Action:
    if not code.strip():
        raise InvalidAction("There is nothing to run.")
    return Action("run", code)


def _named_turn(command: str, argument: str) -> int | None:
    if not argument:
        return None
    if number := _TURN.fullmatch(argument):
        return int(number[1])
    raise InvalidAction(
        f"`:{command}` takes nothing, or the number of an earlier turn. It does not take an answer."
    )
