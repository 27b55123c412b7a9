"""One way to use a sync and an async client, and a loopback server that keeps its connections."""

import inspect
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import streamcalls

from ..support.loopback import HOLD, running

BREAK = object()  # In a reply's pieces: close the connection here.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # A client may hang up at any time.
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body, peer=self.client_address)
        )
        status, headers, pieces = self.server.replies.pop(0)
        self.send_response(status)
        for name, value in {"transfer-encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [*pieces, b""]:
            if piece is HOLD:
                self.wait_for_hang_up()
            if piece is HOLD or piece is BREAK:
                self.close_connection = True
                return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    do_GET = do_POST

    def wait_for_hang_up(self):
        self.connection.settimeout(10)
        self.server.is_holding.set()
        with suppress(ConnectionResetError):
            self.connection.recv(1)
        self.server.hung_up.set()

    def log_message(self, *_):
        pass


@contextmanager
def upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies = [], []
        server.is_holding, server.hung_up = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.reply = lambda pieces, status=200, headers=None: server.replies.append((status, headers or {}, pieces))
        yield from running(server, poll_interval=0.002)


class Driver:
    def __init__(self, library, is_async, url, runner):
        self.library, self.is_async, self.url, self.runner = library, is_async, url, runner
        self.kind = library.AsyncClient if is_async else library.Client
        self.clients = []

    def plain(self, **settings):
        # The server has no TLS, and loading the certificates would take most of a test's time.
        self.clients.append(self.kind(base_url=self.url, trust_env=False, verify=False, **settings))
        return self.clients[-1]

    def guarded(self, **settings):
        return streamcalls.guard(self.plain(**settings))

    def wait(self, result):
        return self.runner.get_loop().run_until_complete(result) if inspect.isawaitable(result) else result

    def call(self, holder, method):
        """Call `read` or `close`, say, or its async twin."""
        return self.wait(getattr(holder, f"a{method}" if self.is_async else method)())

    def post(self, client, path="/chat/completions", **options):
        return self.wait(client.post(path, **options))

    def open(self, client, **options):
        return self.wait(client.send(client.build_request("POST", "/chat/completions", **options), stream=True))

    def each(self, pieces):
        while (piece := self.wait(anext(pieces, None) if self.is_async else next(pieces, None))) is not None:
            yield piece

    def pieces(self, response):
        return self.each(response.aiter_raw() if self.is_async else response.iter_raw())

    def hook(self, function):
        async def waiting(value):
            function(value)

        return waiting if self.is_async else function
