"""Strict Python grading: every unit test ran, in a clean sandbox, and passed."""

import ast

from codeturn.errors import CannotGrade
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Score, strict
from codeturn.tasks.syntax.python import parse
from codeturn.tasks.world import Worlds

VERSION = 1


def grade(task: Task, worlds: Worlds, solution: str) -> Score:
    names = _test_names(task.tests)
    if not names:
        raise CannotGrade(f"{task.name} cannot be graded: it has no unittest cases that parse.")
    with worlds.fresh() as sandbox:
        return strict(VERSION, sandbox.unit_tests(solution, task.tests, names, task.test_timeout))


def require_sound(task: Task, worlds: Worlds) -> None:
    """A failure is the player's only if the reference passes the same tests here."""
    for result in grade(task, worlds, task.reference).results:
        if result.status != "pass":
            # Other messages could quote the reference, and the player reads this one.
            names_the_lack = result.error in (None, "ModuleNotFoundError", "ImportError")
            cause = result.message.strip().rpartition("\n")[2] if names_the_lack else result.error
            raise CannotGrade(
                f"{task.name} cannot be graded here. Its reference fails {result.name}: {cause}"
            )


def _test_names(tests: str) -> list[str]:
    """Read from the source, so that a solution cannot change which tests there are."""
    tree = parse(tests)
    methods: dict[str, list[str]] = {}
    cases: list[str] = []
    for node in tree.body if tree else []:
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
