from typing import Any

import click

from codeturn.cli import options, rerunning
from codeturn.cli.output import print_json, print_text

_ANOTHER_RUN = "It went differently this time, to another verdict. --anyway stores that."


@click.command(
    epilog=options.examples("codeturn score 3f9a --curve", "codeturn score --suite starter")
)
@click.option("--curve", is_flag=True, help="Grade the state after every turn too.")
@click.option(
    "--anyway", is_flag=True, help="Store even the scores of a run that went differently."
)
@rerunning.choosing
def score(curve: bool, anyway: bool, as_json: bool, **given: Any) -> None:
    """Grade logged sessions again, and add the scores to the log.

    With no ID, this takes all that the filters match. Earlier scores and verdicts stay as they are.
    """
    from codeturn.sessions.display import counted, verdict
    from codeturn.sessions.store.log import Log
    from codeturn.studies.verifying import keep_scores

    problems = []
    kept = changed = 0
    with Log(given["db"], writable=False) as log:
        for each in rerunning.run_again(given, log, charting=curve, only_ended=not curve):
            state, again = each.state, each.again
            stored = keep_scores(log, each, anyway)
            kept += stored
            changed += stored and each.solved != state.solved
            problems += [each.problem] * (again is None)
            scores = {score.grader: score.value for score in again.scores} if again else {}
            values = again.curve.values if again and again.curve else None
            reason = "" if stored else each.problem or _ANOTHER_RUN
            if as_json:
                print_json(
                    {"id": state.id, "task": state.task.name, "logged_solved": state.solved}
                    | {"solved": each.solved, "scores": scores, "curve": values, "stored": stored}
                    | {"first_divergence": each.first_divergence, "reason": reason}
                )
                continue
            shown = [f"{grader} {value:.3g}" for grader, value in scores.items()]
            line = " · ".join([verdict(each.solved), *shown, *filter(None, [reason])])
            print_text(f"{state.id[:8]}  {state.task.name}  {line}")
            for grader, points in (values or {}).items():
                text = " ".join("?" if point is None else f"{point:.2g}" for point in points)
                print_text(f"    {grader}, from turn 0: {text}")
    print_text(f"Scored {counted(kept, 'session')}; {changed:,} with another verdict.", err=True)
    rerunning.exit_if_any(problems)
