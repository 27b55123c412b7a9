"""The proxy as a process, and an upstream that sends whatever bytes it is told to. All are on the loopback address."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ..support.wires import body_of, events_of, response_of

COMMAND = [sys.executable, "-m", "streamcalls", "serve"]
POLICY = "tests.serve.policies"
ROOT = Path(__file__).parent.parent.parent
PATHS = {"openai-chat": "/v1/chat/completions", "openai-responses": "/v1/responses", "anthropic": "/v1/messages"}
SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "size": {"type": "integer"}},
    "required": ["path"],
}
TOOLS = {
    "openai-chat": [{"type": "function", "function": {"name": "write", "parameters": SCHEMA}}],
    "openai-responses": [{"type": "function", "name": "write", "parameters": SCHEMA}],
    "anthropic": [{"name": "write", "input_schema": SCHEMA}],
}
END = b"0\r\n\r\n"


def head(status=200, kind="text/event-stream", *headers):
    lines = [f"HTTP/1.1 {status} Said", f"Content-Type: {kind}", "Connection: close", *headers]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()


def chunked(piece):
    return b"%x\r\n%s\r\n" % (len(piece), piece)


def streamed(pieces, kind="text/event-stream", *headers):
    return [head(200, kind, "Transfer-Encoding: chunked", *headers), *map(chunked, pieces), END]


def whole(body, status=200, kind="application/json", *headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return [head(status, kind, f"Content-Length: {len(body)}", *headers), body]


def pieces_of(wire, script):
    return body_of(wire, events_of(wire, script))


def answer(wire, script, stream=True):
    return streamed(pieces_of(wire, script)) if stream else whole(response_of(wire, script))


def question(wire="openai-chat", **more):
    return {"model": "m", "stream": True, "tools": TOOLS[wire], **more}


@dataclass
class Seen:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.command, self.requestline.split()[1], self.headers, body)
        self.server.seen.append(seen)
        reply, self.close_connection = self.server.reply, not self.server.keeps_alive
        with suppress(ConnectionError):
            for piece in reply(seen) if callable(reply) else reply:
                piece(self.connection) if callable(piece) else self.wfile.write(piece)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer


class Upstream(ThreadingHTTPServer):
    """`reply` is the pieces to send, or a function of the request. A piece that is a function is given the socket."""

    request_queue_size = 1024
    keeps_alive = False  # Else a connection ends with its reply.

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply, self.seen = [], []
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@dataclass
class Proxy:
    process: subprocess.Popen
    url: str  # As it was printed.
    port: int
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text(encoding="utf-8")

    def open(self, target, body=None, method=None, headers=None):
        """The response, with its body still to read. The target is sent as it is written."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), target, body, headers or {})
        response = connection.getresponse()
        connection.sock, socket = None, connection.sock
        if socket:
            socket.close()  # The response has a handle of its own.
        return response

    def ask(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            response.body = response.read()
        return response


@contextmanager
def running(upstream, *arguments, command=COMMAND, cwd=ROOT, **options):
    with tempfile.TemporaryDirectory() as folder, (log_path := Path(folder) / "log").open("wb") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen([*command, upstream, "--port", "0", *arguments], cwd=cwd, **pipes, **options) as process:
            try:
                printed = re.search(r"http://127\.0\.0\.1:(\d+)\S*", process.stdout.readline().decode())
                assert printed, log_path.read_text()
                yield Proxy(process, printed[0], int(printed[1]), log_path)
            finally:
                process.kill()
        assert "Traceback" not in log_path.read_text(encoding="utf-8")
