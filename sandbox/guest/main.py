"""The guest's entry point, and the requests that it answers."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
import time

from . import files, processes
from .baseline import Baseline
from .changes import Tracker
from .child import Child
from .runner import Runner
from .shell import Shell
from .supervisor import Run, Supervisor
from .watchdog import Watchdog
from .wire import Message, frame, write_all
from .worker import Worker


class Guest:
    """Each public method is a request. The host's `Sandbox` class documents them."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._tracker: Tracker | None = None
        self._runners: dict[str, Runner] = {}
        self._folder = "/work"

    def hello(self, limits: Message, environment: dict[str, str], watch_disk: bool) -> str:
        self._limits = limits
        self._supervisor.watchdog = Watchdog(limits, watch_disk)
        os.environ.clear()
        os.environ.update(environment)
        os.umask(0o022)
        time.tzset()
        return sys.version.split()[0]

    def ping(self) -> bool:
        return True

    def populate(self, folder: str, texts: dict[str, str], modified: float) -> None:
        self._folder = folder
        os.makedirs(folder, exist_ok=True)
        for path, text in texts.items():
            files.write(os.path.join(folder, path), text, modified)

    def archive(self, method: str, arguments: Message) -> object:
        from . import archives  # Few sandboxes need it, and tarfile is slow to import.

        return getattr(archives, method)(**arguments)

    def begin(self, track_files: bool) -> None:
        self._drop_runners()
        if track_files:
            self._tracker = Tracker()

    def preload(self, modules: list[str]) -> None:
        for name in [f"{__package__}.unit_tests", *modules]:
            importlib.import_module(name)
        gc.freeze()  # Or each fork's collector would walk, and so copy, all that was imported.
        self._baseline = Baseline()

    def end_processes(self) -> None:
        self._drop_runners()
        while processes.others():
            processes.send_all(signal.SIGKILL)
            time.sleep(0.001)
            Child.reap()
        self._supervisor.exceeded_while_idle = None

    def renew(self) -> bool:
        return self._baseline.restore()

    def shell(self, code: str, timeout: float, max_output: int) -> Message:
        if "shell" not in self._runners:
            self._runners["shell"] = Shell(self._supervisor, self._limits, self._folder)
        shell = self._runners["shell"]
        return self._report(shell, shell.died, shell.run(code.encode(), timeout), max_output)

    def worker(
        self, service: str, method: str, timeout: float, max_output: int, arguments: Message
    ) -> Message:
        worker = self._runners.setdefault(
            service, Worker(service, self._supervisor, self._limits, self._folder)
        )
        assert isinstance(worker, Worker)
        died, run = worker.died, worker.call(method, timeout, **arguments)
        report = self._report(worker, died, run, max_output)
        return {**(run.reply or {}), **report, "progress": run.progress}

    def read(self, path: str) -> Message:
        try:
            return {"text": files.read(self._resolve(path))}
        except (OSError, ValueError) as error:
            return {"problem": _cause(error), "missing": isinstance(error, FileNotFoundError)}

    def write(self, path: str, text: str) -> Message:
        try:
            files.write(self._resolve(path), text)
        except (OSError, ValueError) as error:
            return {"output": f"Cannot write {path}: {_cause(error)}\n", "exit_code": 1}
        return {"exit_code": 0, **self._file_changes()}

    def complete(self, prefix: str) -> list[str]:
        return files.complete(self._resolve(""), prefix)

    def changes(self) -> list[Message]:
        return self._tracker.since_start() if self._tracker else []

    def freeze(self, frozen: bool) -> None:
        processes.send_all(signal.SIGSTOP if frozen else signal.SIGCONT)

    def _drop_runners(self) -> None:
        for runner in self._runners.values():
            runner.close()
        self._runners.clear()

    def _resolve(self, path: str) -> str:
        folder = next((runner.folder for runner in self._runners.values()), self._folder)
        return os.path.join(folder, os.path.expanduser(path))

    def _file_changes(self) -> Message:
        return self._tracker.since_last_turn() if self._tracker else {}

    def _report(self, runner: Runner, died_before: bool, run: Run, max_output: int) -> Message:
        restarted = died_before or runner.died
        runner.start()
        Child.reap()
        exceeded, self._supervisor.exceeded_while_idle = self._supervisor.exceeded_while_idle, None
        return {
            **run.report(max_output),
            **self._file_changes(),
            "restarted": restarted,
            "background_stopped": exceeded,
        }


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def serve() -> None:
    if os.getpid() != 1:
        sys.exit("The guest runs only as the first process of a sandbox.")
    processes.set_dumpable(False)
    supervisor = Supervisor()
    guest = Guest(supervisor)
    write_all(1, frame({"value": None}))
    while True:
        request = supervisor.next_request()
        name = request.pop("request")
        if name == "interrupt":  # It came after the action had ended.
            continue
        try:
            reply = {"value": getattr(guest, name)(**request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        write_all(1, frame(reply))
