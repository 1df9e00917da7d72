"""Finds which rows of an ordered result are tied, and so may swap places.

The sort key need not be among the columns. So the reference runs twice more, with its ties broken
by every column, once ascending and once descending. A run of tied rows is reversed between the
two, so it ends wherever both have given the same rows so far.
"""

import re
from collections import Counter
from typing import NamedTuple

from codeturn.sandbox.records import Cell

Row = tuple[Cell, ...]

_LIMIT = re.compile(r"limit (?:(\d+) , \d+|-? ?\d+(?: offset (\d+))?)|", re.IGNORECASE)


class Tie(NamedTuple):
    """`places` rows in a row of the result, to be filled from `rows` in any order."""

    places: int
    rows: Counter[Row]


class Ordering(NamedTuple):
    query: str
    """The last statement, up to the end of its ORDER BY."""
    offset: int | None
    """None if the LIMIT is too intricate to read."""
    dialect: str

    def breaking_ties(self, width: int, direction: str) -> str:
        # MySQL would take a column's number with a collation for a constant.
        collation = "COLLATE BINARY" if self.dialect == "sqlite" else ""
        keys = "".join(f", {column + 1} {collation} {direction}" for column in range(width))
        return self.query + keys


def ordering(sql: str, dialect: str) -> Ordering | None:
    """None unless the last statement has an ORDER BY of its own, outside any brackets."""
    import sqlglot
    from sqlglot import TokenType

    tokens = sqlglot.tokenize(sql, read=dialect)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    depth, start, ordered, end = 0, 0, False, len(tokens)
    for index, token in enumerate(tokens):
        kind = token.token_type
        depth += (kind == TokenType.L_PAREN) - (kind == TokenType.R_PAREN)
        if kind == TokenType.SEMICOLON:
            start, ordered, end = index + 1, False, len(tokens)
        elif depth == 0 and kind == TokenType.ORDER_BY:
            ordered = True
        elif depth == 0 and kind == TokenType.LIMIT:
            end = index
    if not ordered:
        return None
    limit = _LIMIT.fullmatch(" ".join(token.text for token in tokens[end:]))
    offset = int(limit[1] or limit[2] or 0) if limit else None
    return Ordering(sql[tokens[start].start : tokens[end - 1].end + 1], offset, dialect)


def ties(ascending: list[Row], descending: list[Row], offset: int, count: int) -> list[Tie]:
    """The ties that fill the `count` places from `offset`. A LIMIT may cut through one."""
    found = []
    start = 0
    unmatched: dict[Row, int] = {}
    for end, pair in enumerate(zip(ascending, descending, strict=False), 1):
        for row, step in zip(pair, (1, -1), strict=True):
            if balance := unmatched.pop(row, 0) + step:
                unmatched[row] = balance
        if not unmatched:
            places = min(end, offset + count) - max(start, offset)
            if places > 0:
                found.append(Tie(places, Counter(ascending[start:end])))
            start = end
    return found


def follows(rows: list[Row], expected: list[Tie]) -> bool:
    position = 0
    for tie in expected:
        if not Counter(rows[position : position + tie.places]) <= tie.rows:
            return False
        position += tie.places
    return position == len(rows)
