"""What a back end provides: a way to start the guest in isolation, and a pipe to it."""

import functools
import json
from collections.abc import Callable
from importlib import resources
from typing import TYPE_CHECKING, Protocol

from codeturn.sandbox.records import Limits

if TYPE_CHECKING:
    from codeturn.sandbox.toolkits import Toolkit

Progress = Callable[[int, int, str], None]
"""Told the steps done, the steps in all, and what is happening now."""


def unobserved(done: int, total: int, doing: str) -> None:
    """The Progress that nobody watches."""


# The same on every back end and machine, so that a task behaves the same.
ENVIRONMENT = {
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONNOUSERSITE": "1",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "TZ": "UTC",
    "USER": "root",
}
HOSTNAME = "sandbox"

# The guest's source arrives on standard input, so none of it is in the sandbox's files.
GUEST_ARGUMENTS = ["-c", "import sys;del sys.path[0];exec(sys.stdin.buffer.readline())"]

_LOADER = """
import importlib.machinery as machinery
class Loader:
    def find_spec(self, name, path, target=None):
        if name in SOURCES:
            return machinery.ModuleSpec(name, self, is_package=name == "_guest")
    def create_module(self, spec):
        return None
    def exec_module(self, module, sources=SOURCES):
        name = module.__name__
        exec(compile(sources[name], f"<guest {name}>", "exec"), vars(module))
sys.meta_path.append(Loader())
import _guest.main
_guest.main.serve()
"""


class Link(Protocol):
    """The standard input and output of a running guest."""

    def send(self, data: bytes) -> None:
        """Raises OSError if the guest has gone."""

    def receive(self, timeout: float) -> bytes:
        """Some bytes, or none if the guest has gone. Raises TimeoutError."""

    def last_words(self) -> str:
        """What the guest wrote to standard error."""

    def close(self) -> None:
        """End the sandbox and all in it. Safe to call twice, and from any thread."""


class Backend(Protocol):
    name: str
    caps_disk: bool
    """Whether the kernel caps every writable folder. If not, the guest watches the total."""
    environment: dict[str, str]
    toolkit: "Toolkit | None"

    @property
    def image(self) -> str | None: ...

    def equipped(
        self, toolkit: "Toolkit | None", image: str | None, progress: Progress
    ) -> "Backend":
        """This back end with a toolkit, or on another image. What is missing is built first."""

    def start(self, limits: Limits) -> Link: ...


@functools.cache
def guest_program() -> bytes:
    """One line of Python that loads the guest's modules from itself and starts serving."""
    sources = {
        f"_guest.{file.name[:-3]}".removesuffix(".__init__"): file.read_text(encoding="utf-8")
        for file in resources.files("codeturn.sandbox.guest").iterdir()
        if file.name.endswith(".py")
    }
    return f"SOURCES = {json.dumps(sources)}; exec({_LOADER!r})\n".encode()
