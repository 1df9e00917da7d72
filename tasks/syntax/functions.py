"""Which functions a piece of Python defines."""

import ast
import re

from codeturn.tasks.syntax.python import parse

_HEADING = re.compile(r"^(?:async +)?def +(\w+)", re.MULTILINE)


def headings(code: str) -> list[str]:
    """The names of the top-level functions, even in code that is not complete."""
    return _HEADING.findall(code)


def candidates(code: str) -> list[str]:
    """Its functions, likeliest answer first.

    An answer takes arguments, unlike a `main`. No other such function uses it, and it is new.
    """
    tree = parse(code)
    defined: dict[str, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda] = {}
    for node in tree.body if tree else []:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                defined[node.name] = node
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function):
                defined[name] = function
    taking = {
        name for name, function in defined.items() if any(ast.iter_child_nodes(function.args))
    }
    helpers = {
        node.id
        for name in taking
        for node in ast.walk(defined[name])
        if isinstance(node, ast.Name) and node.id != name
    }
    return sorted(defined, key=lambda name: (name in taking, name not in helpers))[::-1]
