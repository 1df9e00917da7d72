"""Finds the answer in a model's raw reply to a one-shot prompt."""

import re
import textwrap
from collections.abc import Iterator

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.players.replies import extract_action, without_thinking
from codeturn.tasks.model import Task
from codeturn.tasks.syntax.definitions import Definitions
from codeturn.tasks.syntax.functions import headings
from codeturn.tasks.syntax.python import parse
from codeturn.tasks.syntax.statements import free_names

_FENCE = re.compile(r"^[ \t]*`{3,}[ \t]*[\w+-]*[ \t]*$\n?", re.MULTILINE)
_START = re.compile(r"^(?:def|class|import|from|async def) |^@", re.MULTILINE)
_MAX_TRIES = 300


def is_reply(program: str, text: str, task: Task) -> bool:
    """Whether a sample's `text` is prose around code. Code that runs as it is stays as it is."""
    if task.language == "python":
        return "```" in text and parse(program) is None
    return text.lstrip().startswith("```") or ("```" in text and "<<" not in text)


def answer_in(reply: str, task: Task) -> str:
    """For Python, the imports and definitions in every block, without the examples of use."""
    if task.language != "python":
        try:
            return extract_action(reply, task.language).action
        except InvalidAction:
            return ""
    spoken = without_thinking(reply.replace("\r\n", "\n"))
    wanted = [*task.functions, *free_names(task.tests)]
    definitions = Definitions(wanted)
    for code in _programs(spoken, task):
        definitions.add(code, code.count("\n") + 1)
    # With no sound code, the likeliest piece is graded, so that the failure shows its syntax error.
    return definitions.source or max(_FENCE.split(spoken), key=lambda part: len(headings(part)))


def _programs(reply: str, task: Task) -> Iterator[str]:
    """A reply may begin inside a fence that its prompt opened, so every piece is tried."""
    pieces = _FENCE.split(reply)
    # A fence can also stand inside a string, where it must not split the code.
    if len(pieces) > 3 and parse(whole := "```\n".join(pieces[1:-1])):
        first, last = _FENCE.search(reply), [*_FENCE.finditer(reply)][-1]
        yield reply[first.end() : last.start()] if first else whole
        return
    for piece in pieces:
        is_body = piece.strip("\n").startswith((" ", "\t")) and not _START.search(
            textwrap.dedent(piece)
        )
        if (
            is_body
            and task.prompt
            and (program := _sound_start(task.prompt + piece, len(task.prompt)))
        ):
            yield program
        elif parse(code := textwrap.dedent(piece)):
            yield code
        elif start := _START.search(code):
            yield _sound_start(code[start.start() :], 0)


def _sound_start(code: str, at_least: int) -> str:
    """The longest start of `code` that parses, and ends before a line that is not indented."""
    ends = [found.start() for found in re.finditer(r"^\S", code, re.MULTILINE)] + [len(code)]
    longest_first = [end for end in ends[:_MAX_TRIES][::-1] if end > at_least]
    return next((code[:end] for end in longest_first if parse(code[:end])), "")
