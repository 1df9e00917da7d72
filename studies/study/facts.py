"""Sentences about a study, each filled in from the log. The paragraph and checklist share them."""

import statistics
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from codeturn.sessions.display import clock, counted
from codeturn.sessions.rules import Rules
from codeturn.sessions.timing import timing
from codeturn.studies.study import estimates, scope, tables
from codeturn.studies.study.answers import answers
from codeturn.studies.study.estimates import Size
from codeturn.studies.study.ledger import Ledger
from codeturn.studies.study.tables import Consent, Withdrawal


class Facts:
    """Figures are people's. Scripted participants are only ever counted apart, as scripted."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._log, self._study = ledger, ledger.log, ledger.study
        self._design = ledger.study.design
        self._people = {name: p for name, p in ledger.people.items() if not p.scripted}
        self._consents = [
            c for c in tables.select(self._log, Consent) if c.participant in self._people
        ]
        self._attempts = [a for a in ledger.attempts if a.participant in self._people]
        self._results = list(filter(ledger.is_result, self._attempts))
        self._models = [
            s for s in scope.model_sessions(ledger) if s.solved is not None and not s.mixed
        ]

    def participants(self) -> str:
        agreed = {consent.participant for consent in self._consents if consent.agreed}
        declined = {consent.participant for consent in self._consents} - agreed
        finished = sum(person.finished_at is not None for person in self._people.values())
        withdrawn = len(
            tables.select(self._log, Withdrawal, study=self._study.name, scripted=False)
        )
        text = (
            f"Of {counted(len(self._people) + withdrawn, 'participant')} invited, {withdrawn}"
            f" withdrew and had their data erased, {len(declined)} declined, and {len(agreed)}"
            f" consented, of whom {finished} finished."
        )
        if scripted := len(self._ledger.people) - len(self._people):
            text += (
                f" The log also holds {counted(scripted, 'scripted participant')}: programs and"
                " not people, which these figures leave out."
            )
        return text

    def tasks(self) -> str:
        design, wanted = self._design, self._design.file.tasks
        source = listed(dict.fromkeys(name.partition("/")[0] for name in design.tasks))
        text = f"The study used {counted(len(design.tasks), 'task')} from {source}"
        if len(design.tasks) < design.pool:
            strata = f" stratified by {listed(wanted.stratify_by)}" * bool(wanted.stratify_by)
            text += f", a random sample{strata} (seed {design.file.seed}) of {design.pool:,}"
        if design.flagged:
            text += f", after leaving out {len(design.flagged)} that were flagged as faulty"
        return f"{text}."

    def assignment(self) -> str:
        design, plan = self._design, self._design.file.assignment
        text = (
            f"Each participant was to get {counted(design.tasks_each, 'task')}, none twice, in a"
            " seeded, counterbalanced order that gave out the least attempted task first."
        )
        if len(design.conditions) > 1:
            text += f" The conditions {listed(design.conditions)} varied {plan.conditions} participants."
        return text

    def results(self) -> str:
        if not self._results:
            return "No person has a result yet."
        people = Counter(attempt.participant for attempt in self._results)
        tasks = Counter(attempt.task for attempt in self._results)
        return (
            f"{counted(len(people), 'participant')} gave {counted(len(self._results), 'result')}"
            f" ({span(people.values())} each) on {counted(len(tasks), 'task')}"
            f" ({span(tasks.values())} for each)."
        )

    def practice(self) -> str:
        if not (count := len(self._design.practice)):
            return "There was no practice."
        return f"Participants began with {counted(count, 'practice task')}, not timed or counted."

    def limits(self) -> str:
        entries, names = self._design.tasks.values(), self._design.conditions
        each = [_limits([entry.rules[name] for entry in entries]) for name in names]
        if len(set(each)) == 1:
            return f"A task allowed {each[0]}."
        return " ".join(
            f"In {n}, a task allowed {text}." for n, text in zip(names, each, strict=True)
        )

    def instructions(self) -> str:
        told = [each for each in self._design.file.conditions if each.instructions]
        extra = (
            f" In {each.name}, people alone were also told: “{each.instructions}”" for each in told
        )
        return f"People and models are given the same task text.{''.join(extra)}"

    def scoring(self) -> str:
        graders = {r.grader for entry in self._design.tasks.values() for r in entry.rules.values()}
        return (
            f"Every attempt was graded by a program, codeturn's {listed(sorted(graders))} grader."
        )

    def models(self) -> str:
        if not self._models:
            return "No model has been run on the study's tasks and rules."
        attempted = {attempt.task for attempt in self._results}
        parts = []
        for name, runs in Counter(summary.player.name for summary in self._models).items():
            tasks = {summary.task for summary in self._models if summary.player.name == name}
            parts.append(
                f"{name} ({counted(runs, 'run')} on {counted(len(tasks), 'task')}, with"
                f" {len(tasks & attempted)} of the {len(attempted)} that people attempted)"
            )
        return f"Under the same rules, we ran {listed(parts)}."

    def power(self) -> str:
        planned = Size.planned(self._study.design_at(1))
        text = f"The design that was frozen had {_detects(planned)}"
        if self._results:
            tasks = len({attempt.task for attempt in self._results})
            people = len({attempt.participant for attempt in self._results})
            plan = Size.planned(self._design)
            attempts = len(self._results) / tasks / plan.conditions
            reached = Size(tasks, people, attempts, plan.conditions, plan.between)
            text += f"; the results so far have {_detects(reached)}"
        return f"{text}. This assumes {estimates.ASSUMPTIONS}."

    def freezing(self) -> str:
        first, *amendments = self._study.versions
        text = f"The design was frozen on {_day(first.at)} (SHA-256 {first.hash[:12]})"
        if not amendments:
            return f"{text} and never amended."
        began = min((consent.at for consent in self._consents), default=float("inf"))
        told = (
            f"on {_day(each.at)}, {'before anyone' if each.at < began else 'after people'} had"
            f" joined ({', '.join(self._study.changes_in(each))}: “{each.reason}”)"
            for each in amendments
        )
        return f"{text} and amended {listed(told)}."

    def exclusions(self) -> str:
        scripted = self._ledger.people.keys() - self._people.keys()
        theirs = {a.session for a in self._ledger.attempts if a.participant in scripted}
        reasons = Counter(
            (each.kind, each.reason)
            for each in self._ledger.exclusions.values()
            if each.subject not in scripted | theirs
        )
        if not reasons:
            return "Nothing was excluded."
        told = (f"{counted(count, kind)} (“{reason}”)" for (kind, reason), count in reasons.items())
        graded = [a for a in self._attempts if a.solved is not None and not (a.practice or a.mixed)]
        return (
            f"We excluded {listed(told)}, which took out {len(graded) - len(self._results)} of"
            f" people's {counted(len(graded), 'result')}. People solved"
            f" {sum(bool(a.solved) for a in self._results)} of those that remain, and"
            f" {sum(bool(a.solved) for a in graded)} of all."
        )

    def time(self) -> str:
        sessions = (self._log.events(a.session) for a in self._results if a.session)
        if not (timed := [each for each in map(timing, sessions) if each]):
            return "No time has been recorded yet."
        return (
            f"The median attempt took {clock(statistics.median(each.active for each in timed))}"
            f" (minutes and seconds) of active time. Of {counted(len(timed), 'attempt')},"
            f" {sum(bool(each.idle_stretches) for each in timed)} had an idle stretch,"
            f" {sum(bool(each.focus_losses) for each in timed)} lost focus and"
            f" {sum(bool(each.pastes) for each in timed)} had a large paste."
        )

    def setting(self) -> str:
        gave = {attempt.participant for attempt in self._results}
        remote = sum(self._people[name].remote for name in gave)
        starts = [self._log.load(a.session).start for a in self._results if a.session]
        versions = sorted({start.provenance.version for start in starts})
        text = f"People worked in the app of codeturn {listed(versions)}".rstrip()
        text += f", {remote} of them on their own machines" * bool(remote)
        return f"{text}; models send text to the same engine and sandbox, which has no network."

    def background(self) -> str:
        given = [a for a in answers(self._ledger) if not (a.scripted or a.excluded or a.task)]
        parts = []
        for question in self._design.file.before:
            values = [
                a.value for a in given if a.question == question.id and a.kind == question.kind
            ]
            if question.kind == "choice" and (counts := Counter(filter(None, values))):
                told = ", ".join(f"{value} {count}" for value, count in counts.most_common())
                parts.append(f"“{question.text}” {told}.")
            elif numbers := [value for value in values if isinstance(value, int | float)]:
                median = statistics.median(numbers)
                parts.append(f"“{question.text}” Median {median:g}, range {span(numbers)}.")
        return " ".join(parts) or "No answers about their background were recorded."

    def follow_up(self) -> str:
        asked = " ".join(f"“{question.text}”" for question in self._design.file.after_task)
        return f"After each task: {asked}" if asked else "Nothing was asked after a task."


def listed(items: Iterable[str]) -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def span(numbers: Iterable[float]) -> str:
    low, *_, high = sorted([*numbers] * 2)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def _limits(rules: Sequence[Rules]) -> str:
    minutes = [each.time_limit / 60 for each in rules if each.time_limit]
    checks = [each.max_checks * each.allows_checks for each in rules]
    feedback = listed(sorted({each.feedback for each in rules}))
    parts = [
        f"{span(each.max_turns for each in rules)} turns",
        f"{span(each.timeout for each in rules)} s for an action",
        f"{span(minutes)} min of active time" if minutes else "any length of time",
        f"{span(checks)} checks (feedback: {feedback})" if any(checks) else "no checks",
    ]
    return listed(parts) + ", with a score after every turn" * any(r.every_turn for r in rules)


def _detects(size: Size) -> str:
    found = estimates.detectable(size)
    text = f"a smallest detectable difference from a model of {estimates.points(found.against_a_model)}"
    if size.conditions > 1:
        text += f", and between conditions of {estimates.points(found.between_conditions)}"
    return text


def _day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))
