"""Gathers a solution from what a player has run in the interpreter.

It holds the imports, functions and classes, and the statements that set the global names which the
answer needs, such as a compiled pattern. Experiments are left out, as they may not work in the
clean sandbox where the tests run.
"""

import re
from collections.abc import Iterable, Iterator

from codeturn.tasks.syntax.python import is_main_block, parse
from codeturn.tasks.syntax.statements import Statement, describe


class Definitions:
    def __init__(self, asked_for: Iterable[str], any_function: bool = False) -> None:
        """`asked_for` holds the names that the tests take from the solution.

        With `any_function` the player chooses the name, so each function may be the answer.
        """
        self._any_function = any_function
        self._asked_for = frozenset(asked_for)
        self._statements: list[Statement] = []
        self._functions: dict[str, Statement] = {}
        self.source = ""

    def add(self, code: str, lines_run: int) -> None:
        """Take in the statements of `code` that ran to their end."""
        code = re.sub(r"\r\n?", "\n", code)
        tree = parse(code)
        for node in tree.body if tree else []:
            if (node.end_lineno or 0) <= lines_run and not is_main_block(node):
                statement = describe(node, code)
                self._statements.append(statement)
                if statement.role != "other":
                    self._functions |= dict.fromkeys(statement.replaces, statement)
        if self._any_function:
            self._asked_for |= self._functions.keys()
        self.source = _joined(list(_sources(self._needed())))

    def _needed(self) -> list[Statement]:
        # A function looks its globals up when it is called, so it needs their final values.
        # Keeping a statement can bring in more functions, hence the loop.
        at_the_end = set(self._asked_for)
        while True:
            kept, used = self._slice(at_the_end)
            if used <= at_the_end:
                return kept
            at_the_end |= used

    def _slice(self, at_the_end: set[str]) -> tuple[list[Statement], set[str]]:
        """The statements to keep, and the global names in the functions that may be called."""
        kept: list[Statement] = []
        wanted, replaced, used = set(at_the_end), set[str](), set[str]()
        answer = self._reached_from(self._asked_for)
        for statement in reversed(self._statements):
            needed = bool(self._changes(statement, answer) & wanted)
            current = not statement.replaces or statement.replaces - replaced
            if needed or (current and statement.role != "other"):
                kept.append(statement)
                wanted = (wanted - statement.replaces) | self._reached_from(statement.uses_now)
                replaced |= statement.replaces
                if needed or statement.role == "active":
                    used |= statement.uses_later
        return kept[::-1], used

    def _changes(self, statement: Statement, answer: set[str]) -> frozenset[str]:
        """A call such as `fill(TABLE)` is set-up. A call of the answer itself is an experiment."""
        name, passed = statement.call or ("", frozenset())
        if name in answer or name not in self._functions:
            return statement.changes
        function = self._functions[name]
        return function.changes_later | (passed if function.alters_arguments else frozenset())

    def _reached_from(self, names: Iterable[str]) -> set[str]:
        reached, waiting = set[str](), set(names)
        while waiting:
            reached.add(name := waiting.pop())
            if name in self._functions:
                waiting |= self._functions[name].uses_later - reached
        return reached


def _sources(statements: list[Statement]) -> Iterator[str]:
    """Players repeat their imports. A repeat is left out unless the name has changed since."""
    set_by: dict[str, str] = {}
    for statement in statements:
        is_import = statement.source.startswith(("import ", "from "))
        if not is_import or any(set_by.get(name) != statement.source for name in statement.changes):
            yield statement.source
        set_by |= dict.fromkeys(statement.changes, statement.source)


def _joined(sources: list[str]) -> str:
    text, after_block = "", False
    for source in sorted(sources, key=lambda source: not source.startswith("from __future__")):
        is_block = "\n" in source or source.startswith(("def ", "class "))
        text += ("\n\n" if text and (is_block or after_block) else "") + source + "\n"
        after_block = is_block
    return text
