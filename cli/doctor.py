import sys
from pathlib import Path

import click

from codeturn.cli import options
from codeturn.cli.output import print_json, print_text, progress_bar


@click.command(epilog=options.examples("codeturn doctor", "codeturn doctor --build"))
@click.option("--build", is_flag=True, help="Build the Docker image first.")
@options.db
@options.as_json
def doctor(build: bool, db: Path | None, as_json: bool) -> None:
    """Show what works on this machine. Exits with 1 if no task could be played."""
    from codeturn.cli.checkup import examine
    from codeturn.sandbox.choose import reach_docker
    from codeturn.settings import load_settings

    if build:
        with progress_bar() as progress:
            reach_docker(load_settings()).build(progress)
    findings = examine(db)
    for finding in findings:
        if as_json:
            print_json({"check": finding.check, "ok": finding.ok, "detail": finding.detail})
        else:
            print_text(f"{'ok' if finding.ok else 'no':4}{finding.check:10}{finding.detail}")
    if any(finding.needed and not finding.ok for finding in findings):
        sys.exit(1)
