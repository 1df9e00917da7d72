from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_text


@click.command(epilog=options.examples("codeturn show 3f9a", "codeturn show 3f9a --json"))
@click.argument("session_id", metavar="ID")
@options.db
@options.as_json
def show(session_id: str, db: Path | None, as_json: bool) -> None:
    """Print a logged session. A unique prefix serves for its ID."""
    from codeturn.cli.session_json import session_json
    from codeturn.cli.session_text import session_lines
    from codeturn.sessions.api import load_session

    state = load_session(session_id, db=db)
    if as_json:
        print_json(session_json(state))
    else:
        print_text("\n".join(session_lines(state)))
