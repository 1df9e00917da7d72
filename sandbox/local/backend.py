"""Starts the guest in namespaces of its own, through the launcher."""

import contextlib
import copy
import functools
import marshal
import os
import platform
import socket
import subprocess
import sys
import threading
from pathlib import Path

from codeturn.errors import CannotGrade, SandboxError
from codeturn.sandbox.local import layout, seccomp
from codeturn.sandbox.protocol import ENVIRONMENT, GUEST_ARGUMENTS, HOSTNAME, Progress
from codeturn.sandbox.records import Limits
from codeturn.sandbox.toolkits import MOUNT, Toolkit

_LAUNCHER = Path(__file__).with_name("launcher.py")


class LocalBackend:
    name = "local"
    caps_disk = True
    image: str | None = None
    toolkit: Toolkit | None = None
    environment = ENVIRONMENT

    @functools.cached_property
    def _root(self) -> layout.Root:
        return layout.plan()

    def equipped(
        self, toolkit: Toolkit | None, image: str | None, progress: Progress
    ) -> "LocalBackend":
        if image:
            raise CannotGrade(f"This task needs the Docker image {image}. Use --sandbox docker.")
        if toolkit is None or not toolkit.conda:
            return self
        from codeturn.sandbox.toolkits.build import ensure_built

        ensure_built(toolkit, progress)
        equipped = copy.copy(self)
        equipped.toolkit, equipped.environment = toolkit, toolkit.environment
        return equipped

    def start(self, limits: Limits) -> "LocalLink":
        if platform.system() != "Linux":
            raise SandboxError(f"Namespaces exist only on Linux, and this is {platform.system()}.")
        python = layout.interpreter()
        plan = {
            **self._root,
            "disk_mb": limits.disk_mb,
            "hostname": HOSTNAME,
            "seccomp": seccomp.program().hex(),
            "mounts": {MOUNT: str(self.toolkit.folder)} if self.toolkit else {},
            "command": [f"{MOUNT}/bin/python" if self.toolkit else python, *GUEST_ARGUMENTS],
        }
        return LocalLink([python, "-I", "-S", "-B", str(_LAUNCHER), marshal.dumps(plan).hex()])


class LocalLink:
    """The guest exits when its socket closes, so it cannot outlive us, even after `kill -9`."""

    def __init__(self, command: list[str]) -> None:
        self._socket, theirs = socket.socketpair()
        self._closing = threading.Lock()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.PIPE,
                    cwd="/",
                    env=ENVIRONMENT | layout.library_path(),
                    start_new_session=True,
                )
            except OSError as error:
                self._socket.close()
                raise SandboxError(f"Cannot start {sys.executable}: {error.strerror}.") from error

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        try:
            return self._socket.recv(1 << 18)
        except ConnectionResetError:
            return b""

    def last_words(self) -> str:
        with self._closing:
            assert self._process.stderr is not None
            return self._process.stderr.read().decode(errors="replace").strip()[-1000:]

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._closing:
            try:
                self._process.wait(2)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, 9)  # The launcher and the guest; the rest follow.
                self._process.wait()
            assert self._process.stderr is not None
            self._process.stderr.close()
            self._socket.close()
