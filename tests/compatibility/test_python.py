import inspect

import gymnasium
import msgspec
import pytest

import codeturn
from codeturn.sessions import events
from codeturn.sessions.gym import TaskEnv
from codeturn.settings import Settings
from codeturn.tasks.suites.own.task_file import TaskFile
from codeturn.themes import Syntax, ThemeFile
from codeturn.tui.keys import KEYS

pytestmark = pytest.mark.usefixtures("quickest_sandbox")

DOCUMENTED = {
    "task": "name language title difficulty tags instructions",
    "summary": "id task player status solved scores mixed turn_count active started_at parent"
    " strategy source",
    "session": "done state",
    "state": "id task status solved mixed active strategy forked_at failure player turns notes"
    " turns_left checks_left scores",
    "player": "kind name",
    "turn": "number action actor outcome reply",
    "reply": "text reasoning",
    "note": "turn actor text labels",
    "outcome": "output exit_code timed_out stopped invalid notes duration files tables table"
    " solution score rewards results",
    "score": "value results",
}


def signature(name, function, skip=()):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in skip]
    for place, each in enumerate(parameters, 1):
        yield f"{name}({each.name}): by name"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name}({each.name}): #{place}"
        if each.default is not each.empty:
            yield f"{name}({each.name}): default {each.default!r}"
    needed = [each.name for each in parameters if each.default is each.empty]
    yield f"{name}: needs {' '.join(needed) or 'nothing'}"


def functions(session):
    for name in codeturn.__all__:
        value = getattr(codeturn, name)
        if inspect.isfunction(value):
            yield from signature(name, value)
        else:
            yield from (f"{name}: a kind of {base.__name__}" for base in value.__mro__[1:-2])
    for name in ("step", "pause", "unpause", "interrupt", "close"):
        yield from signature(f"session.{name}", getattr(session, name), ("actor", "proposed"))
    for name in (name for name in gymnasium.registry if name.startswith("codeturn/")):
        yield from signature(name, TaskEnv)


def test_the_api_keeps_its_names_signatures_and_types(lost):
    with codeturn.start("starter/bash-01") as session:
        outcome = session.step("grep -c ERROR server.log")
        session.step(":submit")
    state = codeturn.load_session(session.state.id)
    examples = {
        "task": codeturn.list_tasks("starter")[0],
        "summary": codeturn.list_sessions()[0],
        "session": session,
        "state": state,
        "player": state.player,
        "turn": state.turns[0],
        "reply": events.Replied("", ()),
        "note": events.Noted(),
        "outcome": outcome,
        "score": state.scores["strict"],
    }
    found = list(functions(session))
    for kind, names in DOCUMENTED.items():
        for name in names.split():
            value = getattr(examples[kind], name)
            is_plain = value is not None and not isinstance(value, msgspec.Struct)
            found.append(f"{kind}.{name}" + f": {type(value).__name__}" * is_plain)
    assert lost("python", found) == []


def test_users_files_keep_their_keys(lost):
    files = {"config": Settings, "theme": ThemeFile, "theme syntax": Syntax, "task": TaskFile}
    found = [f"config keys: {name}" for name in KEYS]
    for name, kind in files.items():
        fields = msgspec.structs.fields(kind)
        found += [f"{name}: {field.name}" for field in fields]
        found.append(f"{name}: needs {' '.join(f.name for f in fields if f.required) or 'nothing'}")
    assert lost("files", found) == []
