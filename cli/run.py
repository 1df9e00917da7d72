from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli import modelling, options, running
from codeturn.cli.output import print_text

if TYPE_CHECKING:
    from codeturn.sessions.players import Player
    from codeturn.tasks.model import Task


def _names(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    for value in values:
        options.printable(context, option, value)
    return list(dict.fromkeys(values))


@click.command(
    epilog=options.examples(
        "codeturn run starter --player reference",
        "codeturn run starter/bash-01 --actions turns.json --json",
        "codeturn run starter --model small --api-base http://127.0.0.1:8080/v1",
        "codeturn run starter --model gpt-4o --model gpt-4o-mini --samples 3 --workers 16",
    )
)
@click.argument("names", metavar="SUITE_OR_TASK...", nargs=-1, required=True)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    callback=_names,
    help="A model, by its litellm name. Repeat this for several.",
)
@modelling.tuning
@click.option(
    "--player", metavar="NAME", help="`reference` for each task's own answer, or MODULE:OBJECT."
)
@click.option(
    "--actions",
    type=options.PATH,
    metavar="FILE",
    help="A JSON list of strings: one turn each, then a submit.",
)
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only this tag or difficulty.")
@click.option("--subset", type=click.IntRange(1), metavar="N", help="Only N tasks, drawn by lot.")
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="For --subset.  [default: 0]"
)
@click.option(
    "--samples",
    type=click.IntRange(1, 10_000),
    default=1,
    metavar="K",
    help="Play each task K times.",
)
@options.playing
@running.limit("--token-limit", "N", "Limit each session's tokens.")
@running.limit("--cost-limit", "DOLLARS", "Limit each session's cost.")
@running.options
@options.db
@options.as_json
def run(names: tuple[str, ...], samples: int, **given: Any) -> None:
    """Play tasks without the app, one at a time unless --workers says more.

    A repeat prints finished sessions from the log, and goes on with unfinished ones.
    """
    from codeturn.studies.budgets import Budget
    from codeturn.studies.jobs import Job

    tasks = _tasks(names, given)
    choice = options.rules_from(given, ())
    budget = Budget(tokens=given["token_limit"], cost=given["cost_limit"])
    players_for = _players(given)
    first = [
        Job(task, player, choice.for_task(task, player.settings.get("strategy")), budget=budget)
        for task in tasks
        for player in players_for(task)
    ]
    # In this order a run that is cut short has treated every model, and every task, alike.
    running.run_jobs([job._replace(sample=k) for k in range(samples) for job in first], given)


def _tasks(names: tuple[str, ...], given: dict[str, Any]) -> "list[Task]":
    from codeturn.studies import selection
    from codeturn.tasks import suites

    if given["seed"] is not None and not given["subset"]:
        raise click.UsageError("--seed needs --subset.")
    tagged = selection.tagged(suites.select(names), given["tags"])
    tasks = suites.offline(tagged, names)
    if left_out := len(tagged) - len(tasks):
        print_text(f"Left out {left_out} of {len(tagged)}, which need a network.", err=True)
    return selection.subset(tasks, given["subset"], given["seed"] or 0)


def _players(given: dict[str, Any]) -> "Callable[[Task], list[Player]]":
    from codeturn.sessions.events import Actor
    from codeturn.sessions.players.own import OwnPlayer
    from codeturn.sessions.players.script import ScriptPlayer, read_actions, reference_player

    models, name = given["models"], given["name"]
    if sum([bool(models), given["player"] is not None, given["actions"] is not None]) != 1:
        raise click.UsageError(
            "Name one player: --model M, --player reference, --player MODULE:OBJECT or"
            " --actions FILE."
        )
    if name and len(models) > 1:
        raise click.UsageError("--as would give several models one name.")
    if models and (others := (given["price"] or {}).keys() - {"", *models}):
        raise click.UsageError(f"--price names {min(others)}, which is no --model of this run.")
    # With no model this gives no player, and objects to options that only a model has.
    found = (modelling.player_from(given | {"model": model}) for model in models or [None])
    players: list[Player] = list(filter(None, found))
    if given["player"] == "reference":
        return lambda task: [reference_player(task, name)]
    if given["player"] is not None:
        players = [OwnPlayer(given["player"], name)]
    elif given["actions"]:
        players = [ScriptPlayer(read_actions(given["actions"]), Actor("script", name or "script"))]
    return lambda _: players
