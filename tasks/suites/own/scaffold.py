"""Writes commented task files that work as they are."""

from pathlib import Path
from typing import get_args

from codeturn.errors import BadInput
from codeturn.tasks.model import Playable

_TEMPLATES = Path(__file__).with_name("templates")


def write(path: Path, language: str | None) -> list[Path]:
    """One task if `path` ends in `.toml`. Else a folder, with one in each language or in one."""
    if path.suffix.lower() == ".toml":
        files = {path: language or "bash"}
    else:
        languages = [language] if language else get_args(Playable)
        files = {path / f"{name}-1.toml": name for name in languages}
    for file in filter(Path.exists, files):
        raise BadInput(f"{file} exists already, and was left as it is.")
    try:
        for file, name in files.items():
            parts = (_TEMPLATES / f"{part}.toml" for part in (name, "common"))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b"\n".join(part.read_bytes() for part in parts))
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from error
    return list(files)
