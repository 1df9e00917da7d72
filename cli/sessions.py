import time
from typing import TYPE_CHECKING, Any, NoReturn

import click

from codeturn.cli import filtering, options
from codeturn.cli.output import print_json, print_table, print_text

if TYPE_CHECKING:
    from codeturn.sessions.store.filters import Filter
    from codeturn.sessions.store.log import Log


@click.command(
    epilog=options.examples(
        "codeturn sessions --task starter/sql-01 --json",
        "codeturn sessions --tag hard --verdict failed --search 'unknown column'",
    )
)
@filtering.filters
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@click.option("--follow", is_flag=True, help="Go on, printing each session as it ends.")
@options.db
@options.as_json
def sessions(limit: int | None, follow: bool, as_json: bool, **given: Any) -> None:
    """List logged sessions, newest first."""
    from codeturn.cli.session_json import summary_json
    from codeturn.sessions.display import SUMMARY_HEADING, summary_row
    from codeturn.sessions.store.log import Log

    with Log(given["db"], writable=follow) as log:  # A log that is not there yet can be followed.
        wanted = filtering.filter_from(given, log)
        if follow:
            _follow(log, wanted, limit, as_json)
        found = log.find(wanted, limit)
        if as_json:
            for summary in found:
                print_json(summary_json(summary))
        elif rows := list(map(summary_row, found)):
            print_table(SUMMARY_HEADING, rows)
        elif not log.path.exists():
            print_text(f"There is no log at {log.path} yet.", err=True)
        else:
            print_text(f"No sessions {'match ' * bool(log.last_change)}in {log.path}.", err=True)


def _follow(log: "Log", wanted: "Filter", limit: int | None, as_json: bool) -> NoReturn:
    """Oldest first, until Ctrl-C."""
    from msgspec.structs import replace

    from codeturn.cli.session_json import summary_json
    from codeturn.sessions.display import one_line, summary_row

    seen = log.last_change
    found = [*log.find(wanted, limit)]
    while True:
        for summary in reversed(found):
            if summary.status != "open" and as_json:
                print_json(summary_json(summary))
            elif summary.status != "open":
                print_text("  ".join(map(one_line, summary_row(summary))))
        time.sleep(0.3)
        ended, seen = log.ended_since(seen)
        found = [*log.find(replace(wanted, ids=ended))]
