from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_table, print_text, progress_bar

_LANGUAGE = click.Choice(["bash", "sql", "python"], case_sensitive=False)


@click.group(
    epilog=options.examples(
        "codeturn suite add humaneval",
        "codeturn suite add intercode-sql ~/intercode",
        "codeturn suite new mine && codeturn suite add mine mine",
    )
)
def suite() -> None:
    """Install published suites and your own."""


@suite.command(
    epilog=options.examples(
        "codeturn suite add humaneval-pro",
        "codeturn suite add bigcodebench-complete BigCodeBench.jsonl.gz",
        "codeturn suite add shop questions.csv --database shop.sql",
    )
)
@click.argument("name")
@click.argument("path", type=options.PATH, required=False)
@click.option("--language", type=_LANGUAGE, help="For a table: the language of its tasks.")
@click.option(
    "--setup", type=options.PATH, metavar="FILE", help="For a table: Bash that makes its files."
)
@click.option(
    "--database", type=options.PATH, metavar="FILE", help="For a table: a .sql or .sqlite file."
)
@options.as_json
def add(
    name: str,
    path: Path | None,
    language: str | None,
    setup: Path | None,
    database: Path | None,
    as_json: bool,
) -> None:
    """Install a suite, in place of any of that name.

    A published suite comes from PATH (upstream's checkout or file), or else is downloaded. Under
    any other NAME, PATH is a task file, a folder of them, or a table of query and gold.
    """
    from codeturn.sandbox.toolkits import TOOLKITS
    from codeturn.sandbox.toolkits.build import is_built
    from codeturn.sessions.display import counted
    from codeturn.tasks.suites import adding
    from codeturn.tasks.suites.own.table import TableOptions

    with progress_bar() as progress:
        draft = adding.add(name, path, TableOptions(language, setup, database), progress)
    if as_json:
        print_json({"suite": name, "tasks": len(draft.tasks), "installed": True})
    else:
        print_text(f"Installed {name}: {counted(len(draft.tasks), 'task')}.")
    for note in draft.notes:
        print_text(note, err=True)
    for needed in sorted({task.toolkit for task in draft.tasks.values()} - {""}):
        if not is_built(toolkit := TOOLKITS[needed]):
            print_text(
                f"It needs {toolkit.title} ({toolkit.cost}). Its first task builds what is missing,"
                f" or `codeturn suite build {name}` does now.",
                err=True,
            )


@suite.command("list", epilog=options.examples("codeturn suite list", "codeturn suite list --json"))
@options.as_json
def list_(as_json: bool) -> None:
    """List the installed suites, and the published ones that are not."""
    from codeturn.errors import BadInput
    from codeturn.tasks import suites
    from codeturn.tasks.suites import store
    from codeturn.tasks.suites.published import PUBLISHED

    rows = []
    for name in suites.names():
        try:
            source = "built in" if name == suites.BUILT_IN else store.load(name).source
            rows.append((name, len(suites.load_suite(name)), True, source))
        except BadInput as error:
            rows.append((name, 0, True, str(error)))
    rows += [
        (p.name, p.size, False, p.about) for p in PUBLISHED.values() if p.name not in suites.names()
    ]
    heading = ("suite", "tasks", "installed", "about")
    if as_json:
        for row in rows:
            print_json(dict(zip(heading, row, strict=True)))
    else:
        print_table(
            heading, ((n, size, "yes" if has else "no", about) for n, size, has, about in rows)
        )


@suite.command(epilog=options.examples("codeturn suite remove mine"))
@click.argument("name", metavar="SUITE")
@options.as_json
def remove(name: str, as_json: bool) -> None:
    """Remove a suite. Its logged sessions stay, each with its task."""
    from codeturn.tasks.suites import adding

    adding.remove(name)
    print_json({"suite": name, "installed": False}) if as_json else print_text(f"Removed {name}.")


@suite.command(
    epilog=options.examples(
        "codeturn suite build intercode-sql", "codeturn suite build starter --sandbox docker"
    )
)
@click.argument("name", metavar="SUITE")
@options.sandbox
def build(name: str, sandbox: str | None) -> None:
    """Build what a suite needs now, so that no player waits for it."""
    from codeturn.cli.backends import backend_for
    from codeturn.tasks import suites

    backend = backend_for(sandbox, suites.load_suite(name))
    print_text(f"{name} is ready on the {backend.name} sandbox.")


@suite.command(
    epilog=options.examples(
        "codeturn suite new mine", "codeturn suite new mine/join.toml --language sql"
    )
)
@click.argument("path", type=options.PATH)
@click.option("--language", type=_LANGUAGE, help="Write a task in this language only.")
def new(path: Path, language: str | None) -> None:
    """Write commented task files to start from: a folder of three, or one PATH.toml."""
    import shlex

    from codeturn.tasks.suites.own import scaffold

    files = scaffold.write(path, language)
    for file in files:
        print_text(str(file))
    folder = shlex.quote(str(files[0].parent))
    print_text(f"Edit, then install: codeturn suite add NAME {folder}", err=True)
