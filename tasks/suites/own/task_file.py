"""One task in a TOML file. docs/own-tasks.md describes the keys."""

import posixpath
import re
import tomllib
import unicodedata
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import msgspec

from codeturn import toml_errors
from codeturn.errors import BadInput
from codeturn.sandbox.records import Limits
from codeturn.tasks.files.text import read_text
from codeturn.tasks.model import Asset, Difficulty, Playable
from codeturn.tasks.suites.draft import MAX_TEXT, Draft, inside
from codeturn.tasks.suites.intercode_rows import Fields
from codeturn.tasks.suites.own import databases
from codeturn.tasks.syntax.python import parse, syntax_problem

_MAX_MB = 16
_ONLY_FOR = {
    "bash": ("flag", "scratch"),
    "sql": ("database", "engine"),
    "python": ("tests", "test_timeout", "starter", "functions"),
}
_UNGRADED = re.compile(r"/+(usr|s?bin|lib|lib64|dev|proc|sys|var/cache)(/|$)")
_Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


class TaskFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    language: Playable
    instructions: _Text
    reference: str = ""
    flag: str = ""
    name: str = ""
    title: str = ""
    difficulty: Difficulty | None = None
    tags: tuple[str, ...] = ()
    folder: Annotated[str, msgspec.Meta(pattern="^/")] = "/work"
    files: dict[str, Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]] = {}
    copy: tuple[str, ...] = ()
    setup: str = ""
    tools: tuple[str, ...] = ()
    scratch: tuple[str, ...] = ("/tmp", "/var/tmp", "/root")
    database: str = ""
    engine: Literal["sqlite", "mysql"] | None = None
    tests: str = ""
    test_timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 20.0
    starter: str = ""
    functions: Annotated[tuple[str, ...], msgspec.Meta(max_length=2)] = ()
    toolkit: Literal["", "bigcodebench", "intercode-bash", "intercode-ctf"] = ""
    image: str = ""
    limits: Limits | None = None


class _Source:
    """A task file's text, to say on which line a key is."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path, _MAX_MB)

    def error(self, key: str, problem: object) -> BadInput:
        pattern = rf"""^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=\]]"""
        found = re.search(pattern, self.text, re.MULTILINE | re.IGNORECASE)
        line = self.text.count("\n", 0, found.start()) + 1 if found else 1
        return BadInput(f"{self.path}, line {line}: {problem}")


def read(draft: Draft, path: Path) -> None:
    source = _Source(path)
    given = _parsed(source)
    task = _checked(given, source)
    fields: Fields = {
        key: getattr(task, key)
        for key in given.keys() - {"flag", "name", "copy", "database", "engine"}
    }
    if task.flag:
        fields |= {"environment": "flag", "reference": task.flag.strip()}
    assets: dict[str, Asset] = {}
    key = "copy"
    try:
        for name in task.copy:
            assets |= draft.assets(_relative(name, path.parent), path.parent)
        key = "database"
        if task.database.strip().endswith(databases.SUFFIXES) and "\n" not in task.database.strip():
            file = _relative(task.database.strip(), path.parent)
            fields |= databases.from_file(draft, file, task.engine, task.limits)
        elif task.language == "sql":
            fields |= databases.from_script(draft, task.database, task.engine, task.limits)
    except BadInput as error:
        raise source.error(key, error) from error
    except OSError as error:
        raise source.error(key, f"Cannot read {error.filename}: {error.strerror}.") from error
    fields["assets"] = assets | fields.get("assets", {})
    room = fields.get("limits", Limits()).disk_mb
    if (
        sum(len(draft.blobs.get(asset.digest, b"")) for asset in fields["assets"].values())
        > room << 20
    ):
        raise source.error("copy", f"the files need more than the task's {room} MB of disk.")
    stem = path.absolute().parent.name if path.name == "task.toml" else path.stem
    # A file's name may hold what an id cannot, as in `task (copy 2).toml`.
    from_its_name = "-".join(re.findall(r"[\w.+-]+", unicodedata.normalize("NFC", stem)))
    draft.add(str(path), task.name.rpartition("/")[2] or from_its_name, **fields)


def _parsed(source: _Source) -> dict[str, Any]:
    try:
        table = tomllib.loads(source.text)
    except toml_errors.UNREADABLE as error:
        raise BadInput(f"{source.path}, {toml_errors.syntax(error, source.text)}") from error
    given = _in_lower_case(table, source)
    if isinstance(given.get("limits"), dict):
        given["limits"] = _in_lower_case(given["limits"], source)
    for key in ("language", "difficulty", "engine"):
        if isinstance(given.get(key), str):
            given[key] = given[key].strip().lower()
    return given


def _in_lower_case(table: dict[str, Any], source: _Source) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if lowered.setdefault(key.lower(), value) is not value:
            raise source.error(key, f"`{key.lower()}` is given twice.")
    return lowered


def _checked(given: dict[str, Any], source: _Source) -> TaskFile:
    keys = TaskFile.__struct_fields__
    for key in (key for key in given if key not in keys):
        raise source.error(key, f"there is no key `{key}`.{toml_errors.suggestion(key, keys)}")
    for key in _misplaced(given):
        raise source.error(key, f"`{key}` has become part of the table above it. Move it higher.")
    try:
        task = msgspec.convert(given, TaskFile)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        key = re.split(r"[\[`]", where)[0].rpartition(".")[2]
        cause += f".{toml_errors.advice(error, TaskFile)}"
        raise source.error(key, f"`{key}`: {cause}" if key else cause) from error
    for language, own in _ONLY_FOR.items():
        for key in (key for key in own if key in given and language != task.language):
            raise source.error(key, f"`{key}` is only for {language} tasks.")
    if bool(task.reference.strip()) == bool(task.flag.strip()):
        raise source.error(
            "reference", "give a `reference` that solves the task, or else a `flag`."
        )
    if task.language == "sql" and not (task.database or task.setup):
        raise source.error("database", "a SQL task needs a `database`.")
    if problem := syntax_problem(task.tests):
        raise source.error("tests", f"`tests` is not Python: {problem}.")
    if task.language == "python" and not ((tree := parse(task.tests)) and tree.body):
        raise source.error("tests", "a Python task needs `tests`.")
    if task.language == "bash" and _UNGRADED.match(posixpath.normpath(task.folder)):
        raise source.error("folder", f"changes in {task.folder} are not graded. Choose another.")
    for name in filter(_leaves, task.files):
        raise source.error(name, f"{name!r} is not a path inside the task's folder.")
    return task


def _misplaced(given: dict[str, Any]) -> list[str]:
    """In TOML a key below `[files]` is a file. One that is so named can be `./title`."""
    files = given.get("files")
    keys = TaskFile.__struct_fields__
    return [key for key in keys if isinstance(files, dict) and key in files and key not in given]


def _leaves(name: str) -> bool:
    path = PurePosixPath(name)
    return path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name


def _relative(name: str, home: Path) -> Path:
    if _leaves(name):
        raise BadInput(f"{name!r} is not a path inside the task's folder.")
    return inside(home / name, home)
