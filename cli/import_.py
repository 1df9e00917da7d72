import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from codeturn.cli import options
from codeturn.cli.output import busy, complain, print_json, print_text

if TYPE_CHECKING:
    from codeturn.sessions.formats.importing import Imported


@click.command(
    "import",
    epilog=options.examples(
        "codeturn import ic_sql_multiturn_gpt-4_10_turns.json",
        "codeturn import logs/*.eval",
        "codeturn import --as my-model conversations.jsonl",
    ),
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--as",
    "name",
    metavar="NAME",
    callback=options.printable,
    help="Who played, in place of what another tool's file says.",
)
@options.db
@options.as_json
def import_(files: tuple[Path, ...], name: str | None, db: Path | None, as_json: bool) -> None:
    """Add sessions from other tools' logs, or from an export.

    The format is detected: InterCode, Inspect, mini-swe-agent, SWE-agent, ATIF, chat messages,
    or codeturn's own JSONL. Each file is imported whole or not at all, and only once.
    """
    from codeturn.errors import BadInput
    from codeturn.sessions.formats.building import Installed
    from codeturn.sessions.formats.importing import import_file
    from codeturn.sessions.store.connection import LogError
    from codeturn.sessions.store.log import Log

    installed, refused = Installed(), False
    absent: set[str] = set()
    with Log(db) as log:
        for path in files:
            try:
                with busy("Importing"):
                    imported = import_file(log, path, name, installed)
            except LogError:
                raise
            except BadInput as error:
                complain(str(error))
                refused = True
            else:
                (_print_json if as_json else _print_text)(path, imported)
                absent.update(imported.absent)
    if absent and not as_json:
        _suggest(absent)
    if refused:
        sys.exit(2)


def _print_json(path: Path, imported: "Imported") -> None:
    counts = Counter(imported.changes.values())
    print_json(
        {"file": str(path), "format": imported.format, "sessions": len(imported.changes)}
        | {change: counts[change] for change in ("added", "updated", "unchanged")}
        | {"without_task": sum(imported.absent.values()), "ids": list(imported.changes)}
    )


def _print_text(path: Path, imported: "Imported") -> None:
    from codeturn.sessions.display import counted

    counts = Counter(imported.changes.values())
    parts = [f"{counted(counts['added'], 'session')} added"]
    parts += [f"{counts['updated']:,} updated"] * bool(counts["updated"])
    parts += [f"{counts['unchanged']:,} already in the log"] * bool(counts["unchanged"])
    only = f" ({next(iter(imported.changes))[:8]})" if len(imported.changes) == 1 else ""
    print_text(f"{path}: {imported.format}, {', '.join(parts)}{only}.")


def _suggest(absent: set[str]) -> None:
    from codeturn.tasks.suites import names
    from codeturn.tasks.suites.published import PUBLISHED

    for suite in sorted(absent.intersection(PUBLISHED).difference(names())):
        advice = f"run `codeturn suite add {suite}` and import again"
        print_text(f"To verify or fork the sessions of {suite}, {advice}.", err=True)
