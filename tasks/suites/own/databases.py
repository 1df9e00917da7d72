"""A user's database as a task's fields."""

from pathlib import Path

from codeturn.errors import BadInput
from codeturn.sandbox.records import Limits
from codeturn.tasks.files.text import decode, read_unzipped
from codeturn.tasks.model import Asset
from codeturn.tasks.suites.draft import MAX_ASSET_MB, Draft
from codeturn.tasks.suites.intercode_rows import Fields, on_mysql
from codeturn.tasks.worlds.mysql import databases_in

SUFFIXES = (".sql", ".sql.gz", ".sqlite", ".sqlite3", ".db")
_SQLITE_FILE = "/work/database.sqlite"


def from_file(draft: Draft, path: Path, engine: str | None, limits: Limits | None = None) -> Fields:
    data = read_unzipped(path, MAX_ASSET_MB)
    if not data.startswith(b"SQLite format 3\0"):
        return from_script(draft, decode(data, path), engine, limits)
    if engine == "mysql":
        raise BadInput(f"{path} is a SQLite file, and MySQL needs a script of SQL.")
    return {"assets": {_SQLITE_FILE: Asset(draft.keep(data))}}


def from_script(draft: Draft, script: str, engine: str | None, limits: Limits | None) -> Fields:
    """Unless the engine is named, a script that has `USE` is for MySQL. It starts in the last."""
    used = databases_in(script)
    fields = {"dump": draft.keep(script.encode())}
    if engine == "mysql" or (engine is None and used):
        return fields | on_mysql("".join(used[-1:]), limits)
    return fields
