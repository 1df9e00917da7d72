from collections import Counter
from typing import Any

import click

from codeturn.cli import options, pooling
from codeturn.cli.output import counter, print_json, print_text


@click.command(
    epilog=options.examples("codeturn audit intercode-sql", "codeturn audit mine --json")
)
@click.argument("names", metavar="SUITE_OR_TASK...", nargs=-1, required=True)
@options.sandbox
@pooling.options
@options.db
@options.as_json
def audit(names: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Find broken tasks, by running each reference twice and a player that does nothing.

    The flags are stored in the log, and show in the task list and beside results.
    """
    from codeturn.cli.backends import pool_for
    from codeturn.sessions.display import counted, one_line
    from codeturn.sessions.store.log import Log
    from codeturn.studies.audit import audit_tasks
    from codeturn.tasks import suites

    tasks = suites.select(names)
    totals: Counter[str] = Counter()
    flagged = 0
    with Log(given["db"]) as log, pool_for(given, tasks) as pool:
        doing = f"Auditing {counted(len(tasks), 'task')} on {pool.backend_name}"
        with counter(len(tasks), doing) as tick:
            for task, flags in audit_tasks(log, pool, tasks, tick):
                totals.update(flags.keys())
                flagged += bool(flags)
                if as_json:
                    print_json({"task": task.name, "flags": list(flags), "causes": flags})
                for flag, cause in () if as_json else flags.items():
                    print_text(f"{task.name}  {flag}  {one_line(cause)}")
    kinds = ", ".join(f"{count:,} {flag}" for flag, count in totals.most_common())
    print_text(f"Flagged {flagged:,} of {len(tasks):,}{': ' * bool(kinds)}{kinds}.", err=True)
