"""Leads a participant through a practice task, one piece of advice at a time."""

from collections.abc import Mapping

from codeturn.sessions.state import State
from codeturn.tasks.environments import environment_of

_FIRST = {
    "bash": "Type `ls` below and press Enter. Each thing that you run takes one turn.",
    "sql": "Type `SHOW TABLES;` below and press Enter. Each thing that you run takes one turn.",
    "python": "Type `1 + 1` below and press Enter. Each thing that you run takes one turn.",
}


def advice(state: State, keymap: Mapping[str, list[str]]) -> str:
    key = {name: f"`{keys[0]}`" for name, keys in keymap.items()}
    if not state.rules.interactive:
        return f"Guide: write your solution, then hand it in with Save ({key['save']})."
    if not state.turns:
        return f"Guide: read the task. {_FIRST[state.task.language]}"
    checks = [turn.outcome.score for turn in state.turns if turn.outcome]
    if checks[-1:] == [1] or not state.turns_left:
        return (
            f"Guide: try Pause ({key['pause']}), which stops the clock and hides the task. Then"
            f" Submit ({key['submit']}), which shows what you are handing in."
        )
    work = "Now solve the task. The lower edge of the editor says what would be handed in."
    if environment_of(state.task).has_solution:
        work = f"Now define what the task asks for, below or in Solution ({key['solution']})."
    if state.checks_left:
        return f"Guide: {work} Check ({key['check']}) tests your answer; you have few checks."
    return f"Guide: {work} Pause ({key['pause']}) if you need to, and Submit ({key['submit']})."
