"""The one engine. It knows no player: the app, a model and a script all call `step`."""

import contextlib
from collections.abc import Callable
from typing import Self, TypeVar

from codeturn.errors import BadInput, CannotGrade, CodeturnError, SandboxError
from codeturn.sandbox.guest.wire import scrub
from codeturn.sandbox.protocol import Progress
from codeturn.sandbox.records import FileText
from codeturn.sessions import events, referee
from codeturn.sessions.actions import Action, InvalidAction
from codeturn.sessions.events import SYSTEM, Actor, Status
from codeturn.sessions.recorder import Recorder
from codeturn.sessions.stage import Stage
from codeturn.sessions.state import State, apply
from codeturn.tasks.environments.base import Allowance
from codeturn.tasks.outcome import Answer, Outcome, Score

T = TypeVar("T")

_LOST = "The sandbox failed under this action, and was rebuilt as it was before it."


class Session:
    """A live session, from `opening.start` or `opening.resume`.

    One thread drives it. Any thread may read `state` and `elapsed`, and call `interrupt`, `abort`
    and `save_draft`.
    """

    def __init__(self, recorder: Recorder, stage: Stage) -> None:
        self._recorder = recorder
        self._clock = recorder.clock
        self._stage = stage
        self._interrupter = SYSTEM
        self.actor = recorder.state.holder
        """Who acts when `step` names nobody."""
        self.cleanup = contextlib.ExitStack()
        """Closed after the session is."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> State:
        return self._recorder.state

    @property
    def done(self) -> bool:
        return self.state.status != "open"

    @property
    def elapsed(self) -> float:
        return self._clock.elapsed

    @property
    def time_left(self) -> float:
        return (self.state.rules.time_limit or float("inf")) - self.elapsed

    def watch(self, listener: Callable[[State], None]) -> None:
        """Call `listener`, on the driving thread, after each commit."""
        self._recorder.listeners.append(listener)

    def step(self, text: str, actor: Actor | None = None, proposed: str | None = None) -> Outcome:
        """Take one action. An invalid one costs a turn, and its outcome says what was wrong."""
        if not isinstance(text, str):
            raise BadInput(f"An action is a string, not {type(text).__name__}.")
        return self._act(scrub(text), actor or self.actor, proposed, None)

    def forfeit(self, problem: str) -> Outcome:
        """Spend a turn on a reply that held no action."""
        return self._act("", self.actor, None, problem)

    def note_reply(self, reply: events.Replied) -> None:
        self._recorder.record(reply, hold=True)

    def hand_over(self, handed: events.Handed) -> None:
        self._recorder.record(handed)
        self.actor = handed.to

    def notice(self, noticed: events.Noticed) -> None:
        self._recorder.record(noticed, hold=True)

    def interrupt(self, actor: Actor | None = None) -> None:
        """Stop the code that is running. It still counts as a turn."""
        self._interrupter = actor or SYSTEM
        self._stage.interrupt()

    def pause(self) -> None:
        """Stop the clock, and the sandbox's background jobs with it."""
        if not self.done and not self.state.paused:
            self._recorder.record(events.Paused("pause"))
            self._clock.stop()
            self._freeze(True)

    def unpause(self) -> None:
        if self.state.paused:
            self._recorder.record(events.Resumed())
            self._freeze(False)
            self._clock.start()

    def enforce_time_limit(self) -> None:
        """Work that has run out of time is kept and graded."""
        if self.time_left <= 0:
            self.end_at_limit("The time limit was reached.")

    def end_at_limit(self, reason: str) -> None:
        """Grade the work as it stands, because a limit allows no more."""
        if not self.done:
            self._finish("limit", SYSTEM, reason=reason)

    def fail(self, reason: str) -> None:
        """End without a verdict, for a fault that is not the player's. This can be resumed."""
        self._clock.stop()
        self._recorder.record(events.Ended("error", None, reason=scrub(reason)), hold=True)

    def read_file(self, path: str) -> FileText:
        return self._surviving(lambda: self._stage.environment.read(path))

    def completions(self, prefix: str) -> list[str]:
        return self._surviving(lambda: self._stage.environment.completions(prefix))

    def save_draft(self, text: str, file: str) -> None:
        """Keep unsent text, an open file and the clock's reading, so that a crash loses none."""
        self._recorder.save_draft(scrub(text), scrub(file))

    def abort(self) -> None:
        """End the sandbox now. A turn that was running is run again when the session resumes."""
        self._clock.stop()
        self._stage.close()

    def close(self) -> None:
        """Leave. A session that has not ended stays open in the log, to be resumed."""
        with self.cleanup:
            self.abort()
            self._recorder.close()

    def settle(self, progress: Progress | None = None) -> None:
        """Write what the log refused, rebuild a failed sandbox, and finish an unfinished turn."""
        self._recorder.record()
        if not self._stage.ready:
            self._restore(progress)
        if self.state.turns and self.state.turns[-1].outcome is None:
            if progress:
                count = len(self.state.turns)
                progress(count - 1, count, f"Running turn {count}, which was cut off")
            self._finish_turn(self.state.turns[-1].parsed, "There was no valid action.")
        self._end_if_due()

    def _act(self, text: str, actor: Actor, proposed: str | None, problem: str | None) -> Outcome:
        if self.done:
            raise BadInput(f"This session is over ({self.state.status}).")
        if self.state.paused:
            raise BadInput(f"This session is {'closed' if self._stage.closed else 'paused'}.")
        self.settle()
        self.enforce_time_limit()
        if not self.done:
            action = None
            try:
                action = None if problem else referee.allowed_action(self.state, text)
            except InvalidAction as error:
                problem = str(error)
            if action and not action.takes_a_turn:
                status: Status = "submitted" if action.kind == "submit" else "gave-up"
                self._finish(status, actor, action)
            elif self.state.turns_left <= 0:
                self._finish("limit", SYSTEM, reason=referee.TURN_LIMIT)
            else:
                self._recorder.record(events.Acted(text, proposed, actor=actor))
                outcome = self._finish_turn(action, problem or "")
                self._end_if_due()
                return outcome
        return referee.verdict(self.state)

    def _finish_turn(self, action: Action | None, problem: str) -> Outcome:
        broken = None
        try:
            outcome = self._outcome(action) if action else referee.refusal(problem)
        except CannotGrade as error:
            outcome, broken = Outcome(notes=(str(error),)), error
        actor = self._interrupter if outcome.stopped == "interrupt" else SYSTEM
        self._recorder.record(events.Observed(outcome, actor=actor), hold=True)
        if broken:
            self.fail(str(broken))
        return outcome

    def _outcome(self, action: Action) -> Outcome:
        rules = self.state.rules
        if action.kind in ("check", "submit"):
            return referee.feedback(self._grade(self.state.answer(action.turn, action.body)), rules)
        timeout = max(0.1, min(rules.timeout, round(self.time_left, 1)))
        allowance = Allowance(len(self.state.turns), timeout, rules.max_output)
        for _ in range(2):
            try:
                return self._scored(self._stage.perform(action, allowance))
            except SandboxError:
                self._restore()
        return Outcome(notes=(_LOST,), lost=True)

    def _scored(self, outcome: Outcome) -> Outcome:
        if not referee.is_scored(self.state, outcome):
            return outcome
        answer = apply(self.state, events.Observed(outcome)).answer()
        with self._clock.stopped():
            return referee.rewarded(outcome, self._stage.environment.paper(answer))

    def _end_if_due(self) -> None:
        if due := referee.ending(self.state):
            self._finish(due[0], SYSTEM, reason=due[1])

    def _finish(
        self, status: Status, actor: Actor, action: Action | None = None, reason: str = ""
    ) -> None:
        self._clock.stop()
        state, named_turn = self.state, action.turn if action else None
        answer = state.answer(named_turn, action.body if action else "")
        try:
            final = referee.without_an_answer(state) if status == "gave-up" else self._grade(answer)
        except CannotGrade as error:
            self.fail(str(error))
            return
        except CodeturnError:  # The session stays open, so the player can submit again.
            self._clock.start()
            raise
        scores = referee.best_of_turns(state, final)
        solved = referee.deciding(scores, state.rules).value == 1
        ended = events.Ended(status, solved, named_turn, reason, answer.text, actor=actor)
        self._recorder.record(*map(events.Scored, scores), ended, hold=True)

    def _grade(self, answer: Answer) -> tuple[Score, ...]:
        grader = self.state.rules.grader
        return self._surviving(lambda: self._stage.environment.grade(answer, grader))

    def _surviving(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except SandboxError:
            self._restore()
            return work()

    def _restore(self, progress: Progress | None = None) -> None:
        if self._stage.closed:
            raise SandboxError("The session is closed.")
        with self._clock.stopped():
            differing = self._stage.restore(self.state, progress)
        self._recorder.record(events.Restored(self._stage.provenance, differing), hold=True)

    def _freeze(self, frozen: bool) -> None:
        with contextlib.suppress(SandboxError):  # The next action rebuilds it.
            self._stage.environment.freeze(frozen)
