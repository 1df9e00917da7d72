"""The `codeturn` command. Modules import what they need when they run, so `--help` is quick."""

import importlib.util
import io
import sys
from typing import Any

import click

from codeturn import __version__
from codeturn.cli import options, play
from codeturn.cli.output import complain
from codeturn.errors import BadInput, CodeturnError

# Each command is the function of its name in the module of its name.
_COMMANDS = (
    *("play", "tasks", "suite", "run", "grade", "audit", "flag", "doctor"),
    *("sessions", "show", "replay", "verify", "score", "fork", "compare", "note"),
    *("import_", "export", "report", "study", "serve"),
)


@click.group(
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=options.examples(
        "codeturn",
        "codeturn play starter/sql-01",
        "codeturn run starter --player reference",
    ),
)
@click.version_option(__version__, prog_name="codeturn")
@options.db
@options.playing
@click.pass_context
def codeturn(context: click.Context, /, **given: Any) -> None:
    """Work through Bash, SQL and Python tasks turn by turn, sandboxed and logged.

    With no command, this opens the app.
    """
    if context.invoked_subcommand is None:
        play.open_app(**given)
    elif any(value is not None for value in given.values()):
        command = context.invoked_subcommand
        raise click.UsageError(f"Options follow the command: codeturn {command} [OPTIONS] ...")


for _name in _COMMANDS:
    if importlib.util.find_spec(f"codeturn.cli.{_name}"):
        codeturn.add_command(getattr(importlib.import_module(f"codeturn.cli.{_name}"), _name))


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        codeturn(arguments, prog_name="codeturn")
    except CodeturnError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except OSError as error:  # Such as a full disk under standard output.
        complain(str(error))
        sys.exit(1)
