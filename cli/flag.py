from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.output import print_text


@click.command(
    epilog=options.examples(
        'codeturn flag bigcodebench-complete/12 "The tests reject subprocess.run"',
        "codeturn flag bigcodebench-complete/12 --remove",
    )
)
@click.argument("name", metavar="TASK")
@click.argument("reason", required=False)
@click.option("--remove", is_flag=True, help="Take your flag off the task.")
@options.db
def flag(name: str, reason: str | None, remove: bool, db: Path | None) -> None:
    """Mark a task as disputed. Figures are then given without it, too."""
    from codeturn.sessions.store.log import Log
    from codeturn.tasks import suites

    if remove == bool(reason and reason.strip()):
        raise click.UsageError("Give the REASON for the flag, or --remove.")
    task = suites.find_task(name)
    with Log(db) as log:
        log.flags.dispute(task, reason or "")
    print_text(f"{task.name} is {'not ' * remove}flagged as disputed.")
