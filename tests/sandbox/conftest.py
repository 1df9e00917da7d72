import contextlib

import pytest

from codeturn.sandbox.records import Limits
from codeturn.sandbox.sandbox import Sandbox


@pytest.fixture(scope="session", params=["local", pytest.param("docker", marks=pytest.mark.slow)])
def backend(request):
    """A container for each test is slow. tests/faults has quick tests of what Docker holds in."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def open_sandbox(backend):
    """The conformance suite gets its sandboxes here, so each test runs on every back end."""
    with contextlib.ExitStack() as stack:

        def make(**limits):
            sandbox = stack.enter_context(Sandbox(backend, Limits(**limits)))
            sandbox.populate("/work", {"a.txt": "one\ntwo\n"})
            sandbox.begin(track_files=True)
            return sandbox

        yield make


@pytest.fixture
def sandbox(open_sandbox):
    return open_sandbox()


@pytest.fixture
def sh(sandbox):
    return lambda code, timeout=20, **options: sandbox.shell(code, timeout, **options)
