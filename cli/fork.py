import sys
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli import modelling, options
from codeturn.cli.output import complain, print_json, print_text, progress_bar
from codeturn.cli.play import run_app

if TYPE_CHECKING:
    from codeturn.sessions.forking import Plan
    from codeturn.sessions.players import Player
    from codeturn.sessions.store.log import Log


@click.command(
    epilog=options.examples(
        "codeturn fork 3f9a --at 2",
        "codeturn fork 3f9a --at 2 --actions turns.json",
        "codeturn fork 3f9a --at 2 --model gpt-4o-mini --hint 'Look at the schema.' --samples 8",
    )
)
@click.argument("session_id", metavar="ID")
@click.option("--at", type=click.IntRange(0), required=True, metavar="N", help="Keep N turns.")
@modelling.model
@modelling.tuning
@click.option("--hint", default="", metavar="TEXT", help="Tell the model this first.")
@click.option(
    "--actions",
    type=options.PATH,
    metavar="FILE",
    help="A JSON list of strings: one turn each, then a submit or the model.",
)
@click.option(
    "--samples", type=click.IntRange(1, 10_000), default=1, metavar="K", help="Go on K times."
)
@options.sandbox
@options.name
@options.limits
@options.db
@options.as_json
def fork(session_id: str, at: int, **given: Any) -> None:
    """Keep a session's first turns, restore what they left, and go on.

    With no model and no actions, you go on yourself, in the app. The parent is not changed.
    """
    from codeturn.cli.session_json import session_json
    from codeturn.sessions.events import Actor
    from codeturn.sessions.forking import Branch, Plan
    from codeturn.sessions.store.log import Log
    from codeturn.settings import load_settings
    from codeturn.tui.launch import Launch

    if given["hint"] and not given["model"]:
        raise click.UsageError("--hint needs --model.")
    player = _player(at, given)
    if player is None and given["samples"] > 1:
        raise click.UsageError("--samples needs --model or --actions.")
    actor = player.actor if player else Actor("person", given["name"] or load_settings().player)
    settings = player.settings if player else {}
    changes = options.rules_from(given, []).changes
    with Log(given["db"], writable=False) as log:
        plan = Plan(log, Branch(session_id, at, actor, settings, given["hint"], changes))
        if player:
            _play(log, plan, player, given)
            return
        played = run_app(Launch(log, sandbox=given["sandbox"], name=given["name"], fork=plan))
        for each in played if given["as_json"] else ():
            print_json(session_json(log.load(each)))


def _player(kept: int, given: dict[str, Any]) -> "Player | None":
    from codeturn.sessions.events import Actor
    from codeturn.sessions.players.script import ScriptPlayer, read_actions
    from codeturn.studies.continuing import Relay, after

    model = modelling.player_from(given)
    if given["actions"] is None:
        return model
    actions = after(kept, read_actions(given["actions"]))
    script = ScriptPlayer(actions, Actor("script", (not model and given["name"]) or "script"))
    return Relay(script, len(actions), model) if model else script


def _play(log: "Log", plan: "Plan", player: "Player", given: dict[str, Any]) -> None:
    from codeturn.cli.backends import backend_for
    from codeturn.cli.session_json import session_json
    from codeturn.cli.session_text import result_line
    from codeturn.sessions import display, family
    from codeturn.sessions.store.summary import Summary
    from codeturn.studies.continuing import play_forks
    from codeturn.studies.pool import LocalPool, default_workers

    backend = backend_for(given["sandbox"] or plan.backend, [plan.task])
    ended = []
    with LocalPool(backend, default_workers()) as pool:
        with progress_bar() as progress:
            forks = play_forks(log, backend, pool, plan, player, given["samples"], progress)
        for state in forks:
            ended.append(Summary.of(state))
            if given["as_json"]:
                print_json(session_json(state))
            else:
                print_text(f"{state.id[:8]}  {state.task.name}  {result_line(state)}")
            if caution := display.restoration(state):
                print_text(f"{state.id[:8]}: {caution}", err=True)
    for line in family.tallies(ended):
        print_text(line, err=True)
    if errors := sum(summary.solved is None for summary in ended):
        complain(f"{errors} of {len(ended)} ended in error.")
        sys.exit(1)
