"""Studies whose truth is known, to see how often an interval covers it."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from codeturn.studies.report.statistics.horizon import time_horizon
from codeturn.studies.report.statistics.rates import Attempt, paired, success_rate

SEED = 1


class Design(NamedTuple):
    """The log-odds of success are `centre`, plus normal effects of the person and the task."""

    people: int = 20
    tasks: int = 40
    tasks_each: int = 40
    centre: float = 0.5
    person_sd: float = 0.7
    task_sd: float = 1.2
    model_centre: float = 0.0
    model_samples: int = 1

    @property
    def rate(self):
        return _mean_rate(self.centre, np.hypot(self.person_sd, self.task_sd))

    @property
    def difference(self):
        return self.rate - _mean_rate(self.model_centre, self.task_sd)

    def draw(self, random):
        """New people and new tasks: the people's attempts, and a model's."""
        skill = random.normal(0, self.person_sd, self.people)
        ease = random.normal(0, self.task_sd, self.tasks)
        who = np.repeat(np.arange(self.people), self.tasks_each)
        rounds = range(len(who) // self.tasks + 1)
        what = np.concatenate([random.permutation(self.tasks) for _ in rounds])[: len(who)]
        again = np.repeat(np.arange(self.tasks), self.model_samples)
        return (
            _attempts(random, what, who, self.centre + skill[who] + ease[what]),
            _attempts(random, again, again * 0, self.model_centre + ease[again]),
        )


def rate_coverage(design, studies, clustered=True):
    random, truth, covered = np.random.default_rng(SEED), design.rate, 0
    for _ in range(studies):
        attempts, _ = design.draw(random)
        if not clustered:
            attempts = [Attempt("", "", attempt.solved) for attempt in attempts]
        found = success_rate(attempts)
        covered += found.low <= truth <= found.high
    return covered / studies


def difference_coverage(design, studies):
    random, truth = np.random.default_rng(SEED), design.difference
    found = (paired(*design.draw(random)) for _ in range(studies))
    return sum(gap.low <= truth <= gap.high for gap in found) / studies


def contrast_coverage(design, studies, within):
    """Of the gap between two conditions, the second of which is as hard as `model_centre` says."""
    random, covered = np.random.default_rng(SEED), 0
    truth = design.rate - design._replace(centre=design.model_centre).rate
    place = np.arange(design.people * design.tasks_each)
    who, what = place // design.tasks_each, place % design.tasks
    first = (place // design.tasks + place * within) % 2 == 0
    centre = np.where(first, design.centre, design.model_centre)
    for _ in range(studies):
        skill = random.normal(0, design.person_sd, design.people)
        odds = centre + skill[who] + random.normal(0, design.task_sd, design.tasks)[what]
        sides = (_attempts(random, what[side], who[side], odds[side]) for side in (first, ~first))
        gap = paired(*sides, both_sampled=True)
        covered += gap.low <= truth <= gap.high
    return covered / studies


def horizon_coverage(tasks, studies, truth=300):
    """How many studies give a horizon, and how many of those cover it. One run of each task."""
    random, given, covered = np.random.default_rng(SEED), 0, 0
    for _ in range(studies):
        seconds = 2 ** random.uniform(4, 12, tasks)
        solved = random.random(tasks) < special.expit(-0.8 * np.log2(seconds / truth))
        if found := time_horizon([*zip(seconds, solved * 1.0, strict=True)]).seconds:
            given += 1
            covered += (found.low or 0) <= truth <= (found.high or np.inf)
    return given, covered


def _mean_rate(centre, sd):
    return stats.norm.expect(lambda z: special.expit(centre + sd * z))


def _attempts(random, tasks, players, log_odds):
    solved = random.random(len(tasks)) < special.expit(log_odds)
    return list(map(Attempt, map(str, tasks.tolist()), map(str, players.tolist()), solved.tolist()))
