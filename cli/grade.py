import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli import options, pooling
from codeturn.cli.output import complain, counter, print_json, print_text
from codeturn.errors import BadInput

if TYPE_CHECKING:
    from codeturn.studies.grading import Graded


def _numbers(context: click.Context, option: click.Parameter, value: str) -> list[int]:
    parts = [part.strip() for part in value.split(",")]
    if not all(part.isdecimal() and int(part) for part in parts):
        raise click.BadParameter("it must be whole numbers above 0, such as 1,5,10.")
    return sorted(set(map(int, parts)))


pass_at = click.option(
    "--k", "ks", default="1,5,10,100", metavar="K,...", callback=_numbers, help="For pass@k."
)


@click.command(
    epilog=options.examples(
        "codeturn grade humaneval samples.jsonl --k 1,10",
        "codeturn grade bigcodebench-complete samples.jsonl --results samples_eval_results.json",
    )
)
@click.argument("suite")
@click.argument("path", metavar="SAMPLES", type=options.PATH)
@click.option(
    "--raw", is_flag=True, help="Take code from the raw replies, even if the file has more."
)
@pass_at
@click.option(
    "--results", type=options.PATH, metavar="FILE", help="Also write BigCodeBench's result format."
)
@click.option(
    "--rules", metavar="NAME", help="With `paper`, that score gives each sample's status."
)
@click.option("--timeout", type=options.POSITIVE, metavar="SECONDS", help="Limit each sample.")
@click.option("--again", is_flag=True, help="Grade anew what the log already holds.")
@options.name
@options.sandbox
@pooling.options
@options.db
@options.as_json
def grade(suite: str, path: Path, results: Path | None, as_json: bool, **given: Any) -> None:
    """Grade a file of ready solutions, and report pass@k.

    Each line has a task_id, and a solution (a whole program), a completion (what follows the
    prompt) or a raw response. Each becomes a session in the log.
    """
    from codeturn.cli.backends import pool_for
    from codeturn.cli.grade_text import summary_lines
    from codeturn.sessions.display import counted, one_line
    from codeturn.sessions.formats import samples as sample_files
    from codeturn.sessions.store.log import Log
    from codeturn.studies import bigcodebench_results
    from codeturn.studies.grading import grade_samples
    from codeturn.tasks import blobs, suites

    tasks = suites.load_suite(suite)
    choice = options.rules_from(given, tasks)
    samples, outside = sample_files.read(path, tasks, given["raw"])
    if not samples:
        raise BadInput(f"{path} has no sample for any task of {suite}.")
    if outside:
        print_text(
            f"Left out {counted(outside, 'sample')} for tasks that {suite} does not have.", err=True
        )
    if results:
        _require_writable(results, path)
    name = given["name"] or one_line(path.stem)
    all_graded = []
    with Log(given["db"]) as log, pool_for(given, (sample.task for sample in samples)) as pool:
        flags = log.flags.of(tasks, pool.backend_name)
        doing = f"Grading {counted(len(samples), 'sample')} on {pool.backend_name}"
        with counter(len(samples), doing) as tick:
            for graded in grade_samples(log, pool, samples, name, choice, given["again"], tick):
                all_graded.append(graded)
                if as_json:
                    print_json(_sample_json(graded, list(flags.get(graded.state.task.name, ()))))
    if results:
        blobs.write_whole(
            results, json.dumps(bigcodebench_results.results(all_graded), indent=2).encode()
        )
    for line in summary_lines(all_graded, len(tasks), flags.keys(), given["ks"]):
        print_text(line, err=as_json)
    if all(graded.status == "cannot-grade" for graded in all_graded):
        complain("No sample could be graded.")
        sys.exit(1)


def _require_writable(results: Path, samples: Path) -> None:
    """Found out now, and not after an hour of grading."""
    if results.is_dir() or not os.access(results.absolute().parent, os.W_OK):
        raise BadInput(
            f"Cannot write {results}: it is a folder, or its folder is missing or read-only."
        )
    if results.exists() and results.samefile(samples):
        raise BadInput(f"--results would write over the samples, {samples}.")


def _sample_json(graded: "Graded", flags: list[str]) -> dict[str, Any]:
    state = graded.state
    return {
        "task": state.task.name,
        "solved": state.solved,
        "status": graded.status,
        "sample": graded.sample.number,
        "id": state.id,
        "scores": {grader: score.value for grader, score in state.scores.items()},
        "failure": state.failure,
        "reason": state.end.reason if state.end else "",
        "limit": graded.limit,
        "flags": flags,
    }
