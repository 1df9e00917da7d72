"""Finds the fenced blocks in a model's reply."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from codeturn.sessions.actions import COMMANDS, InvalidAction
from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.model import Language

_OPENING = re.compile(r"(?:(?P<before>[^`]*[^`\s])\s*|\s*)(?P<fence>`{3,})\s*(?P<tag>[^`]*?)\s*")
_ONE_LINE = re.compile(r"[^`]*```(?:(?:bash|sh|sql|python) +)?(?P<code>[^`].*?)```[^`]*")
COMMAND = re.compile(rf"(?:{'|'.join(COMMANDS)})\b")
TAGS = {
    "bash": {"bash", "sh", "shell", "zsh", "console"},
    "sql": {"sql", "sqlite", "sqlite3", "mysql"},
    "python": {"python", "python3", "py", "pycon"},
}

CUT_OFF = "Your reply ended before its code did, so nothing ran. Send a shorter one."
UNCLEAR = (
    "It is unclear where your code block ends, so nothing ran. If it holds ``` itself, fence it"
    " with four backticks."
)


class Block(NamedTuple):
    tag: str
    code: str
    lines: range


def blocks_in(lines: list[str], language: Language) -> Iterator[Block]:
    index = 0
    while index < len(lines):
        if one_line := _ONE_LINE.fullmatch(lines[index]):
            yield Block("", one_line["code"].strip(), range(index, index + 1))
        elif opening := _OPENING.fullmatch(lines[index]):
            tag = opening["tag"]
            # Models sometimes write a command where the language belongs.
            head = [tag] if COMMAND.match(tag) else []
            tag = "" if head else tag.lower().partition(" ")[0]
            is_ours = not tag or tag in TAGS[language]
            code, end = _body(lines, index, opening["fence"], head, language if is_ours else None)
            yield Block(tag, code, range(index, end + 1))
            index = end
        index += 1


def _body(
    lines: list[str], start: int, fence: str, head: list[str], language: Language | None
) -> tuple[str, int]:
    """A block's code and its last line. A fence inside a heredoc or a string does not close it."""
    fences = [i for i in range(start + 1, len(lines)) if lines[i].lstrip().startswith(fence)]
    closers = [i for i in fences if not lines[i].strip().strip("`")]
    if not closers:
        raise InvalidAction(CUT_OFF)
    indented = lines[start].startswith((" ", "\t"))
    for end in closers:
        code = "\n".join(lines[start + 1 : end])
        code = "\n".join([*head, textwrap.dedent(code) if indented else code])
        command, _, rest = code.lstrip().partition("\n")
        if len(fences) == 1 or language is None:
            return code, end
        if command.startswith(":edit") and not command.rstrip().endswith(".py"):
            break  # Any text may follow, so nothing tells a fence in the file from the last one.
        if ENVIRONMENTS[language].is_complete(rest if COMMAND.match(command) else code):
            return code, end
    raise InvalidAction(UNCLEAR)


def outside_blocks(text: str, language: Language) -> str:
    """`text` with its blocks blanked, each character in place. One with no end runs to the last."""
    lines = text.split("\n")
    spans: list[range] = []
    try:
        for block in blocks_in(lines, language):
            spans.append(block.lines)
    except InvalidAction:
        after = range(spans[-1].stop if spans else 0, len(lines))
        spans.append(range(next(index for index in after if "```" in lines[index]), len(lines)))
    for span in spans:
        for index in span:
            lead_in = lines[index].partition("```")[0] if index == span.start else ""
            lines[index] = lead_in.ljust(len(lines[index]), "`")
    return "\n".join(lines)
