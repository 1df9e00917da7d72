"""What participants are asked, and what counts as an answer."""

import math
from typing import Annotated, Literal

import msgspec

from codeturn.errors import BadInput
from codeturn.sandbox.guest.wire import scrub

Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z")]
Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
Kind = Literal["choice", "scale", "number", "text"]
Value = str | int | float | None
_LONGEST = 10_000


class Part(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Unlike a Record it is stored with its defaults, so a new release cannot alter a design."""


class Question(Part, frozen=True, kw_only=True):
    id: Name
    text: Text
    kind: Kind = "text"
    choices: tuple[Text, ...] = ()
    """The points of a scale are in order, and its answer is stored as a number from 1."""
    min: float | None = None
    max: float | None = None
    required: bool = True

    def __post_init__(self) -> None:
        if self.kind not in ("choice", "scale"):
            if self.choices:
                raise ValueError('`choices` needs the kind "choice" or "scale"')
        elif len(self.choices) < 2 or len(set(self.choices)) < len(self.choices):
            raise ValueError("`choices` must list two or more, all different")
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        if bounds and self.kind != "number":
            raise ValueError('`min` and `max` need the kind "number"')
        if not all(map(math.isfinite, bounds)) or bounds != sorted(bounds):
            raise ValueError("`min` and `max` must be finite, and `min` no more than `max`")

    def parse(self, typed: str) -> Value:
        """What is stored for a choice or for typed text. Errors are worded for the participant."""
        if not typed.strip():
            if self.required:
                raise BadInput("This question needs an answer.")
            return None
        if self.choices:
            if typed not in self.choices:
                raise BadInput(f"Choose one of: {', '.join(self.choices)}.")
            return self.choices.index(typed) + 1 if self.kind == "scale" else typed
        if self.kind == "number":
            return self._number(typed)
        if len(typed) > _LONGEST:
            raise BadInput(f"An answer can have up to {_LONGEST:,} characters.")
        return scrub(typed.strip())

    def _number(self, typed: str) -> float:
        try:
            number = float(typed)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise BadInput("Give a number, such as 3 or 2.5.")
        if self.min is not None and number < self.min:
            raise BadInput(f"Give a number that is at least {self.min:g}.")
        if self.max is not None and number > self.max:
            raise BadInput(f"Give a number that is at most {self.max:g}.")
        return number
