"""A loopback HTTP server that records requests and can be made to fail."""

import json
import socket
import threading
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SILENCE = "accept the request and never answer"
HANG_UP = "close the connection without an answer"
DRIP = "send a body that never ends"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    json: object
    pairs: list


@dataclass
class Answer:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def too_many(seconds=0):
    return Answer({"error": "slow down"}, 429, {"Retry-After": str(seconds)})


class WebServer:
    """Use it in a `with`. Whatever is put in `script` is played first, one item a request; None is a normal answer."""

    def __init__(self, tls=None):
        self.requests = []
        self.script = deque()
        self._stopping = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        return Answer({"error": "not found"}, 404)


@contextmanager
def dead_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def set_environment(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256  # Past the usual 5, a connection waits a second to be tried again.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        owner = self.server.owner
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pairs = parse_qsl(url.query)
        request = Request(self.command, url.path, dict(pairs), self.headers, json.loads(sent or "null"), pairs)
        owner.requests.append(request)
        answer = (owner.script.popleft() if owner.script else None) or owner.answer(request)
        with suppress(OSError):
            if answer == SILENCE:
                owner._stopping.wait()
            elif answer == DRIP:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                while not owner._stopping.wait(0.02):
                    self.wfile.write(b" ")
            elif answer != HANG_UP:
                self._send(answer if isinstance(answer, Answer) else Answer(answer))

    do_POST = do_GET

    def _send(self, answer):
        is_raw = isinstance(answer.body, bytes)
        body = answer.body if is_raw else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "text/html" if is_raw else "application/json", "Content-Length": len(body)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
