"""Filters as people write them: `tag:hard verdict:failed "no such column"`."""

import datetime
import re
from collections.abc import Iterable
from typing import Any

from codeturn.errors import BadInput
from codeturn.sessions.store.filters import VERDICTS, Filter

_SINGLE = ("suite", "task", "player", "strategy", "verdict", "since", "until")
_REPEATED = {"tag": "tags", "label": "labels", "search": "phrases", "": "words"}
FIELDS = (*_SINGLE, "tag", "label", "search")
_TERM = re.compile(rf'(?:({"|".join(FIELDS)}):)?(?:"([^"]*)"?|(\S*))')


def parse_query(text: str) -> Filter:
    """A term with no field's name before it is looked for everywhere."""
    terms = ((field, quoted or bare) for field, quoted, bare in _TERM.findall(text))
    return filter_of((field, value) for field, value in terms if value)


def filter_of(terms: Iterable[tuple[str, str]]) -> Filter:
    fields: dict[str, Any] = {}
    for field, value in terms:
        if field in _REPEATED:
            fields[_REPEATED[field]] = (*fields.get(_REPEATED[field], ()), value)
        elif field in ("since", "until"):
            fields[field] = _moment(value, ends_the_day=field == "until")
        elif field == "verdict" and value not in VERDICTS:
            raise BadInput(f"{value!r} is no verdict. Choose from: {', '.join(VERDICTS)}.")
        else:
            fields[field] = value
    return Filter(**fields)


def _moment(text: str, ends_the_day: bool) -> float:
    try:
        moment = datetime.datetime.fromisoformat(text)
        if ends_the_day and re.fullmatch(r"[\d-]{8,10}", text):
            moment += datetime.timedelta(days=1)
        return moment.timestamp()
    except (ValueError, OverflowError) as error:
        raise BadInput(f"{text!r} is no date. Write 2026-03-31 or 2026-03-31T14:30.") from error
