"""The limits and feedback of a session. They are the same for people and models."""

from typing import Annotated, Literal

import msgspec

from codeturn.errors import BadInput
from codeturn.sandbox.records import Record

Feedback = Literal["none", "score", "tests"]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=7 * 24 * 3600)]


class Rules(Record, frozen=True, forbid_unknown_fields=True):
    """No field has a default, so a log always spells out the rules that it was played under."""

    name: str
    max_turns: Annotated[int, msgspec.Meta(ge=1)]
    timeout: _Seconds
    """For one action."""
    time_limit: _Seconds | None
    """For the session, in active time."""
    max_output: Annotated[int, msgspec.Meta(ge=100, le=1_000_000)]
    max_checks: Annotated[int, msgspec.Meta(ge=0)]
    feedback: Feedback

    @property
    def allows_checks(self) -> bool:
        return self.max_checks > 0 and self.feedback != "none"


STANDARD = Rules(
    name="standard",
    max_turns=30,
    timeout=30.0,
    time_limit=None,
    max_output=16_000,
    max_checks=3,
    feedback="tests",
)
PRESETS = {rules.name: rules for rules in (STANDARD,)}


def make_rules(name: str = "standard", **changes: object) -> Rules:
    """A preset with some fields changed. A change of None is no change."""
    if name not in PRESETS:
        raise BadInput(f"There are no rules called {name!r}. Choose from: {', '.join(PRESETS)}.")
    given = {field: value for field, value in changes.items() if value is not None}
    try:
        return msgspec.convert(msgspec.structs.asdict(PRESETS[name]) | given, Rules)
    except msgspec.ValidationError as error:
        raise BadInput(f"These rules cannot be used: {error}") from error
