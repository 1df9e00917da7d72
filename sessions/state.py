"""A session at one moment: the fold of its events, for the live screen, replay and analysis."""

from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

from codeturn.sandbox.records import Record
from codeturn.sessions import events
from codeturn.sessions.actions import Action, InvalidAction, parse_action
from codeturn.sessions.events import Actor, Event, Replied, Status, Usage
from codeturn.sessions.rules import Rules
from codeturn.tasks.environments import environment_of
from codeturn.tasks.model import TaskView
from codeturn.tasks.outcome import Answer, Outcome, Score, failure_class

Number = TypeVar("Number", int, float)


class Turn(Record, frozen=True):
    number: int
    action: str
    actor: Actor
    at: float | None
    active: float | None
    outcome: Outcome | None = None
    """None while the action runs, or if we were killed before it ended."""
    reply: Replied | None = None
    proposed: str | None = None
    takes: str | None = None
    """What the task's checks name, which decides how `action` is read."""
    earlier: tuple[Replied, ...] = ()
    """Replies before `reply` that led to no action: a plan, or an empty one."""

    @property
    def replies(self) -> tuple[Replied, ...]:
        return (*self.earlier, self.reply) if self.reply else ()

    @property
    def parsed(self) -> Action | None:
        """None if the action had no effect, being invalid or lost."""
        if self.outcome and (self.outcome.invalid or self.outcome.lost):
            return None
        try:
            return parse_action(self.action, self.takes)
        except InvalidAction:
            return None


class Handover(Record, frozen=True):
    after: int
    """How many turns had been taken."""
    to: Actor
    settings: dict[str, Any]
    hint: str


class State(Record, frozen=True):
    start: events.Started
    turns: tuple[Turn, ...] = ()
    reply: Replied | None = None
    """A model's reply that no turn has followed: one waiting to run, or the one that submitted."""
    end: events.Ended | None = None
    scores: dict[str, Score] = {}
    """The newest from each grader."""
    active: float | None = None
    paused: bool = False
    checks_used: int = 0
    usage: Usage | None = None
    mixed: bool = False
    """Someone other than the player acted, so this is nobody's result."""
    differing_turns: tuple[int, ...] = ()
    """Turns that came out differently when the sandbox was last restored."""
    forked_at: int | None = None
    """How many of the turns are the parent's."""
    differing_from_parent: tuple[int, ...] = ()
    handovers: tuple[Handover, ...] = ()
    noticed: tuple[events.Noticed, ...] = ()
    notes: tuple[events.Noted, ...] = ()
    """Those that stand, by turn."""
    curve: events.Charted | None = None
    earlier: tuple[Replied, ...] = ()
    """Like a turn's, for the turn to come."""

    @property
    def replies(self) -> tuple[Replied, ...]:
        """Those that no turn has followed."""
        return (*self.earlier, self.reply) if self.reply else ()

    @property
    def id(self) -> str:
        return self.start.id

    @property
    def task(self) -> TaskView:
        return self.start.task

    @property
    def player(self) -> Actor:
        return self.start.player

    @property
    def rules(self) -> Rules:
        return self.start.rules

    @property
    def holder(self) -> Actor:
        """Whose turn it is: the player's, unless the session was handed to another."""
        return self.handovers[-1].to if self.handovers else self.player

    @property
    def strategy(self) -> str | None:
        strategy = self.start.settings.get("strategy")
        return strategy if isinstance(strategy, str) else None

    @property
    def status(self) -> Status:
        return self.end.status if self.end else "open"

    @property
    def solved(self) -> bool | None:
        """None until there is a verdict. A failure of ours gives none."""
        return self.end.solved if self.end else None

    @property
    def failure(self) -> str | None:
        """The class of a failed answer: an exception's name, `Timeout` or `WrongAnswer`."""
        if self.solved is not False:
            return None
        graded = (self.scores[grader] for grader in ("strict", "paper") if grader in self.scores)
        return next(filter(None, map(failure_class, graded)), None)

    @property
    def turns_left(self) -> int:
        return self.rules.max_turns - len(self.turns)

    @property
    def checks_left(self) -> int:
        return self.rules.max_checks - self.checks_used if self.rules.allows_checks else 0

    def answer(self, named_turn: int | None = None, text: str = "") -> Answer:
        """What is handed in: the last code that was run, and the solution, up to `named_turn`.

        Without `text`, a flag is the last one that was checked.
        """
        turn = solution = None
        environment = environment_of(self.task)
        for earlier in reversed(self.turns[:named_turn]):
            has_the_rest = text if environment.takes == "flag" else not environment.has_solution
            if turn and (has_the_rest or solution is not None):
                break
            if earlier.outcome is None:
                continue
            action = earlier.parsed if turn is None or earlier.takes == "flag" else None
            if turn is None and action and action.kind == "run":
                turn = earlier
            if earlier.takes == "flag" and action and action.kind in ("check", "submit"):
                text = text or action.body
            if solution is None:
                solution = earlier.outcome.solution
        if turn is None:
            return Answer(solution=solution or "", text=text)
        return Answer(turn.number, turn.outcome, solution or "", text)


