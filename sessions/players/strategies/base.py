"""The default strategy, and all that another can change."""

from typing import Any, ClassVar

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.events import Actor, Message, Replied
from codeturn.sessions.players import aids, prompts, stint
from codeturn.sessions.players.answers import extract_answer
from codeturn.sessions.players.approach import Approach
from codeturn.sessions.players.replies import Extracted, extract_action
from codeturn.sessions.state import State, Turn

_ONE_ATTEMPT = (
    "Solve the task in Python. Reply with the whole program, imports included, in one fenced code"
    " block. Hidden tests will run it. You have one attempt, and cannot run code first."
)


class Strategy:
    """It holds nothing of a session: the state says where things stand, under whatever rules."""

    about: ClassVar[str] = "Thinks, acts, and decides when to submit"
    version: ClassVar[int] = 1
    """Raise this when the wording changes, so that results under different prompts stay apart."""
    at_the_limit: ClassVar[str] = "Reply with `:submit`, `:submit N` or `:give-up`."

    def __init__(self, approach: Approach) -> None:
        self.approach = approach

    def rules(self, state: State) -> str:
        if prompts.only_writes(state):
            return _ONE_ATTEMPT
        return f"{prompts.setting(state)}\n\n{prompts.commands(state)}"

    def form(self, state: State) -> str:
        """How to reply."""
        if prompts.only_writes(state):
            return ""
        language = state.task.language
        return (
            "In each reply, think briefly, then give exactly one action in a fenced code block. You"
            " will then see its result. For example:\n\n"
            + prompts.fenced(prompts.FIRST_ACTIONS[language], language)
        )

    def tools(self, state: State) -> tuple[dict[str, Any], ...]:
        return ()

    def question(self, state: State) -> str:
        """What the next request ends with."""
        return ""

    def is_done(self, state: State) -> bool:
        """Whether the work is now handed in, without asking the model."""
        return False

    def is_preparing(self, state: State) -> bool:
        """Whether the reply that has just come leads to another request, and not to a turn."""
        return False

    def read(self, state: State, reply: Replied) -> Extracted:
        """Raises InvalidAction with a message for the model."""
        language, cut_off = state.task.language, stint.is_cut_off(reply)
        if prompts.only_writes(state) and self.approach != Approach():
            return extract_answer(reply.text, language, cut_off, last=True)
        return extract_action(reply.text, language, cut_off)

    def said(self, state: State, reply: Replied) -> Message:
        """A reply of the model's own, as later requests repeat it."""
        return Message("assistant", reply.text or "(no reply)")

    def voiced(self, state: State, turn: Turn) -> Message:
        """Another's action, as this strategy would have given it."""
        return Message("assistant", prompts.fenced(turn.action, state.task.language))

    def answers(self, said: Message, result: str) -> list[Message]:
        return [Message("user", result)]

    def system(self, state: State) -> str:
        approach, task = self.approach, state.task
        rules, form = self.rules(state), self.form(state)
        extras = [aids.CHAIN_OF_THOUGHT] * approach.chain_of_thought
        if approach.one_shot:
            problem, answer = aids.example(task)
            answer = prompts.fenced(answer, task.language)
            extras.append(f"Here is another task, with its answer.\n\n{problem}\n\n{answer}")
        if approach.template:
            values = {"language": task.language, "task": task.instructions}
            parts = [aids.filled(approach.template, rules=rules, format=form, **values), *extras]
        else:
            parts = [rules, *extras, form]  # Small models copy whatever comes last.
        return "\n\n".join(filter(None, parts))

    def exchange(self, state: State, turn: Turn, actor: Actor) -> list[Message]:
        """A finished turn, as the model's reply and our answer to it."""
        remark = ""
        if turn.reply and turn.reply.actor == actor and (found := self.match(state, turn)):
            said = self.said(state, turn.reply)
            if turn.proposed is not None:
                action = prompts.fenced(turn.action, state.task.language)
                remark = f"Your action was changed before it ran, to:\n{action}\n"
            elif found.ignored:
                remark = "Only the first action in your reply was taken.\n"
        else:
            said = self.voiced(state, turn)
            remark = "Another player took this turn.\n" * (turn.actor != actor)
        return [said, *self.answers(said, remark + prompts.result(state, turn, self.at_the_limit))]

    def match(self, state: State, turn: Turn) -> Extracted | None:
        """The turn's reply as this strategy reads it, if that is how it was read at the time."""
        assert turn.reply is not None
        taken = turn.action if turn.proposed is None else turn.proposed
        if not taken:
            return Extracted("", turn.reply.text)
        try:
            found = self.read(state, turn.reply)
        except InvalidAction:
            return None
        return found if found.action == taken else None
