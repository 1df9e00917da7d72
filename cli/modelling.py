"""The options that describe a model, and the player that they stand for."""

import urllib.parse
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli.options import printable, together
from codeturn.cli.output import busy

if TYPE_CHECKING:
    from codeturn.sessions.players.model import ModelPlayer
    from codeturn.sessions.players.provider import Model


def _address(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    try:
        url = urllib.parse.urlsplit(value or "")
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if value is not None and not (valid and value.isprintable()):
        raise click.BadParameter("it must be an address such as http://127.0.0.1:8080/v1.")
    return value


model = click.option(
    "--model", metavar="NAME", callback=printable, help="A model, by its litellm name."
)
tuning = together(
    click.option(
        "--api-base", metavar="URL", callback=_address, help="The address of the model's server."
    ),
    click.option("--temperature", type=click.FloatRange(0, 2), metavar="T", help="For sampling."),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="Limit each reply."),
)


def player_from(given: dict[str, Any]) -> "ModelPlayer | None":
    """The player that `--model` and the `tuning` options describe, named by `--as` if given."""
    if (found := _model_from(given)) is None:
        return None
    from codeturn.sessions.players.model import ModelPlayer

    return ModelPlayer(found, given.get("name"))


def _model_from(given: dict[str, Any]) -> "Model | None":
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
