"""Python grading. Strict: every test ran, in a clean sandbox, and passed."""

from codeturn.errors import CannotGrade
from codeturn.sandbox.records import TestResult, TestRun
from codeturn.tasks.graders.python_plan import plan
from codeturn.tasks.model import Task
from codeturn.tasks.outcome import Answer, Score, strict
from codeturn.tasks.worlds.base import Role
from codeturn.tasks.worlds.bench import Benches

VERSION = 3

PAPER_LIMITS: dict[str | None, float] = {"humaneval": 3, "pro": 3, "lite-pro": 30}
_LACKS = ("ModuleNotFoundError", "ImportError")


def grade(benches: Benches, answer: Answer) -> tuple[Score, ...]:
    """The strict score first. A failure is the player's only if the reference passes here."""
    task, conditions = benches.task, benches.conditions
    is_reference = answer.solution == task.reference and not (
        answer.text or conditions.test_timeout
    )
    timeout = conditions.test_timeout or task.test_timeout
    run = _run(benches, "reference" if is_reference else "player", answer, timeout)
    scores = [strict(VERSION, run.results)]
    if is_reference:
        _require_passed(task, run)
    if is_reference or not scores[0].value:
        conditions.shared.once(("sound", task.hash), lambda: is_reference or _is_sound(benches))
    if task.benchmark:
        scores.append(_paper(task, run))
    if len(task.functions) == 2:
        scores.append(Score("calls-first", VERSION, float(run.called_first)))
    return tuple(scores)


def _run(benches: Benches, role: Role, answer: Answer, timeout: float) -> TestRun:
    planned = plan(benches.task, answer, watch_network=role == "reference")
    for _ in range(2):  # A host that is short of memory kills the tests first, so they run again.
        run = benches.run(role, planned, timeout)
        if not run.killed:
            break
    return run


def _paper(task: Task, run: TestRun) -> Score:
    passed = [result.status == "pass" or _is_excused(task, result) for result in run.results]
    if task.benchmark == "intercode":
        return Score("paper", VERSION, sum(passed) / len(passed))
    limit = PAPER_LIMITS.get(task.benchmark)
    if limit and all(passed) and run.duration > limit:
        late = f"The tests took {run.duration:.1f} s, and the paper allows {limit:g} s."
        return Score("paper", VERSION, 0.0, (TestResult("time", "timeout", late),))
    return Score("paper", VERSION, float(all(passed)))


def _is_excused(task: Task, result: TestResult) -> bool:
    """BigCodeBench asks only for no failure and no error."""
    return task.benchmark == "bigcodebench" and result.error == "SkipTest"


def _is_sound(benches: Benches) -> bool:
    task = benches.task
    _require_passed(
        task, _run(benches, "reference", Answer(solution=task.reference), task.test_timeout)
    )
    return True


def _require_passed(task: Task, run: TestRun) -> None:
    if failed := [result for result in run.results if result.status != "pass"]:
        raise _fault(task, failed, run.reached_for)


def _fault(task: Task, failed: list[TestResult], host: str | None) -> CannotGrade:
    """What is wrong with a task whose reference has these failures."""
    lacking = [result for result in failed if result.error in _LACKS]
    first = (lacking or failed)[0]
    last_line = first.message.strip().rpartition("\n")[2]
    # Other messages could quote the reference, and the player reads this one.
    cause = last_line if lacking or first.error is None else first.error
    flag = "cannot-grade" if lacking else "reference-fails"
    if host and not lacking:
        flag, cause = "needs-network", f"it needs a network, to reach {host}"
    detail = _ending(first) if flag == "reference-fails" else cause
    opening = f"{task.name} cannot be graded here. Its reference fails {first.name}"
    return CannotGrade(f"{opening}: {cause}", flag, f"{opening}: {detail}")


def _ending(result: TestResult) -> str:
    """The exception, and the line that raised it if the exception says nothing itself."""
    lines = [line for line in result.message.splitlines() if line.strip("^~ ")]
    start = result.message.rfind(f"{result.error}: ")
    said = result.message[start:] if start >= 0 else " at ".join(lines[:-3:-1])
    return " ".join(said.split())[:300]
