"""Models often write code as a terminal session: prompts, and the output that they expect."""

import re

from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.model import Language

_PROMPTS = {
    "bash": (re.compile(r"^\$ "), re.compile(r"^>(?: |$)")),
    "sql": (re.compile(r"^(?:sqlite|mysql)> "), re.compile(r"^ *(?:\.\.\.|-)> ")),
    "python": (re.compile(r"^>>> "), re.compile(r"^\.\.\.(?: |$)")),
}


def without_prompts(code: str, language: Language) -> str:
    """The commands alone. Code that does not begin with a prompt is returned as it is."""
    prompt, continuation = _PROMPTS[language]
    if not prompt.match(code.lstrip()):
        return code
    kept: list[str] = []
    in_output = False
    for line in code.strip().split("\n"):
        if kept and not ENVIRONMENTS[language].is_complete("\n".join(kept)):
            kept.append(continuation.sub("", line))
        elif prompt.match(line):
            kept.append(prompt.sub("", line))
            in_output = False
        elif not in_output and (continuation.match(line) or _may_go_on(line, kept[-1], language)):
            kept.append(continuation.sub("", line))
        else:
            in_output = True
    return "\n".join(kept).rstrip()


def _may_go_on(line: str, previous: str, language: Language) -> bool:
    if language == "sql":
        return not previous.rstrip().endswith(";")
    return language == "python" and bool(re.match(r"\s|$|(else|elif|except|finally)\b", line))
