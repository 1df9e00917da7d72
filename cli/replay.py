from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.play import run_app
from codeturn.cli.show import show


@click.command(epilog=options.examples("codeturn replay 3f9a"))
@click.argument("session_id", metavar="ID")
@options.db
@options.as_json
@click.pass_context
def replay(context: click.Context, session_id: str, db: Path | None, as_json: bool) -> None:
    """Step through a logged session. This needs no sandbox.

    With --json, the session is printed as `show` prints it.
    """
    if as_json:
        context.forward(show)
        return
    from codeturn.sessions.store.log import Log
    from codeturn.tui.launch import Launch

    with Log(db, writable=False) as log:
        run_app(Launch(log, replay=log.resolve(session_id)))
