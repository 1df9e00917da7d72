"""Strict SQL grading: the reference's rows, in its order if it has one; or its tables."""

from collections import Counter
from typing import NamedTuple

from codeturn.errors import CannotGrade
from codeturn.sandbox.records import Cell, Execution, Table
from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.graders import sql_order
from codeturn.tasks.graders.sql_order import Ordering, Row, Tie
from codeturn.tasks.outcome import Score, part, strict
from codeturn.tasks.worlds.base import SETUP_TIMEOUT, Worlds

VERSION = 1


class ExpectedResult(NamedTuple):
    width: int
    rows: list[Row]
    ties: list[Tie] | None
    """None if the reference does not order its result."""


class ExpectedTables(NamedTuple):
    tables: dict[str, Table]


def expect(
    worlds: Worlds, sandbox: Sandbox, execution: Execution
) -> ExpectedResult | ExpectedTables:
    """`execution` is that of the reference, which has just run in `sandbox`."""
    task = worlds.task
    worlds.require("reference", execution)
    if execution.tables:
        tables = sandbox.dump()
        if all(table.complete for table in tables.values()):
            return ExpectedTables(tables)
    elif execution.table is None:
        cause = f"{task.name} cannot be graded: its reference does nothing."
        raise CannotGrade(cause, "empty-reference")
    elif execution.table.complete:
        width, rows = len(execution.table.columns), _by_value(execution.table)
        dialect = "mysql" if task.environment == "mysql" else "sqlite"
        ordering = sql_order.ordering(task.reference, dialect)
        return ExpectedResult(width, rows, _ties(sandbox, ordering, width, rows))
    raise CannotGrade(f"{task.name} cannot be graded: there are too many rows to compare.")


def _ties(
    sandbox: Sandbox, ordering: Ordering | None, width: int, rows: list[Row]
) -> list[Tie] | None:
    if ordering is None:
        return None
    up, down = (
        sandbox.sql(ordering.breaking_ties(width, direction), SETUP_TIMEOUT).table
        for direction in ("ASC", "DESC")
    )
    if up and down and up.complete and ordering.offset is not None:
        ties = sql_order.ties(_by_value(up), _by_value(down), ordering.offset, len(rows))
        if sql_order.follows(rows, ties):
            return ties
    return [Tie(1, Counter([row])) for row in rows]


def grade_result(expected: ExpectedResult, table: Table | None) -> Score:
    if table is None:
        columns = rows = order = "There is no result: no query was run, or it gave none."
    else:
        actual = _by_value(table)
        in_order = expected.ties is not None and sql_order.follows(actual, expected.ties)
        same_rows = table.complete and (in_order or Counter(actual) == Counter(expected.rows))
        columns = "" if len(table.columns) == expected.width else "The number of columns is wrong."
        rows = "" if same_rows else "The rows are not the ones that the task asks for."
        order = "" if in_order else "The rows are in the wrong order."
        if order and rows:
            order = "The order cannot be right until the rows are."
    results = [part("columns", columns), part("rows", rows)]
    if expected.ties is not None:
        results.append(part("order", order))
    return strict(VERSION, tuple(results))


def grade_tables(expected: ExpectedTables, tables: dict[str, Table]) -> Score:
    def columns(of: dict[str, Table]) -> object:
        return {name.lower(): [c.lower() for c in table.columns] for name, table in of.items()}

    def rows(of: dict[str, Table]) -> object:
        return {name.lower(): (t.total, Counter(_by_value(t))) for name, t in of.items()}

    same_columns = columns(tables) == columns(expected.tables)
    same_rows = rows(tables) == rows(expected.tables)
    results = (
        part("columns", None if same_columns else "The tables, or their columns, are not right."),
        part("rows", None if same_rows else "The tables do not hold the right rows."),
    )
    return strict(VERSION, results)


def _by_value(table: Table) -> list[Row]:
    return [tuple(map(_value, row)) for row in table.rows]


def _value(cell: Cell) -> Cell:
    """2 equals 2.0, and sums of the same numbers are equal in whatever order they were added."""
    if isinstance(cell, float) and not cell.is_integer():
        return float(f"{cell:.12g}")
    return cell
