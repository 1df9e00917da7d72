"""Finds the action in a model's reply. When in doubt it finds none: half a command never runs."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from codeturn.sessions.actions import COMMANDS, InvalidAction
from codeturn.sessions.players.consoles import without_prompts
from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.model import Language
from codeturn.tasks.syntax import python

_THINKING = re.compile(r"\A\s*<(think(?:ing)?)>.*?(?:</\1>|\Z)", re.DOTALL)
_OPENING = re.compile(r"(?:(?P<before>[^`]*[^`\s])\s*|\s*)(?P<fence>`{3,})\s*(?P<tag>[^`]*?)\s*")
_ONE_LINE = re.compile(r"[^`]*```(?:(?:bash|sh|sql|python) +)?(?P<code>[^`].*?)```[^`]*")
_COMMAND = re.compile(rf"(?:{'|'.join(COMMANDS)})\b")
_BARE_COMMAND = re.compile(r"[`*]*:?(submit|check|give[- ]?up)[`*.;]*", re.IGNORECASE)
_NAMING = re.compile(r"`?(:(?:check|submit) [^\s`]+)`?")
_CLOSING = re.compile(r"(?:\n\s*:(?:check|submit)(?: \S+)?[ \t]*)+\s*\Z")
_TILDES = re.compile(r"^~~~(?=\w*[ \t]*$)", re.MULTILINE)
_TAGS = {
    "bash": {"bash", "sh", "shell", "zsh", "console"},
    "sql": {"sql", "sqlite", "sqlite3", "mysql"},
    "python": {"python", "python3", "py", "pycon"},
}
DEFINITION = re.compile(r"^(?:def|async def|class) ", re.MULTILINE)
_IMPORTS = re.compile(r"\s*(?:(?:import|from) [^\n]*(?:\n\s*|\Z))+")
_SENTENCE = re.compile(r"^[ \t*>-]*(?:\d+\. |[A-Z][\w']*[,:!.]?(?: |$))", re.MULTILINE)
# Markdown, a tool call, a tag, or a copy of one of our own [remarks].
_NOT_SHELL = re.compile(r'`|\{"|<|\[\w')
_SQL_START = re.compile(
    r"\s*(?:select|with\s+(?:recursive\s+)?\w+\s*(?:as\b|\()|insert\s|update\s|delete\s+from|create\s"
    r"|drop\s|alter\s|show\s|describe\s|desc\s|pragma\s|explain\s|begin\b|commit\b|rollback\b|--)",
    re.IGNORECASE,
)

NO_ACTION = "Your reply held no action, so nothing ran. Put one action in a fenced code block."
CUT_OFF = "Your reply ended before its code did, so nothing ran. Send a shorter one."
UNCLEAR = (
    "It is unclear where your code block ends, so nothing ran. If it holds ``` itself, fence it"
    " with four backticks."
)


class Extracted(NamedTuple):
    action: str
    commentary: str
    """The reply without the action."""
    ignored: bool = False
    """The reply held further actions, which are not run."""


class _Block(NamedTuple):
    tag: str
    code: str
    lines: range


def without_thinking(reply: str) -> str:
    return _THINKING.sub("", reply)


def extract_action(reply: str, language: Language, cut_off: bool = False) -> Extracted:
    """Raises InvalidAction with a message for the model."""
    thinking = reply[: len(reply) - len(without_thinking(reply))]
    spoken = reply[len(thinking) :].replace("\r\n", "\n")
    lines = (spoken if "```" in spoken else _TILDES.sub("```", spoken)).split("\n")
    if block := _chosen(_blocks(lines, language), language):
        before, after = lines[: block.lines.start], lines[block.lines.stop :]
        lead_in = lines[block.lines.start].partition("```")[0]
        commentary = "\n".join([thinking, *before, lead_in, *after])
        more = any("```" in line or _COMMAND.match(line.strip("` ")) for line in after)
        code = _first_action(block.code, language)
        action, more = _as_action(without_prompts(code, language)), more or code != block.code
        return Extracted(action, _tidy(commentary), more)
    if cut_off:
        raise InvalidAction(CUT_OFF)
    text = "\n".join(lines).strip()
    if "```" not in text and (_COMMAND.match(text) or _is_code(text, language)):
        return Extracted(_as_action(text), thinking)
    commentary, _, last_line = text.rpartition("\n")
    if "```" not in text and _BARE_COMMAND.fullmatch(last_line.strip()):
        return Extracted(_as_action(last_line.strip()), (thinking + commentary).strip())
    if "```" not in text and (named := _NAMING.fullmatch(last_line.strip())):
        return Extracted(named[1], (thinking + commentary).strip())
    raise InvalidAction(NO_ACTION)


def extract_answer(reply: str, language: Language, cut_off: bool, last: bool) -> Extracted:
    """For a reply that is a whole answer: a program in several blocks, or the `last` of drafts."""
    spoken = without_thinking(reply)
    lines = spoken.replace("\r\n", "\n").split("\n")
    blocks: list[_Block] = []
    try:
        blocks.extend(_blocks(lines, language))
    except InvalidAction:  # What is lost may be a part of the answer, or only an example of use.
        rest = "\n".join(lines[blocks[-1].lines.stop :] if blocks else lines)
        if DEFINITION.search(rest) if language == "python" else last:
            raise
    ours = [b for b in blocks if not _COMMAND.match(b.code.lstrip())]
    ours = [b for b in ours if b.tag in _TAGS[language]] or [b for b in ours if not b.tag]
    chosen = _program(ours) if language == "python" else ours[-1:] * last
    if not chosen:
        return extract_action(reply, language, cut_off)
    code = (without_prompts(_first_action(block.code, language), language) for block in chosen)
    taken = {index for block in chosen for index in block.lines}
    said = "\n".join(line for index, line in enumerate(lines) if index not in taken)
    return Extracted(_as_action("\n\n\n".join(code)), _tidy(reply.removesuffix(spoken) + said))


def _program(blocks: list[_Block]) -> list[_Block]:
    """Those that define or only import, less sketches. If all are sketches, the last of them."""
    defining = [block for block in blocks if DEFINITION.search(block.code)]
    if not defining:
        return []
    sound = [block for block in defining if python.parse(block.code)] or defining[-1:]
    before = blocks[: blocks.index(sound[-1])]
    return [b for b in before if b in sound or _IMPORTS.fullmatch(b.code)] + sound[-1:]


def _tidy(commentary: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", commentary).strip()


def _chosen(blocks: Iterator[_Block], language: Language) -> _Block | None:
    """A block in another language is an illustration, and so is a bare one before one in ours."""
    bare = None
    try:
        for block in blocks:
            if _COMMAND.match(block.code.lstrip()):
                return bare or block
            if block.tag in _TAGS[language]:
                return block
            if not block.tag:
                bare = bare or block
    except InvalidAction:
        if bare is None:
            raise
    return bare


def _first_action(code: str, language: Language) -> str:
    """Code without a `:check` or `:submit` that follows it in the same block."""
    first = _CLOSING.sub("", code)
    if first.lstrip().startswith(":edit"):
        return code
    complete = ENVIRONMENTS[language].is_complete(first.removeprefix(":solution"))
    return first if complete and first.strip() else code


def _blocks(lines: list[str], language: Language) -> Iterator[_Block]:
    index = 0
    while index < len(lines):
        if one_line := _ONE_LINE.fullmatch(lines[index]):
            yield _Block("", one_line["code"].strip(), range(index, index + 1))
        elif opening := _OPENING.fullmatch(lines[index]):
            tag = opening["tag"]
            # Models sometimes write a command where the language belongs.
            head = [tag] if _COMMAND.match(tag) else []
            tag = "" if head else tag.lower().partition(" ")[0]
            is_ours = not tag or tag in _TAGS[language]
            code, end = _body(lines, index, opening["fence"], head, language if is_ours else None)
            yield _Block(tag, code, range(index, end + 1))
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
        if ENVIRONMENTS[language].is_complete(rest if _COMMAND.match(command) else code):
            return code, end
    raise InvalidAction(UNCLEAR)


def _as_action(code: str) -> str:
    if bare := _BARE_COMMAND.fullmatch(code.strip()):
        word = bare[1].lower()
        return ":give-up" if word.startswith("give") else f":{word}"
    return code + "\n" if code.lstrip().startswith((":edit", ":solution")) else code


def _is_code(text: str, language: Language) -> bool:
    """Unfenced text runs only if it cannot be taken for prose."""
    if not text or not ENVIRONMENTS[language].is_complete(text):
        return False
    if language == "sql":
        return bool(_SQL_START.match(text))
    if language == "python":
        return python.parse(text) is not None
    return not _SENTENCE.search(text) and not _NOT_SHELL.match(text)
