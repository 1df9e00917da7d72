"""Which functions a piece of Python defines."""

import ast
import re

from codeturn.tasks.syntax.python import parse

_HEADING = re.compile(r"^(?:async +)?def +(\w+)", re.MULTILINE)


def headings(code: str) -> list[str]:
    """The names of the top-level functions, even in code that is not complete."""
    return _HEADING.findall(code)


def candidates(code: str) -> list[str]:
    """Its functions, likeliest answer first: those that no other uses, newest first."""
    tree = parse(code)
    defined = {
        node.name: {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        for node in (tree.body if tree else [])
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    helpers = {used for name, uses in defined.items() for used in uses if used != name}
    return sorted(defined, key=lambda name: name not in helpers)[::-1]
