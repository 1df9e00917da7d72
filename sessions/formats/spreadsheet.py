"""CSV whose text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from codeturn.sandbox.guest.wire import clip, scrub

_LONGEST = 32_000
"""Excel spills a cell of more than 32,767 characters into the rows below, unguarded."""
# A spreadsheet skips white space before a formula, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n']|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# What it would turn into a number, a date or a truth value: an id such as 12e4, or 007, or 3/4.
_VALUE = re.compile(r"\s*(?:[$(]?\.?\d[\d\s.,:/%)eE+-]*|(?:true|false)\s*)", re.IGNORECASE)


def guarded(cell: object) -> object:
    """Text that a spreadsheet would compute or convert gets a `'` before it.

    So does text that begins with one, so that a reader can always take one off.
    """
    if not isinstance(cell, str):
        return cell
    text = clip(scrub(cell).replace("\0", "␀"), _LONGEST)[0]
    return f"'{text}" if _FORMULA.match(text) or _VALUE.fullmatch(text) else text


def write_csv(file: TextIO, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Pass numbers as numbers, and None for an empty cell. Open `file` with `newline=""`."""
    # Quoted, a cell stays whole where the spreadsheet splits at semicolons or tabs as well.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guarded, heading))
    writer.writerows(map(guarded, row) for row in rows)
