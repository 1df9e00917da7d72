"""Charts in a terminal's cells. Their styles are the roles of the app's themes."""

import itertools
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from codeturn.sessions.display import one_line
from codeturn.studies.report.document import Axis, Curve, Curves, Ranges

_ROLES = ("primary", "accent", "success", "keyword", "error", "function")
_Grid = dict[tuple[int, int], tuple[str, str]]
"""By column and row, a character and its style. Row 0 is the lowest."""


def ranges(chart: Ranges, width: int) -> Iterator[Text]:
    labels = [Text(one_line(found.label)) for found in chart.ranges]
    figures = max(len(found.text) for found in chart.ranges)
    margin = min(max(label.cell_len for label in labels), width * 3 // 5 - figures)
    room = max(10, min(width - margin - figures - 4, 61))
    for label, found in zip(labels, chart.ranges, strict=True):
        low, at, high = (_cell(chart.axis, v, room) for v in (found.low, found.value, found.high))
        if label.cell_len > margin:  # A name's end is as telling as its start, so none is cut.
            yield label
            label = Text()
        label.truncate(margin, pad=True)
        bar = "─" * (at - low) + "●" + "─" * (high - at)
        yield Text.assemble(
            *(label, "  ", ("·" * low, "rule"), (bar, "accent" if found.human else "primary")),
            *(("·" * (room - high - 1), "rule"), "  ", found.text.rjust(figures)),
        )
    yield _ticks(chart.axis, room, margin + 2)


def curves(chart: Curves, width: int, height: int = 13) -> Iterator[Text]:
    """Each curve ends in its number, so that it can be followed without colour."""
    margin = max(len(label) for _, label in chart.y.ticks)
    room = max(10, min(width - margin - 2 - len(chart.curves), 91))
    styled = list(zip(chart.curves, itertools.cycle(_ROLES)))
    grid: _Grid = {}
    for curve, role in styled:
        for x, y in curve.dots:
            grid[_cell(chart.x, x, room), _cell(chart.y, y, height)] = "•", role
    lines = [(_line(chart, curve, room, height), role) for curve, role in styled]
    for line, role in lines:
        grid |= {place: (character, role) for place, character in line.items()}
    for number, (line, role) in enumerate(lines if len(lines) > 1 else [], 1):
        end, row = next(reversed(line))
        free = next(
            c for c in itertools.count(end + 1) if not grid.get((c, row), ("",))[0].isdigit()
        )
        grid[free, row] = str(number), f"strong.{role}"
    marks = {_cell(chart.y, value, height): label for value, label in chart.y.ticks}
    for row in reversed(range(height)):
        edge = f"{marks.get(row, ''):>{margin}} {'┤' if row in marks else '│'}"
        cells = (grid.get((column, row), " ") for column in range(room + len(lines)))
        text = Text.assemble((edge, "muted"), *cells)
        text.rstrip()
        yield text
    at = {_cell(chart.x, value, room) for value, _ in chart.x.ticks}
    rule = "".join("┬" if column in at else "─" for column in range(room))
    yield Text(f"{' ' * margin} └{rule}", "muted")
    yield _ticks(chart.x, room, margin + 2)
    yield Text(" " * (margin + 2) + chart.x.title.center(room).rstrip(), "muted")
    for number, (curve, role) in enumerate(styled, 1):
        key = f"─{number}" if len(styled) > 1 else "──"
        yield Text.assemble(" " * (margin + 2), (key, role), " ", one_line(curve.label))


def _cell(axis: Axis, value: float, cells: int) -> int:
    return round(axis.place(value) * (cells - 1))


def _line(chart: Curves, curve: Curve, room: int, height: int) -> dict[tuple[int, int], str]:
    """Its cells, in the order in which a pen would draw them."""
    heights = {_cell(chart.x, x, room): chart.y.place(y) for x, y in curve.line}
    columns = range(min(heights), max(heights) + 1)
    # A step is drawn in the column of its x, so the line reaches that column at its old height.
    for (x, y), (next_x, _) in itertools.pairwise(curve.line):
        if x == next_x and (before := _cell(chart.x, x, room) - 1) in columns:
            heights.setdefault(before, chart.y.place(y))
    known = sorted(heights)
    shares = np.interp(columns, known, [heights[column] for column in known])
    rows = [round(share * (height - 1)) for share in shares.tolist()]
    cells = {}
    for column, old, new in zip(columns, [rows[0], *rows], rows, strict=False):
        cells[column, old] = "╯" if new > old else "╮"
        cells |= {(column, row): "│" for row in range(min(old, new) + 1, max(old, new))}
        cells[column, new] = "─" if new == old else "╭" if new > old else "╰"
    return cells


def _ticks(axis: Axis, room: int, margin: int) -> Text:
    line = ""
    for value, label in axis.ticks:
        start = margin + min(_cell(axis, value, room) - len(label) // 2, room - len(label))
        if start > len(line):
            line = line.ljust(start) + label
    return Text(line, "muted")
