"""Reads InterCode's result files: Try Again, Single Turn, ReAct, Plan & Solve and people's."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from codeturn.errors import BadInput
from codeturn.sandbox.guest.wire import scrub
from codeturn.sandbox.records import Record
from codeturn.sessions.actions import Action
from codeturn.tasks.files.rows import parse_json
from codeturn.tasks.files.text import read_text
from codeturn.tasks.model import Task

T = TypeVar("T")
Strategy = Literal["try-again", "single-turn", "react", "plan-and-solve", "interactive"]

_EXECUTE = re.compile(r"execute\[(.*)\]", re.DOTALL)
_SUITES = {f"ic_{kind}": f"intercode-{kind}" for kind in ("bash", "sql", "python", "ctf")}


class Step(Record, frozen=True):
    action: str
    """In codeturn's text form."""
    output: str | None
    reward: float | None = None
    thought: str = ""


class Episode(Record, frozen=True):
    suite: str
    world: str
    """Which of Bash's file systems, such as `fs1`. Empty for the other suites."""
    position: int
    query: str
    strategy: Strategy
    steps: tuple[Step, ...]
    reward: float | None
    max_turns: int | None

    @property
    def solved(self) -> bool | None:
        return None if self.reward is None else self.reward == 1

    def task_among(self, tasks: Iterable[Task]) -> Task | None:
        """The one with this statement. Of several, the one in this place of its file."""
        prefix = f"{self.suite}/{self.world}"
        in_file = [task for task in tasks if task.name.startswith(prefix)]
        candidates = in_file[self.position : self.position + 1] + in_file
        return next((task for task in candidates if task.instructions == self.query), None)


class _History(msgspec.Struct):
    actions: list[str]
    observations: list[Any] = []
    rewards: list[float | None] = []
    thoughts: list[str] | None = None
    steps: list[str] | None = None


class _Exchange(msgspec.Struct):
    action: str
    observation: Any = None


class _Summary(msgspec.Struct):
    max_reward: float | None = None
    turns_max: int | None = None


class _Entry(msgspec.Struct):
    environment: str
    query: str
    dataset: str = ""
    task_id: int | None = None
    query_idx: int = 0
    turn_history: _History | None = None
    trajectory: list[_Exchange] = []
    summary: _Summary = msgspec.field(default_factory=_Summary)
    reward: float | None = None


def read(path: Path) -> list[Episode]:
    content = parse_json(scrub(read_text(path)), path)
    if isinstance(content, dict) and "environment" in content:  # One episode, as its app saves it.
        content = {"0": content}
    elif isinstance(content, dict):
        content = content.get("logs", content)
    try:
        entries = msgspec.convert(content, dict[str, _Entry])
    except msgspec.ValidationError as error:
        raise BadInput(f"{path} is not a result file of InterCode's: {error}.") from error
    return [_episode(entry, path) for entry in entries.values()]


def _episode(entry: _Entry, path: Path) -> Episode:
    if entry.environment not in _SUITES:
        raise BadInput(f"{path}: the environment {entry.environment!r} is not supported.")
    suite, history = _SUITES[entry.environment], entry.turn_history
    world = re.search(r"fs_(\d+)", f"{entry.dataset} {path.name}")
    if history is None:
        steps = [Step(_action(e.action, suite), _text(e.observation)) for e in entry.trajectory]
    else:
        steps = list(_steps(history, suite))
    return Episode(
        suite,
        f"fs{world[1]}" if world and suite == "intercode-bash" else "",
        entry.query_idx if entry.task_id is None else entry.task_id,
        scrub(entry.query),
        _strategy(entry),
        tuple(steps),
        entry.summary.max_reward if history else entry.reward,
        entry.summary.turns_max,
    )


def _strategy(entry: _Entry) -> Strategy:
    if entry.turn_history is None:
        return "interactive"
    if entry.turn_history.thoughts is not None:
        return "react"
    if entry.turn_history.steps is not None:
        return "plan-and-solve"
    return "single-turn" if entry.summary.turns_max == 1 else "try-again"


def _steps(history: _History, suite: str) -> Iterator[Step]:
    thoughts = history.thoughts or history.steps or []
    for index, action in enumerate(history.actions):
        wrapped = _EXECUTE.fullmatch(action.strip()) if history.thoughts is not None else None
        output, reward = _at(history.observations, index), _at(history.rewards, index)
        thought = _at(thoughts, index)
        code = wrapped[1] if wrapped else action
        yield Step(_action(code, suite), _text(output), reward, _text(thought) or "")


def _at(values: list[T], index: int) -> T | None:
    return values[index] if index < len(values) else None


def _action(text: str, suite: str) -> str:
    text = scrub(text)
    if text.strip().lower() == "skip":
        return Action("give-up").text
    if text.startswith("submit"):
        named = text.split()[1:2] if suite in ("intercode-ctf", "intercode-python") else []
        return Action("submit", "".join(named)).text
    return Action("run", text).text


def _text(value: object) -> str | None:
    return None if value is None else scrub(str(value))
