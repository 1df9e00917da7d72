import gc
import sys
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli import modelling, options
from codeturn.errors import BadInput

if TYPE_CHECKING:
    from codeturn.tui.launch import Launch


@click.command(
    epilog=options.examples(
        "codeturn play starter/bash-01 --as p07",
        "codeturn play starter/sql-01 --model gpt-4o-mini",
        "codeturn play starter/sql-01 --model small --api-base http://127.0.0.1:8080/v1 --step",
    )
)
@click.argument("task")
@modelling.model
@modelling.tuning
@click.option("--step", is_flag=True, help="Hold each of the model's actions until you release it.")
@options.playing
@options.db
@options.as_json
def play(**given: Any) -> None:
    """Open the app on one task, to play it or to watch a model.

    With --json, the sessions played are printed when the app closes.
    """
    open_app(**given)


def open_app(**given: Any) -> None:
    gc.set_threshold(50_000)  # What starting makes is kept, so collecting early is wasted time.
    from codeturn.cli.output import print_json
    from codeturn.cli.session_json import session_json
    from codeturn.sessions.store.log import Log
    from codeturn.tasks import suites
    from codeturn.tui.launch import Launch

    task = suites.find_task(given["task"]) if "task" in given else None
    rules = options.rules_from(given, [task] if task else [])
    model = modelling.player_from(given | {"name": None})  # --as names the person watching.
    if given.get("step") and not model:
        raise click.UsageError("--step needs --model.")
    with Log(given["db"]) as log:
        launch = Launch(
            log,
            sandbox=given["sandbox"],
            name=given["name"],
            rules=rules,
            task=task,
            model=model,
            stepping=given.get("step", False),
        )
        played = run_app(launch)
        if given.get("as_json"):
            for session_id in played:
                print_json(session_json(log.load(session_id)))


def run_app(launch: "Launch") -> list[str]:
    """Returns the ids of the sessions that were played."""
    from codeturn.tui.app import CodeturnApp

    app = CodeturnApp(launch)
    # Textual draws on standard error, which leaves standard output free for --json.
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise BadInput("The app needs a terminal. `codeturn run` and `codeturn show` need none.")
    app.run()
    app.finish()
    return app.played
