"""Says what is wrong with a TOML file that a person wrote, and how to mend it."""

import difflib
import re
from collections.abc import Iterable

import msgspec

UNREADABLE = (ValueError, RecursionError)
"""What `tomllib` raises. Its own error is a ValueError, and so is that for a huge number."""


def syntax(error: Exception, text: str) -> str:
    """Quotes the line, in which a character such as a no-break space then shows."""
    cause, _, place = str(error).partition(" (at ")
    lines = text.split("\n")
    found = re.match(r"line (\d+)", place)
    number = int(found[1]) if found else len(lines)
    quoted = f": {lines[number - 1].strip(' ')[:60]!r}" if found else "."
    return f"line {number}: this is not TOML ({cause}){quoted}"


def advice(error: msgspec.ValidationError, kind: object) -> str:
    """A sentence to follow `error`, with a space before it, or nothing."""
    from msgspec import inspect

    cause, _, place = str(error).partition(" - at `$")
    expected = inspect.type_info(kind)
    for key in re.findall(r"\.(\w+)", place):
        fields = expected.fields if isinstance(expected, inspect.StructType) else ()
        expected = next((each.type for each in fields if each.name == key), inspect.AnyType())
        if isinstance(expected, inspect.UnionType):  # With None.
            expected = expected.types[0]
    if isinstance(expected, inspect.LiteralType):
        return f" Choose from: {', '.join(str(value) for value in expected.values if value)}."
    unknown = re.search("unknown field `(.*)`", cause)
    if unknown and isinstance(expected, inspect.StructType):
        keys = [field.name for field in expected.fields]
        return suggestion(unknown[1], keys) or f" The keys are: {', '.join(keys)}."
    if re.match("Expected `(int|float|bool).*got `str`", cause):
        return " Write it without quotes."
    return " It must not be empty." * cause.endswith(r"'\\S'")


def suggestion(key: str, keys: Iterable[str]) -> str:
    close = difflib.get_close_matches(key.lower(), list(keys), 1)
    return f" Did you mean `{close[0]}`?" if close else ""
