from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from codeturn.cli import filtering, options, study_options
from codeturn.cli.grade import pass_at
from codeturn.cli.output import busy, print_text
from codeturn.errors import BadInput

if TYPE_CHECKING:
    from codeturn.studies.report.figures import Report

# For the roles of the app's themes, the terminal's own colours, which suit its background.
_COLOURS = {
    "primary": "blue",
    "accent": "yellow",
    "success": "green",
    "keyword": "magenta",
    "error": "red",
    "function": "cyan",
    "warning": "yellow",
    "muted": "dim",
    "rule": "dim",
}


@click.command(
    epilog=options.examples(
        "codeturn report --suite intercode-sql",
        "codeturn report --grader strict --json",
        "codeturn report --study pilot --output report.html --bundle data.zip",
    )
)
@filtering.ids
@filtering.filters
@click.option("--study", metavar="STUDY", help="Only this study's, and models' on its tasks.")
@click.option("--skip-flagged", is_flag=True, help="Leave out flagged tasks.")
@click.option("--grader", metavar="NAME", help="Whose scores.  [default: the rules' own]")
@pass_at
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "csv", "markdown", "html"]),
    help="[default: text, or as FILE ends]",
)
@click.option("--output", "-o", type=options.PATH, metavar="FILE", help="Write the report here.")
@click.option("--bundle", type=options.PATH, metavar="FILE", help="Zip a study's anonymised data.")
@options.db
@options.as_json
def report(form: str | None, output: Path | None, bundle: Path | None, **given: Any) -> None:
    """Give success rates, times, and people against models, with intervals."""
    from codeturn.sessions.store.log import Log
    from codeturn.studies.report import forms
    from codeturn.studies.report.figures import Request, make_report
    from codeturn.studies.report.sections import summary
    from codeturn.studies.study.bundle import write_bundle

    study = given["study"]
    if given["as_json"] and form not in (None, "json"):
        raise BadInput(f"Give --json or --format {form}, not both.")
    if bundle and study is None:
        raise BadInput("A bundle holds one study's data. Name it with --study.")
    form = "json" if given["as_json"] else form or (forms.form_of(output) if output else "text")
    with Log(given["db"], writable=False) as log:
        _require_apart(log.path, output, bundle)
        study = None if study is None else study_options.named(log, study).name
        wanted = filtering.filter_from(given, log)
        request = Request(wanted, study, given["grader"], given["ks"], given["skip_flagged"])
        with busy("Working out the report"):
            made = make_report(log, request)
        if bundle and study:
            write_bundle(log, study, bundle)
            print_text(f"Wrote {bundle}.", err=True)
    if output:
        forms.save(made, form, output)
        print_text(f"Wrote {output}. {summary(made)}", err=True)
    elif form == "text":
        _show(made)
    else:
        click.echo(forms.encoded(made, form), nl=False)
        print_text(summary(made), err=True)


def _require_apart(*paths: Path | None) -> None:
    named = [path.resolve() for path in paths if path]
    if len(set(named)) < len(named):
        raise BadInput("The log, --output and --bundle must be different files.")


def _show(made: "Report") -> None:
    from rich.console import Console
    from rich.theme import Theme

    from codeturn.studies.report.forms import terminal
    from codeturn.studies.report.sections import document

    theme = Theme(_COLOURS | {f"strong.{role}": f"bold {of}" for role, of in _COLOURS.items()})
    console = Console(theme=theme)
    for block in terminal.blocks(document(made), console.width, fold=console.is_terminal):
        console.print(*block, sep="\n", soft_wrap=True)
