"""The options that say where a batch runs. `backends.pool_for` reads them."""

import click

from codeturn.cli.options import printable, together

options = together(
    click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="How many at once."),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        callback=printable,
        help="Run on the workers of this Dask scheduler.",
    ),
)
