"""What goes into a sandbox and what comes back."""

from typing import Annotated, Literal

import msgspec

Cell = str | int | float | None
ChangeKind = Literal["added", "modified", "removed"]
StopReason = Literal["timeout", "interrupt", "memory", "disk", "output"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of JSON, so a new field changes neither old hashes nor old logs."""


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    """What all the processes of one sandbox may use together."""

    memory_mb: Annotated[int, msgspec.Meta(ge=64)] = 1024
    disk_mb: Annotated[int, msgspec.Meta(ge=4)] = 256
    processes: Annotated[int, msgspec.Meta(ge=8)] = 128


class FileChange(Record, frozen=True):
    path: str
    kind: ChangeKind
    type: Literal["file", "folder", "link", "special"]
    mode: int | None = None
    digest: str = ""  # A file's SHA-256, or a link's target.
    diff: str = ""


class TableChange(Record, frozen=True):
    name: str
    kind: ChangeKind
    rows_added: int
    rows_removed: int
    diff: str = ""


class Table(Record, frozen=True):
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    total: int | None  # More than len(rows) if rows were cut; None if too many to count.
    texts: tuple[str, ...] = ()  # MySQL: each row as Python writes it. Not kept in the log.

    @property
    def complete(self) -> bool:
        return self.total == len(self.rows)


class Execution(Record, frozen=True):
    """What running one piece of code did."""

    output: str = ""
    exit_code: int | None = None
    duration: float = 0.0
    stopped: StopReason | None = None
    omitted: int = 0  # Characters cut from the middle of `output`.
    digest: str = ""  # Of the uncut output, up to white space. Empty if there was none.
    restarted: bool = False  # The shell, interpreter or database process had to be replaced.
    background_stopped: StopReason | None = None
    files: tuple[FileChange, ...] = ()
    files_omitted: int = 0
    table: Table | None = None
    tables: tuple[TableChange, ...] = ()
    lines_run: int = 0  # Python: how many lines ran before an error, or all of them.

    @property
    def timed_out(self) -> bool:
        return self.stopped == "timeout"


class TestResult(Record, frozen=True):
    """One unit test, or one part of a Bash or SQL answer."""

    __test__ = False  # Keeps pytest from collecting this class.

    name: str
    status: Literal["pass", "fail", "error", "timeout", "not-run"]
    message: str = ""
    error: str | None = None  # The exception's class.
    duration: float = 0.0


class TestPlan(Record, frozen=True):
    """A solution, and how to test it."""

    __test__ = False

    solution: str
    tests: str
    cases: tuple[str, ...]
    """unittest cases, as `Class.method`."""
    statements: tuple[str | None, ...] = ()
    """For tests that are a plain script: a name, or None, for each top-level statement."""
    module: str = "solution"
    alias: tuple[str, str] | None = None
    """The name that the tests call, and the solution's function that answers to it."""
    watch: tuple[str, str] | None = None
    """Two functions. The run notes whether the second calls the first."""
    watch_network: bool = False
    unprivileged: bool = False
    """Files' modes bind the tests, as they do a user who is not root."""

    @property
    def names(self) -> list[str]:
        return [*filter(None, self.statements), *self.cases]


class TestRun(Record, frozen=True):
    __test__ = False

    results: tuple[TestResult, ...]
    duration: float
    called_first: bool
    reached_for: str | None
    """An outside host that the code tried to look up or reach, if that was watched."""
    killed: bool = False
    """The process got SIGKILL, and not from one of our limits."""


class FileText(Record, frozen=True):
    """A file's text, or the reason that it cannot be had."""

    text: str = ""
    problem: str | None = None
    missing: bool = False
