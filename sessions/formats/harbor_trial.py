"""What Harbor keeps beside an ATIF trajectory: the task's name, the verdict and any failure."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from codeturn.sessions.events import Status
from codeturn.sessions.formats.values import values_in


class Trial(NamedTuple):
    suite: str = "atif"
    task: str = ""
    status: Status = "submitted"
    reward: float | None = None
    reason: str = ""


class _Verified(msgspec.Struct):
    rewards: dict[str, float] | None = None


class _Failure(msgspec.Struct):
    exception_type: str = ""
    exception_message: str = ""


class _Result(msgspec.Struct):
    """Of a trial, or of one of its steps."""

    source: str | None = None
    task_name: str = ""
    step_name: str = ""
    verifier_result: _Verified | None = None
    exception_info: _Failure | None = None
    step_results: list["_Result"] | None = None


def trial_of(path: Path) -> Trial:
    """Harbor writes TRIAL/result.json, and TRIAL/[steps/STEP/]agent/trajectory.json."""
    agent = path.absolute().parent
    is_main = path.name.startswith("trajectory.") and "summarization" not in path.name
    step = agent.parent.name if agent.parent.parent.name == "steps" else ""
    result = (agent.parents[2] if step else agent.parent) / "result.json"
    if agent.name == "agent" and is_main and result.is_file():
        for value in values_in(result):
            return _trial(value.read_as(_Result, "a result of Harbor's"), step)
    return Trial()


def _trial(whole: _Result, step: str) -> Trial:
    steps = {result.step_name: result for result in whole.step_results or []}
    result = steps.get(step, _Result()) if step else whole
    rewards = (result.verifier_result or _Verified()).rewards or {}
    trial = Trial(
        "-".join(filter(None, ["atif", (whole.source or "").rpartition("/")[2]])),
        "-".join(filter(None, [whole.task_name, step])),
        reward=next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward"),
    )
    if not (failure := result.exception_info):
        return trial
    trial = trial._replace(reason=f"{failure.exception_type}: {failure.exception_message}")
    if failure.exception_type == "AgentTimeoutError":
        return trial._replace(status="limit")
    # Harbor grades what an agent that failed had done, and that verdict stands.
    return trial._replace(status="error") if trial.reward is None else trial
