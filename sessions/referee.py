"""What the rules allow a player to do, and how much of a grade they let the player see."""

from codeturn.sandbox.guest.wire import clip
from codeturn.sessions.actions import Action, InvalidAction, parse_action
from codeturn.sessions.rules import Rules
from codeturn.sessions.state import State
from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.outcome import Outcome, Score

MAX_ACTION = 1_000_000
NO_ANSWER = Score("strict", 1, 0.0)


def allowed_action(state: State, text: str) -> Action:
    """Raises InvalidAction if `text` is no action, or not one that can be taken now."""
    if len(text) > MAX_ACTION:
        raise InvalidAction(f"An action can have at most {MAX_ACTION:,} characters.")
    action = parse_action(text)
    environment = ENVIRONMENTS[state.task.language]
    if action.path and not environment.has_files:
        raise InvalidAction("This task has no files to view or edit. Send a query.")
    if text.lstrip().lower().startswith(":solution") and not environment.has_solution:
        raise InvalidAction("Only Python tasks have a solution to edit. Send a command to run.")
    if action.kind == "check" and not state.checks_left:
        raise InvalidAction("There are no checks left.")
    if action.turn is not None:
        if not 1 <= action.turn <= len(state.turns):
            raise InvalidAction(f"There is no turn {action.turn} to take the answer from.")
        if not environment.has_solution and state.answer(action.turn).turn != action.turn:
            raise InvalidAction(f"Turn {action.turn} ran no code, so it cannot be the answer.")
    return action


def refusal(problem: str) -> Outcome:
    return Outcome(notes=(problem,), invalid=True)


def verdict(state: State) -> Outcome:
    """What the action that ends a session returns."""
    assert state.end is not None
    notes = (state.end.reason,) if state.end.reason else ()
    if state.solved is None:
        return Outcome(notes=notes)
    output = "Solved.\n" if state.solved else "Not solved.\n"
    return Outcome(output, notes=notes, score=state.scores["strict"].value)


def feedback(score: Score, rules: Rules) -> Outcome:
    """The outcome of a check."""
    results = score.results if rules.feedback == "tests" else ()
    lines = ["The check passed." if score.value == 1 else "The check failed."]
    for result in results:
        lines.append(f"{result.status}: {result.name}")
        lines += [f"    {line}" for line in result.message.splitlines()]
    output, omitted = clip("\n".join(lines) + "\n", rules.max_output)
    return Outcome(output, omitted=omitted, score=score.value, results=results)
