"""Reads a reply that is a whole answer: a program in several blocks, or the last of some drafts."""

import re

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.players.blocks import COMMAND, TAGS, Block, blocks_in
from codeturn.sessions.players.consoles import without_prompts
from codeturn.sessions.players.replies import (
    Extracted,
    as_action,
    extract_action,
    first_action,
    tidy,
    without_thinking,
)
from codeturn.tasks.model import Language
from codeturn.tasks.syntax import python

_DEFINITION = re.compile(r"^(?:def|async def|class) (?!test_|Test)", re.MULTILINE)
_IMPORTS = re.compile(r"\s*(?:(?:import|from) [^\n]*(?:\n\s*|\Z))+")


def extract_answer(reply: str, language: Language, cut_off: bool, last: bool) -> Extracted:
    """`last` is for a model that was asked to reason first. Raises InvalidAction."""
    spoken = without_thinking(reply)
    lines = spoken.replace("\r\n", "\n").split("\n")
    blocks: list[Block] = []
    try:
        blocks.extend(blocks_in(lines, language, cut_off))
    except InvalidAction:  # What is lost may be a part of the answer, or only an example of use.
        rest = "\n".join(lines[blocks[-1].lines.stop :] if blocks else lines)
        if _DEFINITION.search(rest) if language == "python" else last:
            raise
    code = [block for block in blocks if not COMMAND.match(block.code.lstrip())]
    ours = [b for b in code if b.tag in TAGS[language]] or [b for b in code if not b.tag]
    chosen = _program(ours) if language == "python" else ours[-1:] * last
    if not chosen:
        return extract_action(reply, language, cut_off)
    parts = (without_prompts(first_action(block.code, language), language) for block in chosen)
    taken = {index for block in chosen for index in block.lines}
    said = "\n".join(line for index, line in enumerate(lines) if index not in taken)
    return Extracted(as_action("\n\n\n".join(parts)), tidy(reply.removesuffix(spoken) + said))


def _program(blocks: list[Block]) -> list[Block]:
    """Those that define or only import, less sketches. If all are sketches, the last of them."""
    defining = [block for block in blocks if _DEFINITION.search(block.code)]
    if not defining:
        return []
    sound = [block for block in defining if python.parse(block.code)] or defining[-1:]
    before = blocks[: blocks.index(sound[-1])]
    return [b for b in before if b in sound or _IMPORTS.fullmatch(b.code)] + sound[-1:]
