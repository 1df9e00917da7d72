"""Sentences about what a design plans, for the methods paragraph and the checklist."""

from collections.abc import Iterable, Sequence

from codeturn.sessions.display import counted
from codeturn.sessions.rules import Rules
from codeturn.studies.study.design import Design


def tasks(design: Design) -> str:
    by = design.file.tasks.stratify_by
    source = listed(dict.fromkeys(name.partition("/")[0] for name in design.tasks))
    text = f"The study used {counted(len(design.tasks), 'task')} from {source}"
    if len(design.tasks) < design.pool:
        strata = f", stratified by {listed(by)}" * bool(by)
        text += f", drawn at random from {design.pool:,} (seed {design.file.seed}{strata})"
    if design.flagged:
        text += f", after leaving out {len(design.flagged)} flagged as faulty"
    return f"{text}."


def assignment(design: Design) -> str:
    text = (
        f"Each participant was to get {counted(design.tasks_each, 'task')}, none twice, in a"
        " seeded, counterbalanced order that gave out the least attempted task first."
    )
    if len(design.conditions) > 1:
        how = design.file.assignment.conditions
        text += f" The conditions {listed(design.conditions)} varied {how} participants."
    return text


def practice(design: Design) -> str:
    if not design.practice:
        return "There was no practice."
    count = counted(len(design.practice), "practice task")
    return f"Participants began with {count}, with no time limit and not counted."


def limits(design: Design) -> str:
    each = {
        name: _limits([entry.rules[name] for entry in design.tasks.values()])
        for name in design.conditions
    }
    if len(set(each.values())) == 1:
        return f"A task allowed {each[design.conditions[0]]}."
    return " ".join(f"In {name}, a task allowed {text}." for name, text in each.items())


def instructions(design: Design) -> str:
    same = "People and models get the same task text; the report's parity table has the details."
    return same + "".join(
        f" In {each.name}, people alone were also told: “{each.instructions}”"
        for each in design.file.conditions
        if each.instructions
    )


def scoring(design: Design) -> str:
    graders = {rules.grader for entry in design.tasks.values() for rules in entry.rules.values()}
    return f"Every attempt was graded by a program, codeturn's {listed(sorted(graders))} grader."


def follow_up(design: Design) -> str:
    asked = " ".join(f"“{question.text}”" for question in design.file.after_task)
    return f"After each task: {asked}" if asked else "Nothing was asked after a task."


def listed(items: Iterable[str]) -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def span(numbers: Iterable[float]) -> str:
    ordered = sorted(numbers)
    return " to ".join(dict.fromkeys(f"{end:g}" for end in (ordered[0], ordered[-1])))


def _limits(rules: Sequence[Rules]) -> str:
    seconds = [each.time_limit for each in rules if each.time_limit]
    checks = [each.max_checks * each.allows_checks for each in rules]
    feedback = listed(sorted({each.feedback for each in rules}))
    parts = [
        f"{span(each.max_turns for each in rules)} turns",
        f"{span(each.timeout for each in rules)} s for an action",
        f"{span(seconds)} s of active time" if seconds else "any length of time",
        f"{span(checks)} checks (feedback: {feedback})" if any(checks) else "no checks",
    ]
    return listed(parts) + ", with a score after every turn" * any(r.every_turn for r in rules)
