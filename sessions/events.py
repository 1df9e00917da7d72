"""What can happen in a session. The log holds these, and everything else is derived from them."""

from typing import Any, Literal

from codeturn.sandbox.records import Record
from codeturn.sessions.rules import Rules
from codeturn.tasks.model import TaskView
from codeturn.tasks.outcome import Outcome, Score

Status = Literal["open", "submitted", "gave-up", "limit", "error"]


class Actor(Record, frozen=True):
    kind: Literal["person", "model", "script", "reference", "system"]
    name: str

    def __str__(self) -> str:
        """A script can be given any name, so it is always marked as what it is."""
        marked = self.kind in ("script", "reference") and self.name != self.kind
        return f"{self.name} ({self.kind})" if marked else self.name


SYSTEM = Actor("system", "codeturn")


class Provenance(Record, frozen=True):
    """What a result depends on, beside the task, the rules and the player."""

    version: str
    backend: str
    image: str | None
    python: str | None
    limits: dict[str, int]
    toolkit: str | None = None


class Source(Record, frozen=True):
    """Where an imported session came from."""

    format: str
    file: str
    """The file's name, without its folder."""
    details: dict[str, Any] = {}
    """What the source says of the run that has no field of ours."""


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str
    """As the model wrote them: JSON, if all went well."""


class Message(Record, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


class Usage(Record, frozen=True):
    """None means unknown, which is not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """In US dollars."""


class _Event(Record, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    actor: Actor = SYSTEM
    at: float | None = None
    """Wall time, in seconds since 1970."""
    active: float | None = None
    """Seconds on the session's clock, which stops for set-up, pauses and crashes."""


class Started(_Event, frozen=True):
    id: str
    task: TaskView
    task_hash: str
    player: Actor
    rules: Rules
    provenance: Provenance
    settings: dict[str, Any] = {}
    """The player's: a model's name and sampling, or a script's hash."""
    work: str | None = None
    """Identifies a piece of batch work, so that it is not done twice."""
    parent: str | None = None
    source: Source | None = None


class Replied(_Event, frozen=True):
    """A model answered. `sent` holds only the messages that no earlier request had."""

    text: str
    sent: tuple[Message, ...]
    dropped: int = 0
    """How many of the oldest messages, after the first two, were left out for lack of room."""
    reasoning: str = ""
    finish_reason: str | None = None
    usage: Usage = Usage()
    duration: float = 0.0
    tool_calls: tuple[ToolCall, ...] = ()
    anew: bool = False
    """`sent` is the whole request: what earlier ones sent is no part of it."""
    tools: tuple[dict[str, Any], ...] = ()
    """The tools on offer. Like `sent`, they hold for the requests that follow."""


class Acted(_Event, frozen=True):
    """A turn began. This is committed before the action runs."""

    action: str
    proposed: str | None = None
    """What the model wanted to run, if a person changed it."""


class Observed(_Event, frozen=True):
    outcome: Outcome


class Paused(_Event, frozen=True):
    reason: Literal["pause", "left", "crash"]


class Resumed(_Event, frozen=True):
    pass


class Restored(_Event, frozen=True):
    """The turns so far were run again in a new sandbox."""

    provenance: Provenance
    differing_turns: tuple[int, ...] = ()


class Ended(_Event, frozen=True):
    status: Status
    solved: bool | None
    answer_turn: int | None = None
    reason: str = ""
    answer: str = ""
    """The flag, or the name of the function, that was handed in."""


class Scored(_Event, frozen=True):
    score: Score


class Forked(_Event, frozen=True):
    """The turns before this are the parent's."""

    differing_turns: tuple[int, ...] = ()
    """Of an imported parent, those that came out differently. The fork keeps its own outcomes."""


class Handed(_Event, frozen=True):
    """The session was handed to `to`, who acts from here on."""

    to: Actor
    settings: dict[str, Any] = {}
    hint: str = ""


class Noticed(_Event, frozen=True):
    """Something about how a person worked, which a study reports apart from their time."""

    what: Literal["idle", "unfocused", "paste"]
    seconds: float = 0.0
    characters: int = 0


class Noted(_Event, frozen=True):
    """A reader's note and labels. They replace that reader's earlier ones in the same place."""

    turn: int = 0
    """0 for the session as a whole."""
    text: str = ""
    labels: tuple[str, ...] = ()


class Charted(_Event, frozen=True):
    """The state after each turn was graded afterwards, in another sandbox."""

    values: dict[str, tuple[float | None, ...]]
    """By grader. The first value is for the state before any turn."""
    differing_turns: tuple[int, ...] = ()


Event = (
    Started
    | Replied
    | Acted
    | Observed
    | Paused
    | Resumed
    | Restored
    | Ended
    | Scored
    | Forked
    | Handed
    | Noticed
    | Noted
    | Charted
)
Afterword = Scored | Noted | Charted
"""What can be added to a session without playing it."""
