"""A served study, and scripted participants who speak its protocol without a browser."""

import asyncio
import contextlib
import subprocess
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import pyte

from support.host import CODETURN

PATIENCE = 200
_DRAWING = ThreadPoolExecutor(1)


@contextlib.contextmanager
def served(sandbox, *arguments):
    """`codeturn serve` on a free port. Yields its process and its URL."""
    command = [*CODETURN, "serve", "--port", "0", "--sandbox", sandbox, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            yield server, server.stdout.readline().split()[2]
        finally:
            server.terminate()


def apps_on(log):
    """The arguments of each participant's process, by its id."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            arguments = path.read_text(errors="replace")
            if "serving.child" in arguments and str(log.path) in arguments:
                found[int(path.parent.name)] = arguments
    return found


class Terminal:
    """What the bytes from the server come to."""

    def __init__(self, columns=80, rows=24):
        self._screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self._unread = deque()
        self._rows = self._screen.display

    def __str__(self):
        return "\n".join(self.rows)

    def feed(self, data):
        """Drawing is slow, so `Tab` does it later, in a thread, and answers pings meanwhile."""
        self._unread.append(data)

    @property
    def rows(self):
        if self._unread:
            while self._unread:
                self._stream.feed(self._unread.popleft())
            lines = (self._screen.buffer[y] for y in range(self._screen.lines))
            columns = range(self._screen.columns)
            self._rows = ["".join([line[x].data for x in columns]) for line in lines]
        return self._rows

    def find(self, text):
        """The column and row of its last appearance."""
        rows = list(enumerate(self.rows))
        return next(((row.rindex(text), y) for y, row in reversed(rows) if text in row), None)


class Visitor:
    def __init__(self, url, origin=None):
        self.url = url
        self.http = aiohttp.ClientSession(
            headers={"Origin": origin or url.rstrip("/")}, cookie_jar=aiohttp.CookieJar(unsafe=True)
        )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.http.close()

    async def join(self, code, **headers):
        async with self.http.post(self.url, data={"code": code}, headers=headers) as response:
            return response.status, await response.text()

    async def connect(self, query="width=80&height=24", **options):
        return Tab(await self.http.ws_connect(f"{self.url}ws?{query}", **options))


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.terminal = Terminal()
        self.reading = asyncio.create_task(self._read())

    async def _read(self):
        async for message in self.socket:
            if message.type == aiohttp.WSMsgType.BINARY:
                self.terminal.feed(message.data)
        return self.socket.close_code

    async def sees(self, text):
        loop, deadline = asyncio.get_running_loop(), time.monotonic() + PATIENCE
        while not (place := await loop.run_in_executor(_DRAWING, self.terminal.find, text)):
            assert time.monotonic() < deadline, f"no {text!r} in:\n{self.terminal}"
            assert not self.reading.done(), f"closed with {self.socket.close_code}"
            await asyncio.sleep(0.2)
        return place

    async def type(self, text):
        await self.socket.send_json(["stdin", text.replace("\n", "\r")])

    async def click(self, text):
        x, y = await self.sees(text)
        await self.type(f"\x1b[<0;{x + 2};{y + 1}M\x1b[<0;{x + 2};{y + 1}m")
