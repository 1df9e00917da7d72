"""The parts of an outcome as lines: output, result tables, test results and changes."""

import difflib
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from codeturn.sandbox.records import Table, TestResult
from codeturn.sessions import display
from codeturn.tasks import tables
from codeturn.tasks.outcome import Outcome
from codeturn.tui.render import lines
from codeturn.tui.render.lines import Line

# Each state has a mark of its own, so that none depends on colour.
_STATUS = {
    "pass": ("✓", "success"),
    "fail": ("✗", "error"),
    "error": ("!", "error"),
    "timeout": ("…", "warning"),
    "not-run": ("–", "muted"),
}
_CHANGE = {"added": ("+", "success"), "modified": ("~", "warning"), "removed": ("-", "error")}


def role(outcome: Outcome) -> str:
    if outcome.stopped or outcome.invalid or outcome.lost:
        return "warning"
    if outcome.score is not None:
        return "success" if outcome.score == 1 else "error"
    return "error" if outcome.exit_code or outcome.failed else "muted"


def output(outcome: Outcome) -> list[Line]:
    if outcome.results:
        return results(outcome.results)
    if outcome.table is None:
        return lines.plain(outcome.output)
    messages = outcome.output.removesuffix(tables.as_text(outcome.table))
    return lines.plain(messages) + table(outcome.table)


def table(result: Table) -> list[Line]:
    heading, *rows = tables.grid(result, display.visible)
    bar = Text(" │ ", "rule")
    rule = "─┼─".join("─" * cell_len(cell) for cell in heading)
    texts = [bar.join(Text(cell, "strong.primary") for cell in heading), Text(rule, "rule")]
    for row in rows:
        texts.append(Text(" │ ".join(row)))
        end = 0
        for cell in row[:-1]:
            end += len(cell) + 3
            texts[-1].stylize("rule", end - 3, end)
    return [Line(text, "never") for text in [*texts, Text(tables.row_count(result), "muted")]]


def results(tests: Sequence[TestResult]) -> list[Line]:
    found = []
    last_message = ""
    for test in tests:
        mark, colour = _STATUS[test.status]
        name = lines.safe(test.name.rpartition(".")[2])
        if test.status not in ("pass", "fail"):
            name.append(f"  {test.status.replace('-', ' ')}", colour)
        found.append(Line(name, margin=Text(f"{mark} ", f"strong.{colour}")))
        # One cause, such as a syntax error, often fails every test.
        if test.message != last_message:
            found += lines.plain(test.message, "muted", 2, "anywhere" if test.error else "words")
        last_message = test.message
    if len(tests) > 3:
        passed = sum(test.status == "pass" for test in tests)
        found.append(Line(Text(f"{passed} of {len(tests)} tests passed", "muted")))
    return found


def changes(outcome: Outcome, diffs: bool) -> list[Line]:
    found = []
    for kind, what, diff in display.changes(outcome):
        mark, colour = _CHANGE[kind]
        found.append(Line(lines.safe(what, colour), margin=Text(f"{mark} ", colour)))
        found += lines.diff(diff, 2) if diffs else []
    return found


def revision(before: str, after: str) -> list[Line]:
    """How a turn changed the Python solution."""
    diff = [*difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")][2:]
    heading = Line(Text("solution", "warning"), margin=Text("~ ", "warning"))
    return [heading, *lines.diff("\n".join(diff), 2)] if diff else []
