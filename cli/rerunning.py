"""What `verify` and `score` share: running the chosen sessions again, with progress."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from codeturn.cli import filtering, options, pooling
from codeturn.cli.output import complain, counter, print_text

if TYPE_CHECKING:
    from codeturn.sessions.store.log import Log
    from codeturn.studies.verifying import Verified

choosing = options.together(
    filtering.ids, filtering.filters, options.sandbox, pooling.options, options.db, options.as_json
)


def run_again(
    given: dict[str, Any], log: "Log", charting: bool = False, only_ended: bool = False
) -> Iterator["Verified"]:
    """Oldest first, each on the back end that it was played on unless `--sandbox` names one."""
    from codeturn.cli.backends import pool_for
    from codeturn.errors import BadInput
    from codeturn.sessions.display import counted
    from codeturn.sessions.rerun import runnable_task
    from codeturn.studies.verifying import verify_sessions

    found = [*log.find(filtering.filter_from(given, log))][::-1]
    tasks = {key: log.task(key, with_files=False) for key in {each.task_hash for each in found}}
    by_backend: dict[str | None, list[str]] = {}
    absent = unfinished = 0
    for summary in found:
        if tasks[summary.task_hash].environment == "absent":
            absent += 1
            if given["ids"]:
                runnable_task(log, log.load(summary.id))
        elif only_ended and summary.status in ("open", "error"):
            unfinished += 1
            if given["ids"]:
                raise BadInput(f"Session {summary.id[:8]} has not ended, so it has no answer.")
        else:
            by_backend.setdefault(given["sandbox"] or summary.backend, []).append(summary.id)
    if not found:
        print_text(f"No sessions match in {log.path}.", err=True)
    for count, why in ((absent, "imported without their tasks"), (unfinished, "not ended")):
        if count:
            print_text(f"Left out {counted(count, 'session')}: {why}.", err=True)
    for choice, ids in by_backend.items():
        with pool_for(given | {"sandbox": choice}, tasks.values()) as pool:
            doing = f"Running {counted(len(ids), 'session')} again on {pool.backend_name}"
            with counter(len(ids), doing) as tick:
                yield from verify_sessions(log, pool, ids, charting, tick)


def exit_if_any(problems: Sequence[str]) -> None:
    if problems:
        complain(f"{len(problems):,} could not be run. The first: {problems[0]}")
        sys.exit(1)
