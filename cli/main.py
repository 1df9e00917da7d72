"""The `codeturn` command. Modules import what they need when they run, so `--help` is quick."""

import importlib
import io
import itertools
import os
import sys
from typing import Any

import click

from codeturn import __version__
from codeturn.cli import completion, lean, options, play
from codeturn.cli.output import complain
from codeturn.errors import BadInput, CodeturnError

# Each command is the function of its name in the module of its name.
_SECTIONS = {
    "Tasks": ("tasks", "suite", "audit", "flag"),
    "Playing": ("play", "run", "grade"),
    "Debugging": ("sessions", "show", "replay", "fork", "compare", "note", "verify", "score"),
    "Studies and results": ("study", "serve", "report", "import_", "export"),
    "Setting up": ("doctor", "completion"),
}
_OPTIONS_FOLLOW = "Options follow the command: codeturn {} [OPTIONS] ..."


class _Root(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        command = next((word for word in args if word in self.commands), None)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if command is None:
                raise
            raise click.UsageError(_OPTIONS_FOLLOW.format(command), ctx) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, functions in _SECTIONS.items():
            names = [function.removesuffix("_") for function in functions]
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].short_help or "") for name in names]
                )


@click.group(
    cls=_Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=options.examples(
        "codeturn",
        "codeturn play starter/sql-01",
        "codeturn run starter --player reference",
        "codeturn run --help",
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
        raise click.UsageError(_OPTIONS_FOLLOW.format(context.invoked_subcommand))


def _finish(command: click.Command) -> None:
    command.short_help = command.get_short_help_str(200)  # A whole sentence, which click would cut.
    completion.attach(command)
    for below in command.commands.values() if isinstance(command, click.Group) else ():
        _finish(below)


for _name in itertools.chain(*_SECTIONS.values()):
    codeturn.add_command(getattr(importlib.import_module(f"codeturn.cli.{_name}"), _name))
_finish(codeturn)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if os.environ.get("NO_COLOR") == "":  # Empty means unset, but not to Textual.
        del os.environ["NO_COLOR"]
    lean.install()
    try:
        codeturn(arguments, prog_name="codeturn")
    except CodeturnError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except OSError as error:  # Such as a full disk under standard output.
        complain(str(error))
        sys.exit(1)
