"""Tells whether Bash would ask for more. It runs nothing, and errs towards "complete"."""

import re

_TOKEN = re.compile(
    r"""
      (?P<comment>(?<![^\s;|&(])\#[^\n]*)
    | (?P<arithmetic>\$?\(\([^\n]*?\)\))
    | <<<
    | <<(?P<dash>-?)[ \t]*(?P<delimiter>(?:'[^'\n]*'|"[^"\n]*"|[^\s;|&<>()'"])+)
    | (?P<word>(?:\\.|\$'(?:\\.|[^'\\])*'|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;|&<>()'"\\])+)
    | (?P<separator>\n|&&|\|\||[;|&()])
    | (?P<unclosed>['"\\])
    """,
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"if": "fi", "case": "esac", "{": "}"} | dict.fromkeys(("for", "while", "until"), "done")
_BEFORE_A_COMMAND = {"if", "then", "elif", "else", "while", "until", "do", "{", "!", "time"}
_COMMAND_NAME = re.compile(
    r"(?:^|[|;&(`\n]|\s-exec(?:dir)?\s|\b(?:do|then|which|xargs(?:\s+(?:-\S+|\d+|\{\}))*)\s)"
    r"\s*(?=([a-z][\w+-]*)(?:[\s;|)`]|$))"
)


def is_complete(code: str) -> bool:
    awaited: list[str] = []
    heredocs: list[str] = []
    at_command, continued, position = True, False, 0
    while token := _TOKEN.search(code, position):
        position, text = token.end(), token[0]
        if token["unclosed"]:
            return False
        if token["delimiter"]:
            end = re.escape(re.sub(r"""['"\\]""", "", token["delimiter"]))
            heredocs.append(rf"^\t*{end}$" if token["dash"] else f"^{end}$")
        elif token["word"]:
            if at_command and text in _CLOSERS:
                awaited.append(_CLOSERS[text])
            elif at_command and awaited[-1:] == [text]:
                awaited.pop()
            at_command, continued = at_command and text in _BEFORE_A_COMMAND, False
        elif token["separator"]:
            at_command = True
            continued = text in ("&&", "||", "|") or (continued and text == "\n")
            if text == "(":
                awaited.append(")")
            elif awaited[-1:] == [text]:
                awaited.pop()
            while text == "\n" and heredocs:
                last_line = re.compile(heredocs.pop(0), re.MULTILINE).search(code, position)
                if not last_line:
                    return False
                position = last_line.end()
    return not (awaited or heredocs or continued)


def programs(code: str) -> set[str]:
    """The words that stand where a command's name would. Quoted text can add a few more."""
    return set(_COMMAND_NAME.findall(code))
