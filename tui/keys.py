"""Every key, as data. `[keys]` in config.toml rebinds them by these names."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding
from textual.keys import Keys

from codeturn.errors import BadInput
from codeturn.settings import config_path


class Key(NamedTuple):
    keys: str
    label: str
    help: str


# ctrl+enter and shift+enter do not arrive in tmux, so nothing depends on them.
GROUPS: dict[str, dict[str, Key]] = {
    "Playing": {
        "run": Key("ctrl+j", "Run", "Run what is in the editor, finished or not"),
        "new_line": Key("ctrl+n", "New line", "Start a new line without running"),
        "check": Key("f2", "Check", "Test your answer. This takes a turn"),
        "submit": Key("ctrl+s", "Submit", "Hand in your answer and end the session"),
        "solution": Key("f3", "Solution", "Edit the Python solution"),
        "open_file": Key("ctrl+o", "Open", "Open a sandbox file. This takes a turn"),
        "interrupt": Key("ctrl+c", "Interrupt", "Stop the code or the model's reply"),
        "pause": Key("f4", "Pause", "Stop the clock or the model; again to go on"),
        "give_up": Key("ctrl+g", "Give up", "End the session without an answer"),
        "next_task": Key("f8", "Next task", "When a session is over: play the next task"),
        "replay": Key("f9", "Replay", "When a session is over: step through it"),
        "hand_over": Key("ctrl+t", "Hand over", "In a fork, hand over to a model; or take over"),
    },
    "Editing a file": {"save": Key("ctrl+s", "Save", "Save the file and close it")},
    "Home": {
        "search": Key("slash", "Search", "Search the list"),
        "switch": Key("f2", "Tasks/Sessions", "Switch between tasks and sessions"),
        "resume": Key("r", "Resume", "Go on with the unfinished session under the cursor"),
        "report": Key("f3", "Report", "Report on the sessions that the search finds"),
        "studies": Key("f4", "Studies", "Watch a study's participants and coverage"),
    },
    "Replay": {
        "previous": Key("left", "Previous", "Go back one turn"),
        "next": Key("right", "Next", "Go on one turn"),
        "first": Key("home", "First", "Go to the start"),
        "last": Key("end", "Last", "Go to the end"),
        "jump": Key("j", "Jump", "Go to a turn by its number"),
        "previous_mark": Key("left_square_bracket", "Mark before", "Go to the last marked turn"),
        "next_mark": Key("right_square_bracket", "Mark after", "Go to the next marked turn"),
        "find": Key("slash", "Find", "Search this session"),
        "find_next": Key("n", "Find next", "Go to the next match"),
        "playback": Key("space", "Play", "Play back at the recorded pace, or stop"),
        "faster": Key("plus", "Faster", "Double the pace"),
        "slower": Key("minus", "Slower", "Halve the pace"),
        "sent": Key("m", "Messages", "Show exactly what was sent to the model"),
        "reference": Key("r", "Reference", "Reveal the reference answer"),
        "note": Key("a", "Note", "Note and label this turn; at the start or end, the session"),
        "curve": Key("g", "Grade turns", "Grade the state after every turn, and plot it"),
        "turning_point": Key("s", "Solved/broke", "Go to the next turn that solved or broke it"),
        "verify": Key("v", "Verify", "Run the session again, and show the first difference"),
        "fork": Key("f", "Fork", "Change this turn, go on from it, or hand it to a model"),
        "tree": Key("t", "Tree", "Show the tree of forks"),
        "compare": Key("c", "Compare", "Put another session on this task beside this one"),
    },
    "Report": {
        "previous_section": Key("left", "Previous", "Go back one section"),
        "next_section": Key("right", "Next", "Go on one section"),
        "save_report": Key("s", "Save", "Save the report as HTML, Markdown or CSV"),
    },
    "Everywhere": {
        "panel": Key("f5", "Panel", "Show the task, the answer or the tests in turn"),
        "zoom": Key("f7", "Enlarge", "On a narrow screen, enlarge that panel, or shrink it"),
        "focus": Key("f6", "Focus", "Move to the next pane, to scroll it with the arrows"),
        "page_up": Key("pageup", "Page up", "Scroll the transcript up"),
        "page_down": Key("pagedown", "Page down", "Scroll it down"),
        "flag": Key("f10", "Flag", "Mark the task as disputed: in the list, or after a session"),
        "back": Key("escape", "Back", "Close or leave. An unfinished session is kept"),
        "help": Key("f1", "Help", "Show the keys and the rules"),
        "palette": Key("ctrl+p", "Commands", "Find a command, or change the theme"),
        "quit": Key("ctrl+q", "Quit", "Leave the app. An unfinished session is kept"),
    },
}
KEYS = {name: key for group in GROUPS.values() for name, key in group.items()}

# A key that a user had bound before any other action existed stays theirs.
_FIRST_RELEASED = {
    *("run", "new_line", "check", "submit", "solution", "open_file", "interrupt", "pause"),
    *("give_up", "next_task", "replay", "save", "search", "switch", "resume", "previous", "next"),
    *("first", "last", "panel", "zoom", "focus", "page_up", "page_down", "back", "help"),
    *("palette", "quit"),
}
_SPARE = tuple(f"f{number}" for number in range(11, 25))
SYMBOLS = {
    "slash": "/",
    "question_mark": "?",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "plus": "+",
    "minus": "-",
}
_NAMED = {key.value for key in Keys} | SYMBOLS.keys()
_CHORD = re.compile(r"((ctrl|alt|shift|super)\+)*[a-z0-9]")
# Terminals send ctrl+h, ctrl+i and ctrl+m as Backspace, Tab and Enter.
_TYPED = re.compile(rf".|space|{'|'.join(SYMBOLS)}|enter|tab|backspace|ctrl\+[him]")


def bind(
    name: str, action: str = "", *, label: str = "", show: bool = True, priority: bool = False
) -> Binding:
    key = KEYS[name]
    return Binding(
        key.keys, action or name, label or key.label, show, None, priority, key.help, id=name
    )


def keymap(chosen: Mapping[str, str]) -> dict[str, list[str]]:
    """Each action's keys, after the user's changes. Raises BadInput if those cannot work."""
    for name in chosen.keys() - KEYS.keys():
        raise _bad(f"there is no action {name!r}. The actions are: {', '.join(KEYS)}.")
    keys = {
        name: [key.strip().lower() for key in chosen.get(name, default.keys).split(",")]
        for name, default in KEYS.items()
    }
    for name in [name for name in KEYS if name not in _FIRST_RELEASED and name not in chosen]:
        theirs = {key for other in _heard_with(name) - {name} for key in keys[other]}
        free = (key for key in (*keys[name], *_SPARE) if key not in theirs)
        keys[name] = [next(free, keys[name][0])]
    for title, group in GROUPS.items():
        taken: dict[str, str] = {}
        for name in group | GROUPS["Everywhere"]:
            for key in keys[name]:
                if key not in _NAMED and not _CHORD.fullmatch(key):
                    raise _bad(f"{key!r} is not a key. Write keys such as 'ctrl+r' or 'f7'.")
                if title == "Playing" and _TYPED.fullmatch(key):
                    raise _bad(f"{name} cannot be {key!r}, which is needed for typing.")
                if taken.setdefault(key, name) != name:
                    raise _bad(f"{key!r} is the key of both {taken[key]} and {name}.")
    return keys


def _heard_with(name: str) -> set[str]:
    """The actions that can be on offer at the same time as this one."""
    everywhere = GROUPS["Everywhere"]
    groups = [group for group in GROUPS.values() if name in group or name in everywhere]
    return set(everywhere).union(*groups)


def _bad(problem: str) -> BadInput:
    return BadInput(f"{config_path()}, [keys]: {problem}")
