"""Gathers a solution from what a player has run in the interpreter.

It holds the imports, functions and classes, and the statements that set the global names which
those use, such as a compiled pattern. Experiments and calls are left out, as they may not work in
the clean sandbox where the tests run.
"""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from codeturn.tasks.syntax.python import parse

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_MUTATORS = {"add", "append", "extend", "insert", "register", "setdefault", "sort", "update"}


class _Statement(NamedTuple):
    source: str
    always_kept: bool
    replaces: frozenset[str]
    """Names that it gives a whole new value."""
    changes: frozenset[str]
    """Names that it may set or alter, those included."""
    uses_now: frozenset[str]
    uses_later: frozenset[str]
    """Global names in the bodies of its functions."""


class Definitions:
    def __init__(self) -> None:
        self._statements: list[_Statement] = []
        self.source = ""

    def add(self, code: str, lines_run: int) -> None:
        """Take in the statements of `code` that ran to their end."""
        code = re.sub(r"\r\n?", "\n", code)
        tree = parse(code)
        for node in tree.body if tree else []:
            if (node.end_lineno or 0) <= lines_run and not _is_main_block(node):
                self._statements.append(_describe(node, code))
        self.source = _joined([statement.source for statement in self._needed()])

    def _needed(self) -> list[_Statement]:
        # A function looks its globals up when it is called, so it needs their final values.
        # Keeping a statement can bring in more functions, hence the loop.
        at_the_end: set[str] = set()
        while True:
            kept = self._slice(at_the_end)
            used = {name for statement in kept for name in statement.uses_later}
            if used <= at_the_end:
                return kept
            at_the_end |= used

    def _slice(self, at_the_end: set[str]) -> list[_Statement]:
        kept: list[_Statement] = []
        wanted, replaced = set(at_the_end), set[str]()
        for statement in reversed(self._statements):
            current = not statement.replaces or statement.replaces - replaced
            if (statement.always_kept and current) or statement.changes & wanted:
                kept.append(statement)
                wanted = (wanted - statement.replaces) | statement.uses_now
                replaced |= statement.replaces
        return kept[::-1]


def _describe(node: ast.stmt, code: str) -> _Statement:
    top = list(_top_level(node))
    stored = {n.id for n in top if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    loaded = {n.id for n in top if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    declared = {name for n in top for name in _declared(n)}
    altered = {name for n in top if (name := _altered(n))}
    if isinstance(node, (*_DEFINITIONS, *_IMPORTS)):
        replaces = changes = set(_declared(node))
    else:
        replaces = stored if isinstance(node, ast.Assign | ast.AnnAssign) else set()
        changes = stored | declared | altered
    source = _source(node, code)
    is_lambda = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
    is_guarded = isinstance(node, ast.Try | ast.If) and bool(declared)
    return _Statement(
        source=source,
        always_kept=isinstance(node, (*_DEFINITIONS, *_IMPORTS)) or is_lambda or is_guarded,
        # `import a.b` and `import a.c` both bind `a`, and both are needed.
        replaces=frozenset({source} if isinstance(node, _IMPORTS) else replaces),
        changes=frozenset(() if isinstance(node, _IMPORTS) else changes),
        uses_now=frozenset(
            loaded | altered | (stored if isinstance(node, ast.AugAssign) else set())
        ),
        uses_later=frozenset(_globals_in_bodies(source)),
    )


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run at once, and not when a function is called."""
    yield node
    deferred = node.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else []
    for child in ast.iter_child_nodes(node):
        if child not in deferred:
            yield from _top_level(child)


def _declared(node: ast.AST) -> list[str]:
    if isinstance(node, _IMPORTS):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    return [node.name] if isinstance(node, _DEFINITIONS) else []


def _altered(node: ast.AST) -> str | None:
    """The `x` of `x[k] = v`, `x.a = v` or `x.append(v)`."""
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _MUTATORS:
        node = node.func
    elif not isinstance(node, ast.Attribute | ast.Subscript) or isinstance(node.ctx, ast.Load):
        return None
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _globals_in_bodies(source: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            scopes = symtable.symtable(source, "solution", "exec").get_children()
    except SyntaxError:
        return
    while scopes:
        scope = scopes.pop()
        yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
        scopes += scope.get_children()


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)


def _source(node: ast.stmt, code: str) -> str:
    decorators = [ast.get_source_segment(code, d) for d in getattr(node, "decorator_list", [])]
    return "".join(f"@{text}\n" for text in decorators) + str(ast.get_source_segment(code, node))


def _joined(sources: list[str]) -> str:
    text, after_block = "", False
    for source in sorted(sources, key=lambda source: not source.startswith("from __future__")):
        is_block = "\n" in source or source.startswith(("def ", "class "))
        text += ("\n\n" if text and (is_block or after_block) else "") + source + "\n"
        after_block = is_block
    return text
