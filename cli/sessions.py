from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_table, print_text


@click.command(epilog=options.examples("codeturn sessions --task starter/sql-01 --json"))
@click.option("--task", metavar="SUITE_OR_TASK", help="Only sessions on this.")
@click.option("--player", metavar="NAME", help="Only this player's.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@options.db
@options.as_json
def sessions(
    task: str | None, player: str | None, limit: int | None, db: Path | None, as_json: bool
) -> None:
    """List logged sessions, newest first."""
    from codeturn.cli.session_json import summary_json
    from codeturn.sessions.display import SUMMARY_HEADING, summary_row
    from codeturn.sessions.store.log import Log

    with Log(db, writable=False) as log:
        found = log.sessions(task=task, player=player, limit=limit)
        if as_json:
            for summary in found:
                print_json(summary_json(summary))
        elif rows := list(map(summary_row, found)):
            print_table(SUMMARY_HEADING, rows)
        elif not log.path.exists():
            print_text(f"There is no log at {log.path} yet.", err=True)
        else:
            print_text(f"No sessions {'match ' * bool(task or player)}in {log.path}.", err=True)