class Fold:
    """A state that takes events one by one, each at the same cost however many came before."""

    def __init__(self, first: Event) -> None:
        if not isinstance(first, events.Started):
            raise ValueError("a session's first event must be its start")
        self.earlier: list[Turn] = []
        self.head = State(first, active=first.active)
        """The state, less the `earlier` turns: all but its last."""

    def add(self, event: Event) -> None:
        self.head = head = apply(self.head, event, len(self.earlier))
        if len(head.turns) > 1:
            self.earlier.append(head.turns[0])
            self.head = replace(head, turns=head.turns[1:])

    @property
    def state(self) -> State:
        return replace(self.head, turns=(*self.earlier, *self.head.turns))


def fold(log: Iterable[Event]) -> State:
    first, *rest = log
    folding = Fold(first)
    for event in rest:
        folding.add(event)
    return folding.state


def apply(state: State, event: Event, left_out: int = 0) -> State:
    """`left_out` counts the turns that came before those in `state`."""
    taken = left_out + len(state.turns)
    if event.active is not None:
        state = replace(state, active=event.active)
    match event:
        case events.Replied():
            usage = _total(state.usage, event.usage)
            return replace(state, reply=event, earlier=state.replies, usage=usage)
        case events.Acted(action=action, actor=actor, proposed=proposed):
            turn = Turn(
                *(taken + 1, action, actor, event.at, event.active),
                reply=state.reply,
                proposed=proposed,
                takes=environment_of(state.task).takes,
                earlier=state.earlier,
            )
            turns = (*state.turns, turn)
            return replace(_heard_from(state, actor), turns=turns, reply=None, earlier=())
        case events.Observed(outcome=outcome):
            return replace(
                _heard_from(state, event.actor),
                turns=(*state.turns[:-1], replace(state.turns[-1], outcome=outcome)),
                checks_used=state.checks_used + (outcome.score is not None),
            )
        case events.Paused():
            return replace(state, paused=True)
        case events.Resumed():
            return replace(state, paused=False)
        case events.Restored(differing_turns=differing):  # This reopens a session after an error.
            differing = tuple(sorted({*differing, *state.differing_from_parent}))
            return replace(state, paused=False, end=None, differing_turns=differing)
        case events.Ended():
            return replace(_heard_from(state, event.actor), end=event, paused=False)
        case events.Scored(score=score):
            return replace(state, scores=state.scores | {score.grader: score})
        case events.Forked(differing_turns=differing):  # What the parent spent is counted there.
            return replace(state, forked_at=taken, usage=None, differing_from_parent=differing)
        case events.Handed(to=to, settings=settings, hint=hint):
            handovers = (*state.handovers, Handover(taken, to, settings, hint))
            mixed = state.mixed or bool(hint)
            return replace(state, handovers=handovers, reply=None, earlier=(), mixed=mixed)
        case events.Noticed():
            return replace(state, noticed=(*state.noticed, event))
        case events.Noted():
            return replace(state, notes=_with_note(state.notes, event))
        case events.Charted():
            return replace(state, curve=event)
    raise ValueError("a session starts only once")


def _with_note(notes: Iterable[events.Noted], new: events.Noted) -> tuple[events.Noted, ...]:
    kept = [note for note in notes if (note.turn, note.actor.name) != (new.turn, new.actor.name)]
    kept += [new] * bool(new.text or new.labels)
    return tuple(sorted(kept, key=lambda note: note.turn))


def _heard_from(state: State, actor: Actor) -> State:
    return state if actor in (state.player, events.SYSTEM) else replace(state, mixed=True)


def _total(so_far: Usage | None, more: Usage) -> Usage:
    if so_far is None:
        return more
    return Usage(
        _sum(so_far.input_tokens, more.input_tokens),
        _sum(so_far.output_tokens, more.output_tokens),
        _sum(so_far.cost, more.cost),
    )


def _sum(first: Number | None, second: Number | None) -> Number | None:
    return None if first is None or second is None else first + second
