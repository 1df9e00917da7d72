"""A SQLite database that the player queries, with a record of what each turn changed."""

from __future__ import annotations

import math
import signal
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import Any

from . import show
from .wire import Message

PATH = "/work/database.sqlite"
_MAX_ROWS = 200_000
_MAX_CHARACTERS = 8 << 20
_SAMPLE = 10

Row = tuple[Any, ...]
Snapshot = dict[str, tuple[list[str], str, Counter[Row]]]


class Service:
    def __init__(self) -> None:
        self._db = sqlite3.connect(PATH, isolation_level=None)
        self._db.text_factory = lambda data: data.decode(errors="replace")
        self._db.execute("PRAGMA synchronous = OFF")
        self._interrupted = False
        # Python runs signal handlers only between its own instructions, which this provides.
        self._db.set_progress_handler(lambda: self._interrupted, 10_000)
        self._before = self._snapshot()

    def run(self, code: str) -> Message:
        """Run statements up to the first error. The result is that of the last to return rows."""
        signal.signal(signal.SIGINT, self._interrupt)
        reply: Message = {"exit_code": 0, "table": None}
        changes_before = self._db.total_changes
        only_queries = True
        try:
            for statement in _statements(code):
                cursor = show.answer(self._db, statement) or self._db.execute(statement)
                if cursor.description:
                    reply["table"] = _table([column[0] for column in cursor.description], cursor)
                elif show.without_comments(statement):
                    only_queries = False
                    print(_done(cursor.rowcount))
                cursor.close()
        except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError, MemoryError) as error:
            print(f"Error: {error or 'out of memory'}")
            reply = {"exit_code": 1, "table": None}
            only_queries = False
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._interrupted = False
        if not only_queries or self._db.total_changes != changes_before:
            now = self._snapshot()
            reply["tables"] = list(_changes(self._before, now))
            self._before = now
        return reply

    def schema(self) -> Message:
        rows = self._db.execute(
            "SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
            "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite^_%' ESCAPE '^' ORDER BY 1, c.cid"
        )
        tables: dict[str, list[str]] = {}
        for table, column in rows:
            tables.setdefault(table, []).append(column)
        return {"exit_code": 0, "value": tables}

    def dump(self) -> Message:
        tables = {
            name: _table(columns, rows.elements())
            for name, (columns, _, rows) in self._snapshot().items()
        }
        return {"exit_code": 0, "value": tables}

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True

    def _snapshot(self) -> Snapshot:
        snapshot = {}
        for name, definition in self._db.execute(
            "SELECT name, sql FROM main.sqlite_master "
            "WHERE type = 'table' AND name NOT LIKE 'sqlite^_%' ESCAPE '^'"
        ).fetchall():
            quoted = name.replace('"', '""')
            # The limit keeps a runaway table from using up the memory needed to drop it.
            cursor = self._db.execute(f'SELECT * FROM main."{quoted}" LIMIT {_MAX_ROWS + 1}')
            snapshot[name] = ([c[0] for c in cursor.description], definition, Counter(cursor))
        return snapshot


def _statements(code: str) -> Iterator[str]:
    start = end = 0
    while end := code.find(";", end) + 1:
        if sqlite3.complete_statement(code[start:end]):
            yield code[start:end]
            start = end
    yield code[start:]


def _done(rows: int) -> str:
    return "OK" if rows < 0 else f"OK, {rows} row{'' if rows == 1 else 's'} changed"


def _cells(row: Row) -> list[Any]:
    """JSON has neither bytes nor infinity, so these travel as the text that SQL would write."""
    return [
        f"x'{value.hex()}'"
        if isinstance(value, bytes)
        else str(value)
        if isinstance(value, float) and not math.isfinite(value)
        else value
        for value in row
    ]


def _table(columns: list[str], source: Iterator[Row]) -> Message:
    rows: list[list[Any]] = []
    size = 0
    for row in map(_cells, source):
        size += sum(len(value) + 3 if isinstance(value, str) else 8 for value in row)
        if len(rows) >= _MAX_ROWS or size > _MAX_CHARACTERS:
            return {"columns": columns, "rows": rows, "total": None}
        rows.append(row)
    return {"columns": columns, "rows": rows, "total": len(rows)}


def _changes(before: Snapshot, after: Snapshot) -> Iterator[Message]:
    nothing: tuple[list[str], str, Counter[Row]] = ([], "", Counter())
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name, nothing), after.get(name, nothing)
        if old == new:
            continue
        added, removed = new[2] - old[2], old[2] - new[2]
        yield {
            "name": name,
            "kind": "added" if old is nothing else "removed" if new is nothing else "modified",
            "rows_added": added.total(),
            "rows_removed": removed.total(),
            "diff": "".join(
                f"{sign}{str(_cells(row))[1:-1][:300]}\n"
                for sign, rows in (("-", removed), ("+", added))
                for row in list(rows)[:_SAMPLE]
            ),
        }
