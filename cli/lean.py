"""Keeps sqlite-utils from importing pandas and NumPy, which takes longer than most commands.

It wants them only to know their types, and we insert none. The Python API leaves it as it is.
"""

import sys


class _Refusal:
    def find_spec(self, name: str, *_: object) -> None:
        module = sys.modules.get("sqlite_utils.db") if name in ("numpy", "pandas") else None
        if module and not hasattr(module, "Database"):  # It is being imported.
            raise ImportError(name)


def install() -> None:
    if not any(isinstance(finder, _Refusal) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Refusal())
