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
    """For Python: the starter, then the definitions of every block, without examples of use."""
    if task.language != "python":
        try:
            return extract_action(reply, task.language).action
        except InvalidAction:
            return ""
    spoken = without_thinking(reply.replace("\r\n", "\n"))
    wanted = [*task.functions, *free_names(task.tests)]
    definitions = Definitions(wanted)
    programs = [code for code in _programs(spoken, task) if code.strip()]
    if not any(map(headings, programs)) and headings(spoken):
        # The likeliest piece is graded as it is, so that the failure shows its syntax error.
        return max(_FENCE.split(spoken), key=lambda piece: len(headings(piece)))
    for code in [task.starter, *programs]:
        definitions.add(code, code.count("\n") + 1)
    return definitions.source


def _programs(reply: str, task: Task) -> Iterator[str]:
    """A reply may begin inside a fence that its prompt opened, so every piece is tried."""
    pieces = _FENCE.split(reply)
    # A fence can also stand inside a string, where it must not split the code.
    fences = list(_FENCE.finditer(reply))
    if len(fences) > 2 and parse(outermost := reply[fences[0].end() : fences[-1].start()]):
        pieces = [outermost]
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
