"""ReAct: a thought and an action in each reply, and the model decides when to submit."""

import re

from codeturn.sessions.actions import InvalidAction
from codeturn.sessions.events import Message, Replied
from codeturn.sessions.players import prompts, stint
from codeturn.sessions.players.replies import (
    CUT_OFF,
    Extracted,
    extract_action,
    without_thinking,
)
from codeturn.sessions.players.strategies.base import Strategy
from codeturn.sessions.state import State, Turn
from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.model import Language

_LABEL = r"^[#* ]*{}(?: \d+)?\**:(?:\*\*)?[ \t]*"
_ACTION = re.compile(_LABEL.format("Action"), re.MULTILINE | re.IGNORECASE)
_INVENTED = re.compile(_LABEL.format("(?:Observation|Thought|Action)"), re.MULTILINE)
# InterCode's form, which models have learnt, and code in single backticks.
_WRAPPED = re.compile(r"execute\[(.*)\]|`([^`\n]+)`", re.DOTALL)
_NO_ACTION = (
    "Your reply held no action, so nothing ran. Write `Thought:` and your reasoning, then `Action:`"
    " and one fenced code block."
)


class ReAct(Strategy):
    about = "Writes a thought before each action, and decides when to submit"

    def form(self, state: State) -> str:
        language = state.task.language
        form = "Write `Thought:` and your reasoning, then `Action:` and one fenced code block."
        if prompts.only_writes(state):
            return form
        first = prompts.fenced(prompts.FIRST_ACTIONS[language], language)
        return (
            f"{form} Stop there: the observation comes from us. Once an observation shows that the"
            " task is done, make `:submit` your action. For example:\n\n"
            f"Thought: I should see what there is to work with.\nAction:\n{first}"
        )

    def read(self, state: State, reply: Replied) -> Extracted:
        language = state.task.language
        thought, action, invented = _parts(reply.text)
        cut_off = stint.is_cut_off(reply) and not invented
        try:
            if thought is None:
                return super().read(state, reply)
            found = _extracted(action.strip(), language, cut_off)
        except InvalidAction as error:
            if cut_off or "```" in action:
                raise
            raise InvalidAction(_NO_ACTION) from error
        more = found.ignored or bool(_ACTION.search(invented))
        return Extracted(found.action, f"{thought.strip()}\n\n{found.commentary}".strip(), more)

    def said(self, state: State, reply: Replied) -> Message:
        """Without an observation that the model made up, which it would take for a real one."""
        text = reply.text.removesuffix(_parts(reply.text)[2]).rstrip()
        return Message("assistant", text or "(no reply)")

    def voiced(self, state: State, turn: Turn) -> Message:
        return Message("assistant", f"Action:\n{super().voiced(state, turn).content}")

    def answers(self, said: Message, result: str) -> list[Message]:
        return [Message("user", f"Observation:\n{result}")]


def _parts(text: str) -> tuple[str | None, str, str]:
    """The thought (None if no action is marked), the action, and what the model went on to."""
    spoken = without_thinking(text)
    label = _outside_fences(_ACTION, spoken)
    if label is None:
        return None, text, ""
    rest = spoken[label.end() :]
    invented = _outside_fences(_INVENTED, rest)
    end = invented.start() if invented else len(rest)
    return text.removesuffix(spoken[label.start() :]), rest[:end], rest[end:]


def _outside_fences(label: re.Pattern[str], text: str) -> re.Match[str] | None:
    found = label.finditer(text)
    return next((at for at in found if text.count("```", 0, at.start()) % 2 == 0), None)


def _extracted(action: str, language: Language, cut_off: bool) -> Extracted:
    if wrapped := _WRAPPED.fullmatch(action):
        code = wrapped[1] or wrapped[2] or ""
        if cut_off or not ENVIRONMENTS[language].is_complete(code):
            raise InvalidAction(CUT_OFF)
        action = prompts.fenced(code, language)
    return extract_action(action, language, cut_off)
