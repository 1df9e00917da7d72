"""Users' own tasks: task files in TOML, and tables of `query` and `gold`."""

from pathlib import Path

from codeturn.errors import BadInput
from codeturn.tasks.suites.draft import Draft
from codeturn.tasks.suites.own import table, task_file
from codeturn.tasks.suites.own.table import TableOptions


def read(draft: Draft, path: Path, options: TableOptions) -> None:
    if not path.is_dir() and path.suffix.lower() != ".toml":
        table.read(draft, path, options)
        return
    if options != TableOptions():
        raise BadInput(
            "--language, --setup and --database are for tables. A task file has its own keys."
        )
    files = [path]
    if path.is_dir():
        found = [*path.glob("*.[tT][oO][mM][lL]"), *path.glob("*/task.toml")]
        files = sorted(file for file in found if _is_task(file))
    if not files:
        raise BadInput(
            f"{path} has no task files (NAME.toml or NAME/task.toml). For a table, name its file."
        )
    for file in files:
        task_file.read(draft, file)


def _is_task(file: Path) -> bool:
    return not file.name.startswith(".") and file.name != "pyproject.toml"
