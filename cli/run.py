import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli import modelling, options
from codeturn.cli.output import complain, print_json, print_text

if TYPE_CHECKING:
    from codeturn.sessions.players import Player
    from codeturn.tasks.model import Task


@click.command(
    epilog=options.examples(
        "codeturn run starter --player reference",
        "codeturn run starter/bash-01 --actions turns.json --json",
        "codeturn run starter --model small --api-base http://127.0.0.1:8080/v1",
    )
)
@click.argument("names", metavar="SUITE_OR_TASK...", nargs=-1, required=True)
@modelling.model
@modelling.tuning
@click.option("--player", type=click.Choice(["reference"]), help="Play each task's own answer.")
@click.option(
    "--actions",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="A JSON list of strings: one turn each, then a submit.",
)
@click.option("--again", is_flag=True, help="Play anew what the log already holds.")
@options.playing
@options.db
@options.as_json
def run(names: tuple[str, ...], again: bool, as_json: bool, **given: Any) -> None:
    """Play tasks without the app.

    A repeat prints finished sessions from the log, and goes on with unfinished ones.
    """
    from codeturn.cli.backends import backend_for
    from codeturn.cli.session_json import session_json
    from codeturn.cli.session_text import result_line, tally_lines
    from codeturn.sessions.store.log import Log
    from codeturn.sessions.store.summary import Summary
    from codeturn.studies.batch import run_batch
    from codeturn.tasks import suites

    selected = suites.select(names)
    tasks = suites.offline(selected, names)
    rules = options.rules_from(given, tasks)
    player_for = _players(given)
    if left_out := len(selected) - len(tasks):
        print_text(f"Left out {left_out} of {len(selected)}, which need a network.", err=True)
    width = max(len(task.name) for task in selected)
    summaries = []
    with Log(given["db"]) as log:
        backend = backend_for(given["sandbox"], tasks)
        flagged = log.flags.of(tasks, backend.name)
        for state in run_batch(log, backend, tasks, player_for, rules, again):
            summaries.append(Summary.of(state))
            if as_json:
                print_json(session_json(state))
            else:
                print_text(f"{state.id[:8]}  {state.task.name:{width}}  {result_line(state)}")
    for line in tally_lines(summaries, flagged):
        print_text(line, err=True)
    if errors := sum(summary.solved is None for summary in summaries):
        complain(f"{errors} of {len(summaries)} could not be finished. A repeat goes on with them.")
        sys.exit(1)


def _players(given: dict[str, Any]) -> "Callable[[Task], Player]":
    from codeturn.sessions.events import Actor
    from codeturn.sessions.players.script import ScriptPlayer, read_actions, reference_player

    if sum(given[kind] is not None for kind in ("model", "player", "actions")) != 1:
        raise click.UsageError("Name one player: --model M, --player reference or --actions FILE.")
    player: Player
    if model := modelling.player_from(given):
        player = model
    elif given["actions"]:
        actor = Actor("script", given["name"] or "script")
        player = ScriptPlayer(read_actions(given["actions"]), actor)
    else:
        return lambda task: reference_player(task, given["name"])
    return lambda _: player
