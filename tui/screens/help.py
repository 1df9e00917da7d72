"""The keys, as they are now bound; what can be typed; and the session's rules."""

from collections.abc import Mapping

from rich.text import Text

from codeturn.sessions.display import counted
from codeturn.sessions.rules import Rules
from codeturn.tui.keys import GROUPS, SYMBOLS, bind
from codeturn.tui.render import lines
from codeturn.tui.render.lines import BLANK, Line
from codeturn.tui.screens.reading import Reader
from codeturn.tui.widgets.timeline import MARKS

_EDITOR = {
    "enter": "Run finished code; otherwise start a new line",
    "tab": "Complete a path, table or column; or indent",
    "up, down": "Bring back earlier actions",
    ":check N": "Check, with the answer of turn N if you name one",
    ":submit N": "Submit, likewise",
    ":edit PATH": "Open a file",
    ":view PATH": "Print a file",
}
_FEEDBACK = {"score": "whether it passed", "tests": "which tests passed"}
_EVERY_TURN = " Each answer is scored. A score of 1 ends the session, and your best counts."
_SHELL = (
    " Each command runs in a new shell, between double quotes that are not escaped. Only files and"
    " a leading `cd` last."
)


class HelpScreen(Reader):
    DEFAULT_CSS = "HelpScreen.help #box { width: 78; }"
    BINDINGS = [bind("help", "back", show=False)]

    def __init__(self, keys: Mapping[str, list[str]], rules: Rules | None) -> None:
        self._keys = keys
        found = [_heading("Rules"), *lines.prose(rules_text(rules))]
        found += [BLANK, _heading("In the editor"), *(_entry(*entry) for entry in _EDITOR.items())]
        for title, group in GROUPS.items():
            offered = [
                _entry(self._named(name), group[name].help) for name in group if name in keys
            ]
            if title == "Replay" and offered:
                offered += [_entry(mark.sign, mark.meaning) for mark in MARKS.values()]
            found += [BLANK, _heading(title), *offered] if offered else []
        super().__init__("Help", [tuple(found)])
        self.add_class("help")

    def _named(self, action: str) -> str:
        return ", ".join(SYMBOLS.get(key, key) for key in self._keys[action])


def _heading(title: str) -> Line:
    return Line(Text(title, "strong.primary"), "rule")


def _entry(keys: str, meaning: str) -> Line:
    return Line(Text(meaning), "words", Text(f"{keys:12} ", "accent"))


def rules_text(rules: Rules | None) -> str:
    if rules is None:
        return "Each task is played under the rules of its benchmark."
    if rules.name == "imported":
        return "This session was played in another tool, under that tool's rules."
    if not rules.interactive:
        return "You have one attempt. The first code that you send is graded as it is."
    total = f", within {rules.time_limit:g} s of active time" if rules.time_limit else ""
    checks = "There are no checks."
    if rules.allows_checks:
        checks = (
            f"Of those, {rules.max_checks} may be checks, which show {_FEEDBACK[rules.feedback]}."
        )
    return (
        f"You have {counted(rules.max_turns, 'turn')} of at most {rules.timeout:g} s each{total}."
        f" {checks} Submitting takes no turn.{_EVERY_TURN * rules.every_turn}"
        f"{_SHELL * rules.intercode_shell}"
    )
