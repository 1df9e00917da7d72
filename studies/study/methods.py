"""A study's methods paragraph, and a reporting checklist.

The checklist's topics follow Wei et al. (2025), "Recommendations and Reporting Checklist for
Rigorous & Transparent Human Baselines in Model Evaluations", arXiv 2506.13776.
"""

from codeturn.sandbox.records import Record
from codeturn.sessions.store.log import Log
from codeturn.studies.study import freezing
from codeturn.studies.study.facts import Facts
from codeturn.studies.study.ledger import Ledger

_CLOCK = "The clock ran only while a task was on show, and work that ran out of time was graded."


class Methods(Record, frozen=True):
    paragraph: str
    checklist: tuple[tuple[str, str], ...]
    """Each item, and its answer."""


def methods(log: Log, study: str) -> Methods:
    ledger = Ledger(log, freezing.load(log, study))
    facts, about = Facts(ledger), ledger.study.design.file.about

    def stated(key: str) -> str:
        return getattr(about, key).strip() or f"Not stated. Give `{key}` under [about]."

    checklist = {
        "Tasks": facts.tasks(),
        "Assignment and order": facts.assignment(),
        "Power": facts.power(),
        "Freezing and amendments": facts.freezing(),
        "Preregistration": stated("preregistration"),
        "Piloting": stated("piloting"),
        "Ethics review": stated("ethics"),
        "Funding": stated("funding"),
        "Population": stated("population"),
        "Recruitment": stated("recruitment"),
        "Eligibility": stated("eligibility"),
        "Pay": stated("compensation"),
        "Consent and completion": facts.participants(),
        "Background": facts.background(),
        "Training": facts.practice(),
        "Sample reached": facts.results(),
        "Models": facts.models(),
        "Instructions": facts.instructions(),
        "Interface and tools": facts.setting(),
        "Outside help": stated("outside_help"),
        "Effort allowed": facts.limits(),
        "Time and attention": facts.time(),
        "Participants' explanations": facts.follow_up(),
        "Scoring": facts.scoring(),
        "Exclusions": facts.exclusions(),
        "Uncertainty": "codeturn's report gives 95% intervals, and pairs people and models by task.",
        "Data and materials": "codeturn's anonymised bundle holds the design, results and turns.",
    }
    told = (
        *("Tasks", "Consent and completion", "Training", "Assignment and order", "Effort allowed"),
        *("Scoring", "Sample reached", "Exclusions", "Models", "Freezing and amendments", "Power"),
    )
    sentences = [checklist[item] for item in told]
    sentences.insert(told.index("Scoring"), _CLOCK)
    return Methods(" ".join(sentences), tuple(checklist.items()))
