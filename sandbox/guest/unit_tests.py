"""Runs a solution and its unittest cases as one module, and reports each test as it ends."""

from __future__ import annotations

import signal
import sys
import time
import types
import unittest
from typing import Any

from . import tracebacks
from .wire import Message, clip
from .worker import tell

_MAX_MESSAGE = 4000


class Service:
    def run(self, solution: str, tests: str, names: list[str], token: str) -> Message:
        """Report on each of `names` (`Class.method`). A report counts only if it has `token`."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A time-out must not be caught as an error.
        module = sys.modules["solution"] = types.ModuleType("solution")
        sys.path.insert(0, "")
        sys.argv[:] = ["solution.py"]
        tracebacks.remember("solution.py", solution)
        reporter = _Reporter(names, tests, token)
        assertions = dict(vars(unittest.TestCase))
        try:
            for filename, source in (("solution.py", solution), ("tests.py", tests)):
                exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
            if any(
                vars(unittest.TestCase).get(name) is not old for name, old in assertions.items()
            ):
                raise RuntimeError("the solution changed unittest.TestCase")
            cases = [getattr(module, case)(test) for case, test in (n.split(".") for n in names)]
            unittest.TestSuite(cases).run(reporter)
        except BaseException as error:
            reporter.fail_the_rest("", error)
        return {"exit_code": 0}


class _Reporter(unittest.TestResult):
    """A test passes only if unittest calls it a success: a skip or an expected failure is not."""

    def __init__(self, names: list[str], tests: str, token: str) -> None:
        super().__init__()
        self._waiting = list(names)
        self._tests = tests
        self._token = token
        self._began = time.monotonic()

    def startTest(self, test: unittest.TestCase) -> None:
        self._began = time.monotonic()
        tell({"token": self._token, "name": _name(test), "status": "running"})

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._report(_name(test), "pass")

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        if isinstance(test, unittest.TestCase):
            status = "fail" if isinstance(err[1], AssertionError) else "error"
            self._report(_name(test), status, err[1])
        else:  # A class's or the module's set-up failed. It is described as `setUpClass (m.Class)`.
            _, dot, case = str(test).rstrip(")").partition(".")
            self.fail_the_rest(case + dot, err[1])

    addFailure = addExpectedFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.addError(test, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        test = getattr(test, "test_case", test)
        self.addError(test, (None, unittest.SkipTest(reason)))

    def fail_the_rest(self, prefix: str, error: BaseException) -> None:
        for name in [name for name in self._waiting if name.startswith(prefix)]:
            self._report(name, "error", error)

    def _report(self, name: str, status: str, error: BaseException | None = None) -> None:
        if name not in self._waiting:
            return
        self._waiting.remove(name)
        tell(
            {
                "token": self._token,
                "name": name,
                "status": status,
                "error": type(error).__name__ if error is not None else None,
                "message": self._describe(error) if error is not None else "",
                "duration": time.monotonic() - self._began,
            }
        )

    def _describe(self, error: BaseException) -> str:
        # The tests can be quoted only for this moment, so that a solution cannot print them.
        tracebacks.remember("tests.py", self._tests)
        text = tracebacks.describe(error)
        tracebacks.remember("tests.py", "")
        return clip(text, _MAX_MESSAGE)[0]


def _name(test: unittest.TestCase) -> str:
    return ".".join(test.id().split(".")[-2:])
