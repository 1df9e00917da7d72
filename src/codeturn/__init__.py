"""Work through Bash, SQL and Python tasks turn by turn, sandboxed and logged.

The names in `__all__` are the public API. Every other module may change.
"""

from typing import TYPE_CHECKING

from codeturn.errors import BadInput, CodeturnError

if TYPE_CHECKING:
    from codeturn.sessions.api import list_sessions, list_tasks, load_session, resume, start

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "CodeturnError",
    "list_sessions",
    "list_tasks",
    "load_session",
    "resume",
    "start",
]


def __getattr__(name: str) -> object:
    """The API is imported on first use, which keeps it out of the command line's start-up."""
    if name not in __all__:
        raise AttributeError(f"module 'codeturn' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module("codeturn.sessions.api"), name)
