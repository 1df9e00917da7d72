"""SQL tasks: a SQLite or MySQL database, graded on the last result or on the tables."""

import functools
from typing import NamedTuple

from msgspec.structs import replace

from codeturn.errors import CannotGrade
from codeturn.sandbox.records import Execution, Table
from codeturn.tasks import tables
from codeturn.tasks.environments.base import Allowance, Environment
from codeturn.tasks.graders import sql as grader
from codeturn.tasks.graders import sql_paper
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Outcome, Score
from codeturn.tasks.syntax.sql import KEYWORDS, is_complete
from codeturn.tasks.worlds.base import SETUP_TIMEOUT, Conditions
from codeturn.tasks.worlds.mysql import MySqlWorlds


class _Reference(NamedTuple):
    """One run serves both scores. The paper's has a value even if the strict one cannot be had."""

    execution: Execution
    expected: grader.ExpectedResult | grader.ExpectedTables | CannotGrade


class SqlEnvironment(Environment):
    graded = (
        "The result of your last query is graded, or the tables if the task asks you to change"
        " them. The database is SQLite; SHOW TABLES and DESCRIBE work."
    )
    restart_note = (
        "The connection was opened again. Temporary tables and uncommitted work are gone."
    )
    has_files = False
    is_complete = staticmethod(is_complete)

    def __init__(self, task: Task, conditions: Conditions) -> None:
        super().__init__(task, conditions)
        self._uncut: dict[int | None, Table] = {}

    def run(self, code: str, allowance: Allowance) -> Outcome:
        execution = self.sandbox.sql(code, allowance.timeout, allowance.max_output)
        if execution.table:
            shown = replace(tables.cut(execution.table, allowance.max_output), texts=())
            # The log keeps what the player saw. Grading needs every row.
            self._uncut[allowance.turn] = execution.table
            output = execution.output + tables.as_text(shown)
            execution = replace(execution, table=shown, output=output)
        return self._explained(execution, allowance)

    def strict(self, answer: Answer) -> Score:
        expected = self._expected
        if isinstance(expected, grader.ExpectedTables):
            return grader.grade_tables(expected, self.sandbox.dump())
        return grader.grade_result(expected, self._uncut.get(answer.turn))

    def paper(self, answer: Answer) -> tuple[Score, ...]:
        if not self.task.benchmark:
            return ()
        reference = self._reference.execution
        if reference.tables:  # InterCode's rule sees only results, and this task has none.
            return (Score("paper", sql_paper.VERSION, self.strict(answer).value),)
        return sql_paper.grade(self._uncut.get(answer.turn), reference.table)

    def as_published(self, turn: int) -> str | None:
        table = self._uncut.get(turn)
        return f"[{', '.join(sql_paper.texts(table))}]" if table else None

    def reference_is_empty(self) -> bool:
        return isinstance(self._expected, grader.ExpectedResult) and not self._expected.rows

    def completions(self, prefix: str) -> list[str]:
        schema = self.sandbox.schema()
        qualifier, dot, start = prefix.rpartition(".")
        named = [columns for table, columns in schema.items() if table.lower() == qualifier.lower()]
        # A qualifier that is no table's name may be an alias, so any column can follow it.
        columns = sorted({column for columns in named or schema.values() for column in columns})
        words = columns if dot else [*schema, *columns, *(KEYWORDS if start else [])]
        matches = (word for word in words if word.lower().startswith(start.lower()))
        return [qualifier + dot + word for word in dict.fromkeys(matches)]

    @property
    def _expected(self) -> grader.ExpectedResult | grader.ExpectedTables:
        if isinstance(expected := self._reference.expected, CannotGrade):
            raise expected
        return expected

    @functools.cached_property
    def _reference(self) -> _Reference:
        with self.worlds.borrowed("reference") as sandbox:
            execution = sandbox.sql(self.task.reference, SETUP_TIMEOUT)
            try:
                return _Reference(execution, grader.expect(self.worlds, sandbox, execution))
            except CannotGrade as error:
                return _Reference(execution, error)


class MySqlEnvironment(SqlEnvironment):
    graded = (
        "The result of your last query is graded, or the tables if the task asks you to change"
        " them. The database is MySQL 8."
    )
    worlds_type = MySqlWorlds
