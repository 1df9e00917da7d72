"""Graded samples as the `_eval_results.json` that BigCodeBench's own tool writes."""

import time
from collections.abc import Iterable
from typing import Any

from codeturn.sessions.formats.samples import upstream_id
from codeturn.studies.grading import Graded


def results(all_graded: Iterable[Graded]) -> dict[str, Any]:
    by_task: dict[str, list[dict[str, Any]]] = {}
    for graded in all_graded:
        task = graded.sample.task
        status, details = _verdict(graded)
        by_task.setdefault(upstream_id(task), []).append(
            {
                "task_id": upstream_id(task),
                "solution": task.prelude + graded.sample.answer,
                "status": status,
                "details": details,
            }
        )
    return {"date": time.strftime("%Y-%m-%d %H:%M"), "eval": by_task}


def _verdict(graded: Graded) -> tuple[str, dict[str, str]]:
    """By the paper's score. The format has no word for a task that cannot be graded."""
    state = graded.state
    if state.solved is None:
        return "fail", {"ALL": state.end.reason if state.end else ""}
    scores = [state.scores[grader] for grader in ("paper", "strict") if grader in state.scores]
    if scores[0].value == 1:
        return "pass", {}
    failed = [result for score in scores for result in score.results if result.status != "pass"]
    status = "timeout" if any(result.status == "timeout" for result in failed) else "fail"
    return status, {result.name.rpartition(".")[2]: result.message for result in failed}
