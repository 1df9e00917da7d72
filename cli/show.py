import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_text

if TYPE_CHECKING:
    from codeturn.sessions.store.log import Log


@click.command(epilog=options.examples("codeturn show 3f9a", "codeturn show 3f9a --json"))
@click.argument("session_id", metavar="ID")
@click.option("--follow", is_flag=True, help="Wait for the turns that are still being played.")
@click.option("--tree", is_flag=True, help="List its tree of forks instead.")
@options.db
@options.as_json
def show(
    session_id: str, db: Path | None, as_json: bool, follow: bool = False, tree: bool = False
) -> None:
    """Print a logged session. A unique prefix serves for its ID."""
    from codeturn.cli import session_text
    from codeturn.cli.session_json import session_json
    from codeturn.sessions.store.log import Log

    with Log(db, writable=False) as log:
        if tree:
            _print_tree(log, session_id, as_json)
            return
        state, printed = log.load(session_id), 0
        if not as_json:
            print_text("\n".join(session_text.opening_lines(state)))
        while True:
            is_playing = follow and log.is_live(state.id)
            state = log.load(state.id)
            for turn in () if as_json else state.turns[printed:]:
                if turn.outcome or not is_playing:
                    print_text("\n".join(["", *session_text.turn_lines(turn, state)]))
                    printed += 1
            if state.end or not is_playing:
                break
            time.sleep(0.3)
    if as_json:
        print_json(session_json(state))
    else:
        print_text("\n".join(session_text.closing_lines(state)))


def _print_tree(log: "Log", session_id: str, as_json: bool) -> None:
    from codeturn.cli.session_json import summary_json
    from codeturn.sessions import display, family

    members = family.tree(log, session_id)
    for guide, session in members:
        if as_json:
            print_json(summary_json(session))
        else:
            print_text(f"{guide}{display.summary_line(session)}")
    for line in family.tallies(member.session for member in members):
        print_text(line, err=as_json)
