"""Options that several commands share, and the objects that they stand for."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from codeturn.sessions.rules import RuleChoice
    from codeturn.tasks.model import Task

Command = TypeVar("Command", bound=Callable[..., Any])

RULE_FIELDS = ("max_turns", "timeout", "time_limit", "max_checks", "feedback", "max_output")
PATH = click.Path(path_type=Path, readable=False)
"""Unchecked, so that whoever opens it can name the cause."""
POSITIVE = click.FloatRange(0, min_open=True)


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def printable(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (value.strip() and value.isprintable()):
        raise click.BadParameter("it must be a name of printable characters.")
    return value


db = click.option(
    "--db",
    type=PATH,
    metavar="FILE",
    help="The log to use, in place of codeturn.db in CODETURN_HOME.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
sandbox = click.option(
    "--sandbox", type=click.Choice(["auto", "local", "docker"]), help="Where task code runs."
)
name = click.option("--as", "name", metavar="PSEUDONYM", callback=printable, help="Who is playing.")
limits = together(
    click.option("--max-turns", type=click.IntRange(1), metavar="N", help="Limit the turns."),
    click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="Limit each action."),
    click.option("--time-limit", type=POSITIVE, metavar="SECONDS", help="Limit active time."),
    click.option("--max-checks", type=click.IntRange(0), metavar="N", help="Limit the checks."),
    click.option(
        "--max-output", type=click.IntRange(100, 10**6), metavar="N", help="Cut longer outputs."
    ),
    click.option(
        "--feedback", type=click.Choice(["none", "score", "tests"]), help="What a check shows."
    ),
)
playing = together(
    sandbox,
    name,
    click.option("--rules", metavar="NAME", help="standard, or paper.  [default: standard]"),
    limits,
)


def rules_from(given: dict[str, Any], tasks: "Iterable[Task]") -> "RuleChoice":
    """The rules that were named, once every one of `tasks` is known to have them."""
    from codeturn.sessions.rules import choose_rules

    changes = {field: given.get(field) for field in RULE_FIELDS}
    choice = choose_rules(given.get("rules") or "standard", **changes)
    for task in tasks:
        choice.for_task(task)
    return choice
