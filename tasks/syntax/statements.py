"""What a top-level Python statement does to global names, as far as its source tells."""

import ast
import builtins
import functools
import re
import symtable
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from codeturn.tasks.syntax.python import compiling, parse

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_MUTATORS = {"add", "append", "extend", "insert", "register", "setdefault", "sort", "update"}

_SETTING = re.compile(r"(sys\.)?(setrecursionlimit|set_int_max_str_digits) *\(")

Role = Literal["active", "passive", "other"]
"""A definition or import is active if it may matter though nothing names it, as a decorated
function may; and passive if it only offers a name."""


class Statement(NamedTuple):
    source: str
    role: Role
    replaces: frozenset[str]
    """Names that it gives a whole new value."""
    changes: frozenset[str]
    """Names that it may set or alter, those included."""
    uses_now: frozenset[str]
    uses_later: frozenset[str]
    """Global names in the bodies of its functions."""
    changes_later: frozenset[str]
    """For a function: the global names that a call may set or alter."""
    alters_arguments: bool
    call: tuple[str, frozenset[str]] | None
    """If it is only a call: the function, and the names passed to it."""


def describe(node: ast.stmt, code: str) -> Statement:
    source = _source(node, code)
    top = list(_top_level(node))
    stored = {n.id for n in top if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    loaded = {n.id for n in top if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    declared = {name for n in top for name in _declared(n)}
    altered = {name for n in top if (name := _altered(n))}
    if isinstance(node, _IMPORTS):
        # `import a.b` and `import a.c` both bind `a`, and both are needed.
        replaces, changes = {source}, declared
    elif isinstance(node, _DEFINITIONS):
        replaces = changes = {node.name}
    else:
        replaces = stored if isinstance(node, ast.Assign | ast.AnnAssign) else set()
        changes = stored | declared | altered
    in_bodies = [symbol for symbol in _symbols(_scopes(source)[1:]) if symbol.is_global()]
    parameters = {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
    altered_later = {name for n in ast.walk(node) if (name := _altered(n))}
    return Statement(
        source=source,
        role=_role(node, source, declared),
        replaces=frozenset(replaces),
        changes=frozenset(changes),
        uses_now=frozenset(
            loaded | altered | (stored if isinstance(node, ast.AugAssign | ast.Delete) else set())
        ),
        uses_later=frozenset(symbol.get_name() for symbol in in_bodies),
        changes_later=frozenset(
            symbol.get_name()
            for symbol in in_bodies
            if symbol.is_assigned() or symbol.get_name() in altered_later
        ),
        alters_arguments=bool(parameters & altered_later),
        call=_call(node),
    )


def free_names(code: str) -> set[str]:
    """The names that a module needs from elsewhere."""
    scopes = _scopes(code)
    own = _symbols(scopes[:1])
    used = {symbol.get_name() for symbol in _symbols(scopes) if symbol.is_global()}
    bound = {symbol.get_name() for symbol in own if symbol.is_assigned() or symbol.is_imported()}
    return used - bound - vars(builtins).keys()


def _role(node: ast.stmt, source: str, declared: set[str]) -> Role:
    if isinstance(node, _IMPORTS):
        # Any other module may be a file that only the player's sandbox has.
        modules = [getattr(node, "module", None) or alias.name for alias in node.names]
        standard = all(name.partition(".")[0] in sys.stdlib_module_names for name in modules)
        return "passive" if standard or "*" in declared else "other"
    if isinstance(node, _FUNCTIONS):
        return "active" if node.decorator_list else "passive"
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        return "passive"
    if isinstance(node, ast.Expr) and _SETTING.match(source):
        return "active"
    return "active" if declared and isinstance(node, ast.ClassDef | ast.Try | ast.If) else "other"


def _call(node: ast.stmt) -> tuple[str, frozenset[str]] | None:
    match node:
        case ast.Expr(ast.Call(ast.Name(function), arguments, keywords)):
            passed = [*arguments, *(keyword.value for keyword in keywords)]
            return function, frozenset(n.id for n in passed if isinstance(n, ast.Name))
    return None


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run at once, and not when a function is called."""
    waiting = [node]  # No recursion: a long sum or `elif` chain is a very deep tree.
    while waiting:
        yield (node := waiting.pop())
        deferred: list[ast.AST] = [*node.body] if isinstance(node, _FUNCTIONS) else []
        deferred += [node.body] if isinstance(node, ast.Lambda) else []
        waiting += [child for child in ast.iter_child_nodes(node) if child not in deferred]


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


def _scopes(source: str) -> list[symtable.SymbolTable]:
    """The module's scope, then all those within it."""
    try:
        with compiling():
            scopes = [symtable.symtable(source, "solution", "exec")]
    except (SyntaxError, ValueError, RecursionError):
        return []
    for scope in scopes:
        scopes += scope.get_children()
    return scopes


def _symbols(scopes: list[symtable.SymbolTable]) -> list[symtable.Symbol]:
    return [symbol for scope in scopes for symbol in scope.get_symbols()]


def _source(node: ast.stmt, code: str) -> str:
    decorators = (_segment(each, code) for each in getattr(node, "decorator_list", []))
    # A decorator of several lines may have lost the brackets that held it together.
    whole = (text if parse(f"@{text}\ndef f(): 0") else f"({text})" for text in decorators)
    return "".join(f"@{text}\n" for text in whole) + _segment(node, code)


def _segment(node: ast.stmt | ast.expr, code: str) -> str:
    """As ast.get_source_segment, which splits all of the code again for each node."""
    lines = _lines(code)[node.lineno - 1 : node.end_lineno]
    lines[-1] = lines[-1][: node.end_col_offset]
    return b"".join(lines)[node.col_offset :].decode()


@functools.lru_cache(maxsize=1)
def _lines(code: str) -> list[bytes]:
    return code.encode().splitlines(keepends=True)
