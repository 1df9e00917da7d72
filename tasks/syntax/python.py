"""Reads Python without running it."""

import ast
import contextlib
import re
import threading
import warnings
from collections.abc import Iterator

_COMPILER = threading.RLock()
_GOES_ON = re.compile(
    r"never closed|unterminated triple-quoted|unexpected EOF|expected an indented|expected 'except'"
)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """One thread at a time: neither Python 3.11's parser nor its warning filters allow more."""
    with _COMPILER, warnings.catch_warnings(action="ignore"):  # It would print over the screen.
        yield


def _parse(code: str) -> ast.Module:
    with compiling():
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


def is_main_block(node: ast.stmt) -> bool:
    """Whether this is an `if __name__ == "__main__":`, however it is spelled."""
    test = ast.walk(node.test) if isinstance(node, ast.If) else ()
    return any(isinstance(part, ast.Name) and part.id == "__name__" for part in test)
