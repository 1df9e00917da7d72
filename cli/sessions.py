from typing import Any

import click

from codeturn.cli import filtering, options
from codeturn.cli.output import print_json, print_table, print_text


@click.command(
    epilog=options.examples(
        "codeturn sessions --task starter/sql-01 --json",
        "codeturn sessions --tag hard --verdict failed --search 'unknown column'",
    )
)
@filtering.filters
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@options.db
@options.as_json
def sessions(limit: int | None, as_json: bool, **given: Any) -> None:
    """List logged sessions, newest first."""
    from codeturn.cli.session_json import summary_json
    from codeturn.sessions.display import SUMMARY_HEADING, summary_row
    from codeturn.sessions.store.filters import Filter
    from codeturn.sessions.store.log import Log

    with Log(given["db"], writable=False) as log:
        wanted = filtering.filter_from(given, log)
        found = log.find(wanted, limit)
        if as_json:
            for summary in found:
                print_json(summary_json(summary))
        elif rows := list(map(summary_row, found)):
            print_table(SUMMARY_HEADING, rows)
        elif not log.path.exists():
            print_text(f"There is no log at {log.path} yet.", err=True)
        else:
            print_text(f"No sessions {'match ' * (wanted != Filter())}in {log.path}.", err=True)
