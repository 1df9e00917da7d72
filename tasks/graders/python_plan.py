"""Finds a task's tests in their source, so that a solution cannot change which there are."""

import ast
import re

from codeturn.errors import CannotGrade
from codeturn.sandbox.records import TestPlan
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer
from codeturn.tasks.syntax import functions
from codeturn.tasks.syntax.python import is_main_block, parse

# What each benchmark's own runner calls the module. Lite Pro runs it as a script.
_MODULES: dict[str | None, str] = {"bigcodebench": "__test__", "lite-pro": "__main__"}
_FUNCTION = (ast.FunctionDef, ast.AsyncFunctionDef)
_SET_UP = (*_FUNCTION, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)
_RUNNER = re.compile(r"(?:sys\.exit\(|raise SystemExit\()?(?:unittest|pytest)\.main\(")


def plan(task: Task, answer: Answer, watch_network: bool = False) -> TestPlan:
    tree = parse(task.tests)
    if not (tree and tree.body):
        raise CannotGrade(f"{task.name} cannot be graded: it has no tests that parse.")
    # A benchmark's tests run as its own runner has them. Of a user's, none may be passed over.
    tests = task.tests if task.benchmark else _without_runners(task.tests, tree)
    tree = tree if tests == task.tests else parse(tests) or tree
    cases, calls = _cases(tree), {} if task.benchmark else _uncalled_tests(tree)
    is_bigcodebench = task.benchmark == "bigcodebench"
    if is_bigcodebench:  # Its runner takes this class alone, in this order.
        cases = sorted(name for name in cases if name.startswith("TestCases."))
    statements: list[str | None] = []
    if calls or not cases:
        statements = [*_statement_names(tree, needs_one=not calls), *calls]
    first, *second = task.functions or ("",)
    return TestPlan(
        task.prelude + answer.solution,
        "\n".join([tests, *calls.values()]),
        tuple(cases),
        tuple(statements),
        _MODULES.get(task.benchmark, "solution"),
        alias=(first, _submitted(first, answer)) if task.environment == "function" else None,
        watch=(first, second[0]) if second else None,
        unprivileged=is_bigcodebench,
        watch_network=watch_network,
    )


def _without_runners(tests: str, tree: ast.Module) -> str:
    """With the body of `if __name__ == "__main__":` in its place, and no `unittest.main()`."""
    opened = [inner for node in tree.body for inner in _opened(node)]
    kept = [node for node in opened if not _RUNNER.match(ast.unparse(node))]
    return tests if kept == tree.body else ast.unparse(ast.Module(kept, [])) or "pass"


def _opened(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.If) and is_main_block(node) else [node]


def _submitted(expected: str, answer: Answer) -> str:
    defined = functions.candidates(answer.solution)
    return answer.text or (expected if expected in defined or not defined else defined[0])


def _cases(tree: ast.Module) -> list[str]:
    methods: dict[str, list[str]] = {}
    cases: list[str] = []
    imported = (name for n in tree.body if isinstance(n, ast.ImportFrom) for name in n.names)
    aliases = {name.asname for name in imported if name.name.endswith("TestCase")}
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            bases = [ast.unparse(base) for base in node.bases]
            own = [
                member.name
                for member in node.body
                if isinstance(member, _FUNCTION) and member.name.startswith("test")
            ]
            methods[node.name] = [name for base in bases for name in methods.get(base, [])] + own
            if any(base.endswith("TestCase") or base in {*aliases, *cases} for base in bases):
                cases.append(node.name)
    return list(dict.fromkeys(f"{case}.{method}" for case in cases for method in methods[case]))


def _uncalled_tests(tree: ast.Module) -> dict[str, str]:
    """Tests in pytest's manner that nothing calls, each with a line that does."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    cases = {name.partition(".")[0] for name in _cases(tree)}
    calls = {}
    for node in tree.body:
        members, owner = [node], ""
        if isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
            members, owner = [] if node.name in used | cases else node.body, f"{node.name}()."
        for test in members:
            if (
                isinstance(test, _FUNCTION)
                and test.name.startswith("test")
                and (owner or test.name not in used)
            ):
                call = f"{owner}{test.name}()"
                awaited = isinstance(test, ast.AsyncFunctionDef)
                calls[call.replace("()", "")] = (
                    f"__import__('asyncio').run({call})" if awaited else call
                )
    return calls


def _statement_names(tree: ast.Module, needs_one: bool) -> list[str | None]:
    """A script's tests are its statements, less imports, definitions and assignments."""
    tested = [not isinstance(node, _SET_UP) for node in tree.body]
    tested[-1] |= needs_one and not any(tested)
    return [f"test {sum(tested[: i + 1])}" if is_test else None for i, is_test in enumerate(tested)]
