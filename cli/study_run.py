"""The command that sets models to a study's work."""

from typing import Any

import click

from codeturn.cli import modelling, options, running, study_options
from codeturn.cli.run import run as plain_run
from codeturn.errors import BadInput

_AS_IN_RUN = ("models", "samples", "token_limit", "cost_limit")


@click.command(
    params=[option for option in plain_run.params if option.name in _AS_IN_RUN],
    epilog=options.examples(
        "codeturn study run study.toml --model gpt-4o --model gpt-4o-mini --samples 3",
        "codeturn study run study.toml --model small --api-base http://127.0.0.1:8080/v1",
    ),
)
@study_options.study
@modelling.tuning
@running.options
@options.sandbox
@study_options.log_and_json
def run(study: str, models: list[str], samples: int, **given: Any) -> None:
    """Run models on exactly the study's tasks, under each condition's rules.

    A repeat prints finished sessions from the log, and goes on with unfinished ones.
    """
    from codeturn.sessions.store.log import Log
    from codeturn.studies.budgets import Budget
    from codeturn.studies.jobs import Job
    from codeturn.studies.study import scope

    if not models:
        raise click.UsageError("Name a model: --model M.")
    if others := (given["price"] or {}).keys() - {"", *models}:
        raise click.UsageError(f"--price names {min(others)}, which is no --model of this run.")
    players = [modelling.player_from(given | {"model": model}) for model in models]
    with Log(given["db"]) as log:
        terms = scope.terms(log, study_options.frozen(log, study))
    if not terms:
        raise BadInput("Every task of the study is excluded.")
    budget = Budget(tokens=given["token_limit"], cost=given["cost_limit"])
    jobs = [
        Job(task, player, rules, sample, budget)
        for sample in range(samples)
        for task, rules in terms
        for player in filter(None, players)
    ]
    running.run_jobs(jobs, given)
