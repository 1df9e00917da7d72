"""Options that several commands share, and the objects that they stand for."""

import urllib.parse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from codeturn.cli.output import busy

if TYPE_CHECKING:
    from codeturn.sessions.players.provider import Model
    from codeturn.sessions.rules import RuleChoice
    from codeturn.tasks.model import Task

Command = TypeVar("Command", bound=Callable[..., Any])

RULE_FIELDS = ("max_turns", "timeout", "time_limit", "max_checks", "feedback")
POSITIVE = click.FloatRange(0, min_open=True)


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _name(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (value.strip() and value.isprintable()):
        raise click.BadParameter("it must be a name of printable characters.")
    return value


def _address(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    try:
        url = urllib.parse.urlsplit(value or "")
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if value is not None and not (valid and value.isprintable()):
        raise click.BadParameter("it must be an address such as http://127.0.0.1:8080/v1.")
    return value


db = click.option(
    "--db",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The log to use, in place of codeturn.db in CODETURN_HOME.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
sandbox = click.option(
    "--sandbox", type=click.Choice(["auto", "local", "docker"]), help="Where task code runs."
)
name = click.option("--as", "name", metavar="PSEUDONYM", callback=_name, help="Who is playing.")
workers = click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", help="At once.  [default: one a core]"
)
playing = _together(
    sandbox,
    name,
    click.option("--rules", metavar="NAME", help="standard, or paper.  [default: standard]"),
    click.option("--max-turns", type=click.IntRange(1), metavar="N", help="Limit the turns."),
    click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="Limit each action."),
    click.option("--time-limit", type=POSITIVE, metavar="SECONDS", help="Limit active time."),
    click.option("--max-checks", type=click.IntRange(0), metavar="N", help="Limit the checks."),
    click.option(
        "--feedback", type=click.Choice(["none", "score", "tests"]), help="What a check shows."
    ),
)
modelling = _together(
    click.option("--model", metavar="NAME", callback=_name, help="A model, by its litellm name."),
    click.option(
        "--api-base", metavar="URL", callback=_address, help="The address of the model's server."
    ),
    click.option("--temperature", type=click.FloatRange(0, 2), metavar="T", help="For sampling."),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="Limit each reply."),
)


def rules_from(given: dict[str, Any], tasks: "Iterable[Task]") -> "RuleChoice":
    """The rules that were named, once every one of `tasks` is known to have them."""
    from codeturn.sessions.rules import choose_rules

    changes = {field: given.get(field) for field in RULE_FIELDS}
    choice = choose_rules(given.get("rules") or "standard", **changes)
    for task in tasks:
        choice.for_task(task)
    return choice


def model_from(given: dict[str, Any]) -> "Model | None":
    """The model that was named, once it is known to have a provider and a key."""
    tuning = {field: given.get(field) for field in ("api_base", "temperature", "max_tokens")}
    if given.get("model") is None:
        for field, value in tuning.items():
            if value is not None:
                raise click.UsageError(f"--{field.replace('_', '-')} needs --model.")
        return None
    from codeturn.sessions.players.provider import Model, route

    model = Model(given["model"], **tuning)
    with busy("Loading the model client"):
        route(model)
    return model
