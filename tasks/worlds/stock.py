"""Starts sandboxes before they are needed, and ends them after, while other work goes on."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future

from codeturn.sandbox.protocol import Backend
from codeturn.sandbox.records import Limits
from codeturn.sandbox.sandbox import Sandbox

DEPTH = 3
"""One session needs no more than this many. More show that a batch is under way."""
_MAX_ENDING = 8
_PATIENCE = 15.0


class Stock:
    """Any thread may use this. Nothing has run in a sandbox that it hands out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._coming: defaultdict[Hashable, deque[Future[Sandbox]]] = defaultdict(deque)
        self._taken: Counter[Hashable] = Counter()
        self._threads: list[threading.Thread] = []
        self._ending = threading.Semaphore(_MAX_ENDING)
        self._closed = False

    def take(self, backend: Backend, limits: Limits) -> Sandbox:
        kind = backend.name, backend.image, backend.toolkit and backend.toolkit.name, limits
        with self._lock:
            self._taken[kind] += 1
            coming = self._coming[kind]
            next_one = coming.popleft() if coming else None
            while self._taken[kind] > DEPTH > len(coming) and not self._closed:
                coming.append(self._order(backend, limits))
        # One that failed or has died may have met a fault that is over by now.
        if next_one and not next_one.exception() and next_one.result().answers():
            return next_one.result()
        return Sandbox(backend, limits)

    def end(self, sandbox: Sandbox) -> None:
        def work() -> None:
            try:
                sandbox.close()
            finally:
                self._ending.release()

        self._ending.acquire()
        with self._lock:
            self._meanwhile(work)

    def close(self) -> None:
        """Returns when all that was ordered and not taken, or was given to `end`, has ended."""
        with self._lock:
            self._closed = True
            for coming in self._coming.values():
                while coming:
                    self._cancel(coming.pop())
            threads = self._threads
        deadline = time.monotonic() + _PATIENCE
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _order(self, backend: Backend, limits: Limits) -> Future[Sandbox]:
        order: Future[Sandbox] = Future()

        def work() -> None:
            try:
                order.set_result(Sandbox(backend, limits))
            except Exception as error:
                order.set_exception(error)

        self._meanwhile(work)
        return order

    def _cancel(self, order: Future[Sandbox]) -> None:
        def work() -> None:
            if not order.exception():
                order.result().close()

        self._meanwhile(work)

    def _meanwhile(self, work: Callable[[], object]) -> None:
        """Not an executor, whose threads are waited for at exit however long they take."""
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
