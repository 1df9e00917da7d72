from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_table, print_text


@click.command(epilog=options.examples("codeturn tasks", "codeturn tasks starter --json"))
@click.argument("suite", required=False)
@options.db
@options.as_json
def tasks(suite: str | None, db: Path | None, as_json: bool) -> None:
    """List the tasks of one suite, or of all, with the flags that the log has for them."""
    from codeturn.sessions.store.connection import LogError
    from codeturn.sessions.store.log import Log
    from codeturn.tasks import suites

    found = suites.select([suite]) if suite else suites.all_tasks()
    try:
        with Log(db, writable=False) as log:
            flags = log.flags.of(found)
    except LogError as error:  # The tasks can be listed without it.
        print_text(f"Stored flags are not shown. {error}", err=True)
        flags = {task.name: task.faults for task in found if task.faults}
    if not as_json:
        rows = (
            [t.name, t.language, t.difficulty or "", t.title, " ".join(flags.get(t.name, ()))]
            for t in found
        )
        heading = ["task", "language", "level", "title", *["flags"] * bool(flags)]
        print_table(heading, (row[: len(heading)] for row in rows))
        return
    for task in found:
        fields = ("language", "title", "difficulty", "tags", "instructions")
        causes = flags.get(task.name, {})
        about = {field: getattr(task, field) for field in fields}
        print_json({"task": task.name} | about | {"flags": list(causes), "causes": causes})
