import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_table


@click.command(epilog=options.examples("codeturn tasks", "codeturn tasks starter --json"))
@click.argument("suite", required=False)
@options.as_json
def tasks(suite: str | None, as_json: bool) -> None:
    """List the tasks of one suite, or of all."""
    from codeturn.tasks import suites

    views = [task.view for task in (suites.select([suite]) if suite else suites.all_tasks())]
    if not as_json:
        rows = ((v.name, v.language, v.difficulty or "", v.title) for v in views)
        print_table(("task", "language", "level", "title"), rows)
        return
    for view in views:
        fields = ("language", "title", "difficulty", "tags", "instructions")
        print_json({"task": view.name} | {field: getattr(view, field) for field in fields})
