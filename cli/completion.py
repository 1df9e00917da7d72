"""Shell completion. What a value is called in `--help` decides what is offered for it."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click
from click.shell_completion import CompletionItem, get_completion_class
from click.types import StringParamType

from codeturn.cli import options
from codeturn.errors import CodeturnError

if TYPE_CHECKING:
    from codeturn.sessions.store.log import Log

Offers = Iterable[tuple[str, str]]
"""Values, each with a few words about it or none."""
Source = Callable[[click.Context, str], Offers]

_MOST_SESSIONS = 100


@click.command(
    epilog=options.examples(
        'eval "$(codeturn completion bash)"  # in ~/.bashrc',
        'eval "$(codeturn completion zsh)"   # in ~/.zshrc, after compinit',
        "codeturn completion fish > ~/.config/fish/completions/codeturn.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab work in your shell.

    It completes commands and options, and the names of suites, tasks, sessions and studies.
    """
    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "codeturn", "_CODETURN_COMPLETE").source())


def attach(command: click.Command) -> None:
    """Give `command` completions for its parameters of plain text."""
    for parameter in command.params:
        is_option = isinstance(parameter, click.Option)
        label = (parameter.metavar or parameter.human_readable_name).strip("[].")
        names = (f"{command.name} {parameter.opts[0]}", parameter.opts[0] if is_option else label)
        source = next(filter(None, map(_SOURCES.get, names)), None)
        if source and parameter.type is click.STRING:
            parameter.type = _Completed(source)


class _Completed(StringParamType):
    def __init__(self, source: Source) -> None:
        self._source = source

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from codeturn.sessions.display import one_line

        try:
            offers = dict(self._source(ctx, incomplete))
        except CodeturnError:  # A message would land in the middle of the user's line.
            return []
        # Names in a log can come from other people's files, and Bash inserts them unquoted.
        return [
            CompletionItem(value, help=one_line(about))
            for value, about in offers.items()
            if value.startswith(incomplete) and _is_a_plain_word(value)
        ]


def _is_a_plain_word(value: str) -> bool:
    return bool(value) and all(letter.isalnum() or letter in "._-+/@" for letter in value)


def _bare(names: Iterable[str]) -> Offers:
    return [(name, "") for name in names]


def _log(context: click.Context) -> "Log":
    from codeturn.sessions.store.log import Log

    return Log(context.params.get("db"), writable=False)


def _suites(context: click.Context, typed: str) -> Offers:
    from codeturn.tasks import suites

    return _bare(suites.names())


def _published(context: click.Context, typed: str) -> Offers:
    from codeturn.tasks.suites import store
    from codeturn.tasks.suites.published import PUBLISHED

    return [*_bare(store.names()), *((name, suite.about) for name, suite in PUBLISHED.items())]


def _tasks(context: click.Context, typed: str) -> Offers:
    from codeturn.tasks import suites

    meant = [name for name in suites.names() if f"{name}/".startswith(typed[: len(name) + 1])]
    return [(task.name, task.title) for name in meant for task in suites.load_suite(name)]


def _suites_or_tasks(context: click.Context, typed: str) -> Offers:
    """Tasks are offered once the suite is clear."""
    meant = [offer for offer in _suites(context, typed) if offer[0].startswith(typed)]
    return meant if len(meant) > 1 else [*meant, *_tasks(context, typed)]


def _tags(context: click.Context, typed: str) -> Offers:
    from codeturn.tasks import suites

    found = {tag for task in suites.all_tasks([]) for tag in (task.difficulty or "", *task.tags)}
    return _bare(sorted(found))


def _rules(context: click.Context, typed: str) -> Offers:
    from codeturn.sessions.rules import PRESETS

    return _bare(PRESETS)


def _strategies(context: click.Context, typed: str) -> Offers:
    from codeturn.sessions.players.strategies import DEFAULT, STRATEGIES

    return _bare([DEFAULT, *STRATEGIES])


def _sessions(context: click.Context, typed: str) -> Offers:
    from codeturn.sessions.store.filters import Filter

    with _log(context) as log:
        ids = [each for each in log.ids(Filter()) if each.startswith(typed)][:_MOST_SESSIONS]
        found = log.find(Filter(ids=tuple(ids)))
        return [(each.id, f"{each.task}, {each.player}, {each.verdict}") for each in found]


def _logged(column: str, table: str) -> Source:
    def source(context: click.Context, typed: str) -> Offers:
        with _log(context) as log, log.connection.reading() as db:
            rows = db.execute(f"SELECT DISTINCT {column} FROM {table} ORDER BY 1")
            return _bare(name for (name,) in rows)

    return source


def _studies(context: click.Context, typed: str) -> Offers:
    from codeturn.studies.study import freezing

    with _log(context) as log:
        return _bare(freezing.names(log))


def _studies_or_files(context: click.Context, typed: str) -> Offers:
    import glob

    files = sorted(glob.glob(f"{glob.escape(typed)}*.toml"))
    return [*_studies(context, typed), *_bare(name for name in files if name != "pyproject.toml")]


_SOURCES: dict[str, Source] = {
    "SUITE": _suites,
    "--suite": _suites,
    "add name": _published,
    "TASK": _tasks,
    "SUITE_OR_TASK": _suites_or_tasks,
    "--task": _suites_or_tasks,
    "--tag": _tags,
    "--rules": _rules,
    "--strategy": _strategies,
    "ID": _sessions,
    "OTHER": _sessions,
    "--player": _logged("player", "sessions"),
    "run --player": lambda context, typed: _bare(["reference"]),
    "--label": _logged("label", "labels"),
    "--grader": _logged("grader", "scores"),
    "STUDY": _studies_or_files,
    "--study": _studies,
}
