"""The options that choose logged sessions. The app's browser has the same filters."""

from typing import TYPE_CHECKING, Any

import click

from codeturn.cli.options import together

if TYPE_CHECKING:
    from codeturn.sessions.store.filters import Filter
    from codeturn.sessions.store.log import Log

_VERDICTS = ["solved", "failed", "none", "open", "gave-up", "limit", "error"]

ids = click.argument("ids", metavar="[ID]...", nargs=-1)
filters = together(
    click.option("--suite", metavar="SUITE", help="Only sessions on this suite."),
    click.option("--task", metavar="SUITE_OR_TASK", help="Only sessions on this."),
    click.option("--tag", multiple=True, metavar="TAG", help="Only this tag or difficulty."),
    click.option("--player", metavar="NAME", help="Only this player's."),
    click.option("--strategy", metavar="NAME", help="Only this strategy's."),
    click.option("--verdict", type=click.Choice(_VERDICTS), help="Only this result."),
    click.option("--label", multiple=True, metavar="LABEL", help="Only with this label."),
    click.option("--since", metavar="DATE", help="Only from this day or time on."),
    click.option("--until", metavar="DATE", help="Only up to this day or time."),
    click.option("--search", multiple=True, metavar="TEXT", help="Only where a turn has this."),
)


def filter_from(given: dict[str, Any], log: "Log") -> "Filter":
    """What the `filters` options ask for, among the `ids` if the command takes any."""
    from msgspec.structs import replace

    from codeturn.sessions.store.queries import FIELDS, filter_of

    pairs = [
        (field, value)
        for field in FIELDS
        for value in (given[field] if isinstance(given[field], tuple) else [given[field]])
        if value is not None
    ]
    return replace(filter_of(pairs), ids=tuple(map(log.resolve, given.get("ids", ()))) or None)
