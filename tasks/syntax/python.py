"""Reads Python without running it."""

import ast
import re
import warnings

_GOES_ON = re.compile(
    r"never closed|unterminated triple-quoted|unexpected EOF|expected an indented|expected 'except'"
)


def _parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # A warning would be printed over the screen.
        return ast.parse(code)


def parse(code: str) -> ast.Module | None:
    try:
        return _parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def syntax_problem(code: str) -> str | None:
    try:
        _parse(code)
    except SyntaxError as error:
        return f"{error.msg}, in its line {error.lineno}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def is_complete(code: str) -> bool:
    try:
        _parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        ends_in_decorator = code.rstrip().rpartition("\n")[2].lstrip().startswith("@")
        return not (_GOES_ON.search(str(error)) or ends_in_decorator)
    return True
