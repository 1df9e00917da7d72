"""What `doctor` looks at. A sandbox counts as working only once it has run all three languages."""

import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from codeturn import __version__
from codeturn.errors import CodeturnError, SandboxError
from codeturn.sandbox import choose
from codeturn.sandbox.protocol import Backend
from codeturn.sandbox.sandbox import Sandbox
from codeturn.sessions.display import counted
from codeturn.sessions.store.log import Log
from codeturn.settings import Settings, config_path, load_settings
from codeturn.themes import load_themes
from codeturn.tui.keys import keymap

_NOT_BUILT = "The image is not built yet. `codeturn doctor --build` builds it."


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str
    needed: bool = True


def examine(db: Path | None) -> list[Finding]:
    version = f"codeturn {__version__} on Python {platform.python_version()}, {platform.system()}"
    settings = _try("settings", _settings)
    chosen = load_settings() if settings.ok else Settings()
    local = _try("local", lambda: _exercise(choose.working_local()), needed=False)
    docker = _try("docker", lambda: _docker(chosen), needed=False)
    keys = sorted(name for name, value in os.environ.items() if name.endswith("_API_KEY") and value)
    no_keys = "No API key is set. People, scripts and models behind --api-base need none."
    return [
        Finding("version", True, version),
        settings,
        _try("log", lambda: _log(db)),
        local,
        docker,
        _sandbox(chosen.sandbox, local, docker),
        Finding("keys", bool(keys), ", ".join(keys) or no_keys, needed=False),
    ]


def _try(check: str, probe: Callable[[], str], needed: bool = True) -> Finding:
    try:
        return Finding(check, True, probe(), needed)
    except CodeturnError as error:
        return Finding(check, False, str(error), needed)


def _settings() -> str:
    """A theme that cannot be used is only noted, as the app then takes the default."""
    settings = load_settings()
    keymap(settings.keys)
    themes, problems = load_themes()
    if settings.theme not in themes:
        problems.append(f"There is no theme {settings.theme!r}. Choose from: {', '.join(themes)}.")
    where = f"{config_path()}{'' if os.path.exists(config_path()) else ' (none; using defaults)'}"
    return " ".join([f"{where}." if problems else where, *problems])


def _log(db: Path | None) -> str:
    with Log(db) as log:
        return f"{log.path} ({counted(sum(1 for _ in log.sessions()), 'session')})"


def _docker(settings: Settings) -> str:
    engine = choose.reach_docker(settings)
    if not engine.image:
        raise SandboxError(_NOT_BUILT)
    return f"Engine {engine.version}, {_exercise(engine)}"


def _exercise(backend: Backend) -> str:
    with Sandbox(backend) as sandbox:
        runs = {
            "Bash": sandbox.shell("echo ${BASH_VERSION%%(*}", 20),
            "Python": sandbox.python("import platform; print(platform.python_version())", 20),
            "SQLite": sandbox.sql("SELECT sqlite_version()", 20),
        }
    versions = []
    for name, run in runs.items():
        if run.exit_code != 0:
            raise SandboxError(f"{name} does not run in it: {run.output.strip()[-300:]}")
        versions.append(f"{name} {run.table.rows[0][0] if run.table else run.output.strip()}")
    return ", ".join(versions)


def _sandbox(choice: str, local: Finding, docker: Finding) -> Finding:
    candidates = [finding for finding in (docker, local) if choice in ("auto", finding.check)]
    for finding in candidates:
        if finding.ok:
            return Finding("sandbox", True, f"Tasks will run on {finding.check}.")
    if docker in candidates and docker.detail == _NOT_BUILT:
        return Finding("sandbox", True, "Tasks will run on docker. The first builds its image.")
    return Finding("sandbox", False, "No task can be played until one of the above is mended.")
