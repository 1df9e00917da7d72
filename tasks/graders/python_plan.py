"""Finds a task's tests in their source, so that a solution cannot change which there are."""

import ast

from codeturn.errors import CannotGrade
from codeturn.sandbox.records import TestPlan
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer
from codeturn.tasks.syntax import functions
from codeturn.tasks.syntax.python import parse

# What each benchmark's own runner calls the module. Lite Pro runs it as a script.
_MODULES: dict[str | None, str] = {"bigcodebench": "__test__", "lite-pro": "__main__"}
_SET_UP = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)


def plan(task: Task, answer: Answer) -> TestPlan:
    tree = parse(task.tests)
    if not (tree and tree.body):
        raise CannotGrade(f"{task.name} cannot be graded: it has no tests that parse.")
    tests = task.tests
    statements: list[str | None] = []
    names = _cases(tree)
    if task.benchmark == "bigcodebench":  # Its runner takes this class alone, in this order.
        names = sorted(name for name in names if name.startswith("TestCases."))
    if not names:
        # A benchmark's runner calls nothing that its tests do not.
        defined = [] if task.benchmark else functions.headings(tests)
        calls = [name for name in defined if _never_called(name, tree)]
        tests += "".join(f"\n{name}()" for name in calls)
        statements = [*_statement_names(tree, needs_one=not calls), *calls]
        names = list(filter(None, statements))
    first, *second = task.functions or ("",)
    return TestPlan(
        task.prelude + answer.solution,
        tests,
        tuple(names),
        tuple(statements),
        _MODULES.get(task.benchmark, "solution"),
        alias=(first, _submitted(first, answer)) if task.environment == "function" else None,
        watch=(first, second[0]) if second else None,
    )


def _submitted(expected: str, answer: Answer) -> str:
    defined = functions.candidates(answer.solution)
    return answer.text or (expected if expected in defined or not defined else defined[0])


def _cases(tree: ast.Module) -> list[str]:
    methods: dict[str, list[str]] = {}
    cases: list[str] = []
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            bases = [ast.unparse(base) for base in node.bases]
            own = [
                member.name
                for member in node.body
                if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef)
                and member.name.startswith("test")
            ]
            methods[node.name] = [name for base in bases for name in methods.get(base, [])] + own
            if any(base.endswith("TestCase") or base in cases for base in bases):
                cases.append(node.name)
    return list(dict.fromkeys(f"{case}.{method}" for case in cases for method in methods[case]))


def _never_called(name: str, tree: ast.Module) -> bool:
    """A test function in pytest's manner."""
    used = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    return name.startswith("test_") and name not in used


def _statement_names(tree: ast.Module, needs_one: bool) -> list[str | None]:
    """A script's tests are its statements, less imports, definitions and assignments."""
    tested = [not isinstance(node, _SET_UP) for node in tree.body]
    tested[-1] |= needs_one and not any(tested)
    return [f"test {sum(tested[: i + 1])}" if is_test else None for i, is_test in enumerate(tested)]
