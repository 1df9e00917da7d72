"""Printing. Results go to standard output; errors and progress go to standard error."""

import contextlib
import itertools
import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from codeturn.sandbox.protocol import Progress

_SELDOM = 30.0


def print_json(value: object) -> None:
    click.echo(json.dumps(value), sys.stdout)


def print_text(text: str = "", *, err: bool = False) -> None:
    from codeturn.sessions.display import visible

    # Naming the stream lets a progress bar that has taken it over print above itself.
    click.echo(visible(text), sys.stderr if err else sys.stdout)


def complain(message: str) -> None:
    print_text(f"Error: {message}", err=True)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for number, line in enumerate(table_lines(heading, rows)):
        click.secho(line, bold=True) if number == 0 else click.echo(line)


def table_lines(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Plain columns that are never cut or wrapped, so that `grep` and `cut` work on them."""
    from rich.cells import cell_len, set_cell_size

    from codeturn.sessions.display import one_line

    lines = [[one_line(str(cell)) for cell in row] for row in (heading, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines]


@contextlib.contextmanager
def progress_bar(lasting: bool = True) -> Iterator["Progress"]:
    """A bar that appears only once there is progress to show. It leaves a trace if `lasting`."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
    from rich.table import Column

    from codeturn.sessions.display import one_line

    now = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), now)
    bar = Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        expand=lasting,
        transient=not lasting,
        redirect_stdout=sys.stdout.isatty(),
    )

    def report(done: int, total: int, doing: str) -> None:
        if not bar.task_ids:
            if lasting:
                print_text(f"{doing}.", err=True)
            bar.start()
            bar.add_task("")
        bar.update(bar.task_ids[0], completed=done, total=total, description=one_line(doing))

    try:
        yield report
    finally:
        if bar.task_ids:
            bar.stop()


@contextlib.contextmanager
def counter(total: int, doing: str) -> Iterator[Callable[[], None]]:
    """A bar over `total` pieces of work. Any thread may tell it that one more is done."""
    done = itertools.count(1)
    with progress_bar() as progress:
        progress(0, total, doing)
        yield lambda: progress(next(done), total, doing)


@contextlib.contextmanager
def live_status(total: int, status: Callable[[], tuple[int, str]]) -> Iterator[None]:
    """Keeps asking how much is done, and how it is going. A file gets a line now and then."""
    ended, is_watched = threading.Event(), sys.stderr.isatty()

    def watch() -> None:
        while not ended.wait(0.25 if is_watched else _SELDOM):
            done, words = status()
            if is_watched:
                progress(done, total, words)
            else:
                print_text(f"{done:,}/{total:,} {words}".rstrip(), err=True)

    with progress_bar(lasting=False) as progress:
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()


@contextlib.contextmanager
def busy(doing: str) -> Iterator[None]:
    """A spinner, on a terminal, that leaves nothing behind."""
    from rich.console import Console

    with Console(stderr=True).status(doing):
        yield
