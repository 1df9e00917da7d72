import io
import sys
from pathlib import Path
from typing import Any, TextIO

import click

from codeturn.cli import filtering, options
from codeturn.cli.output import print_json, print_text


@click.command(
    epilog=options.examples(
        "codeturn export -o all.jsonl",
        "codeturn export 3f9a --format html -o session.html",
        "codeturn export --verdict solved --format chat > train.jsonl",
        "codeturn export --suite starter --format atif -o trajectories",
    )
)
@filtering.ids
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", "atif", "chat", "csv", "html"]),
    help="[default: by the output's suffix, or jsonl]",
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="PATH",
    help="A file; for atif and html, a folder gets a file a session.  [default: standard output]",
)
@filtering.filters
@options.db
@click.option("--json", "as_json", is_flag=True, help="List the files written as JSON Lines.")
def export(format_name: str | None, output: Path | None, as_json: bool, **given: Any) -> None:
    """Write sessions out: those named, or all that the filters match.

    jsonl loses nothing, and `import` reads it back. atif is Harbor's trajectory format, chat is
    for fine-tuning, csv has a row a turn, and html is a page that needs no other file.
    """
    from codeturn.errors import BadInput
    from codeturn.sessions.display import counted
    from codeturn.sessions.formats.exporting import WRITERS, export_to, format_of
    from codeturn.sessions.store.log import Log

    name = format_name or format_of(output)
    with Log(given["db"], writable=False) as log:
        ids = log.ids(filtering.filter_from(given, log))[::-1]
        if not ids:
            raise BadInput(f"No sessions in {log.path} match, so there is nothing to export.")
        if output is None or output == Path("-"):
            WRITERS[name].write(log, ids, _standard_output())
            return
        total = 0
        for path, count in export_to(log, ids, name, output):
            total += count
            if as_json:
                print_json({"file": str(path), "format": name, "sessions": count})
    if not as_json:
        print_text(f"Wrote {counted(total, 'session')} to {output}, as {name}.")
    if total < len(ids):
        print_text(f"Left out {len(ids) - total:,} in which the player said nothing.", err=True)


class _Terminal(io.StringIO):
    """Shows a program's escape codes, where a file would keep them."""

    def write(self, text: str) -> int:
        from codeturn.sessions.display import visible

        return sys.stdout.write(visible(text))


def _standard_output() -> TextIO:
    if sys.stdout.isatty():
        return _Terminal()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return sys.stdout
