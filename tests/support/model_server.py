"""A loopback server that speaks OpenAI's streaming chat protocol, with replies set by the test."""

import contextlib
import json
import re
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from codeturn.sessions.players.provider import Model


@dataclass
class Reply:
    text: str
    reasoning: str = ""
    finish: str | None = "stop"
    usage: tuple[int, int] | None = (100, 20)
    gate: threading.Event | None = None
    """The second half of the reply waits until this is set."""


@dataclass
class Failure:
    status: int
    message: str


@dataclass
class Page:
    """A success that is no stream."""

    body: str
    kind: str = "application/json"


def block(code, words="Next:"):
    return f"{words}\n```\n{code}\n```"


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = []
        self.requests = []
        self.keys = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def says(self, *replies):
        self.replies += [Reply(reply) if isinstance(reply, str) else reply for reply in replies]

    def model(self, name="tiny", **fields):
        return Model(name, self.url, **fields)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.keys.append(self.headers["Authorization"])
        reply = server.replies.pop(0) if server.replies else Failure(400, "no reply is left")
        self.send_response(getattr(reply, "status", 200))
        if isinstance(reply, Failure):
            reply = Page(json.dumps({"error": {"message": reply.message}}))
        self.send_header("Content-Type", getattr(reply, "kind", "text/event-stream"))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            if isinstance(reply, Page):
                self.wfile.write(reply.body.encode())
            else:
                self._stream(reply)

    def _stream(self, reply):
        if reply.reasoning:
            self._delta({"reasoning_content": reply.reasoning})
        pieces = re.findall(r"\s*\S+|\s+", reply.text)
        for index, piece in enumerate(pieces):
            if reply.gate and index == len(pieces) // 2:
                reply.gate.wait(60)
            self._delta({"content": piece})
        if reply.finish is None:
            return
        self._delta({}, reply.finish)
        if reply.usage:
            counts = dict(zip(("prompt_tokens", "completion_tokens"), reply.usage, strict=True))
            self._send(choices=[], usage=counts | {"total_tokens": sum(reply.usage)})
        self.wfile.write(b"data: [DONE]\n\n")

    def _delta(self, delta, finish=None):
        self._send(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def _send(self, **fields):
        model = self.server.requests[-1]["model"]
        chunk = {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": model}
        self.wfile.write(f"data: {json.dumps(chunk | fields)}\n\n".encode())
