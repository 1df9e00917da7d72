"""Styled lines, and the ways that plain text, prose and code become them."""

import functools
import re
from typing import Literal, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype
from rich.text import Text

from codeturn.sessions.display import visible
from codeturn.tasks.syntax.sql import KEYWORDS

_ROLES = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Builtin, "function"),
    (Name.Function, "function"),
    (Name.Class, "function"),
    (Name.Variable, "number"),
)
_FENCED = re.compile(r"^```\w*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_MAX_HIGHLIGHTED = 10_000
_MAX_SHOWN = 100_000

Wrap = Literal["words", "anywhere", "never", "rule"]


class Line(NamedTuple):
    text: Text
    wrap: Wrap = "anywhere"
    margin: Text | None = None
    """Drawn before the line. For a rule, drawn at its right end."""


Block = tuple[Line, ...]


class Columns(NamedTuple):
    """Two blocks side by side."""

    left: Block
    right: Block
    between: Text


BLANK = Line(Text())


def safe(text: str, style: str = "") -> Text:
    """One line of someone else's text."""
    return Text(visible(text).replace("\n", "␊").expandtabs(), style)


def _split(text: str) -> list[str]:
    return visible(text).removesuffix("\n").expandtabs().split("\n")


def plain(text: str, style: str = "", indent: int = 0, wrap: Wrap = "anywhere") -> list[Line]:
    margin = Text(" " * indent)
    return [Line(Text(line, style), wrap, margin) for line in _split(text)] if text else []


def prose(text: str, style: str = "", margin: Text | None = None) -> list[Line]:
    """Wrapped at spaces, with `names` picked out."""
    lines = []
    for line in _split(text.strip("\n")[:_MAX_SHOWN]) if text.strip() else []:
        styled = Text(style=style)
        for index, part in enumerate(re.split(r"(?<!`)`([^`]+)`(?!`)", line)):
            styled.append(part, "accent" if index % 2 else None)
        lines.append(Line(styled, "words", margin))
    return lines


def prose_with_code(text: str, language: str) -> list[Line]:
    """Prose, with each fenced block in it shown as code."""
    found: list[Line] = []
    for index, part in enumerate(_FENCED.split(text)):
        shown = (
            [line._replace(wrap="words") for line in code(part, language)]
            if index % 2
            else prose(part)
        )
        found += [BLANK, *shown] if found and shown else shown
    return found


def code(source: str, language: str, prompt: str = "") -> list[Line]:
    shown = _split(source[:_MAX_SHOWN])
    texts = [Text() for _ in shown]
    row = 0
    for token, value in _lexer(language).get_tokens("\n".join(shown)[:_MAX_HIGHLIGHTED]):
        role = next((role for kind, role in _ROLES if is_token_subtype(token, kind)), None)
        if language == "sql" and role == "keyword" and value.upper() not in KEYWORDS:
            role = None  # The lexer takes common names, such as `state` and `c`, for keywords.
        for index, part in enumerate(value.split("\n")):
            row += index > 0
            if part and row < len(texts):
                texts[row].append(part, role)
    first, rest = Text(prompt, "strong.primary"), Text(" " * len(prompt))
    return [
        # Whatever the lexer did not reach, or did not give back as it was, is shown unstyled.
        Line(text if text.plain == line else Text(line), margin=rest if number else first)
        for number, (text, line) in enumerate(zip(texts, shown, strict=True))
    ]


def diff(text: str, indent: int = 0) -> list[Line]:
    roles = {"+": "success", "-": "error"}
    margin = Text(" " * indent)
    lines = _split(text) if text else []
    return [Line(Text(line, roles.get(line[:1], "muted")), margin=margin) for line in lines]


@functools.cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)
