"""Real HTTP and WebSocket servers on the loopback address, for what a mock transport cannot show."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

HOLD = object()  # In a reply's pieces: send no more, and wait for the client to hang up.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = server.answer(server.requests[-1])
        is_whole = isinstance(reply, dict)
        self.send_response(server.status)
        self.send_header("content-type", "application/json" if is_whole else "text/event-stream")
        for name, value in {"connection": "close", **server.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [json.dumps(reply).encode()] if is_whole else reply:
            if piece is not HOLD:
                self.wfile.write(piece)
                continue
            self.connection.settimeout(10)
            try:
                self.connection.recv(1)
            except ConnectionResetError:
                pass
            except TimeoutError:
                return
            server.hung_up.set()

    def log_message(self, *_):
        pass


def running(server, **options):
    thread = threading.Thread(target=server.serve_forever, kwargs=options)
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def serve(answer, status=200, headers=None):
    """`answer` gives the reply to a request: a list of body pieces, or one JSON value."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests, server.hung_up = answer, [], threading.Event()
        server.status, server.headers = status, headers or {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield from running(server, poll_interval=0.01)


@contextmanager
def serve_websocket(answer):
    """`answer` gives the events that follow a client's event. The server never closes a connection by itself."""
    import websockets.sync.server

    def talk(connection):
        server.clients += 1
        for message in connection:
            server.received.append(json.loads(message))
            for event in answer(server.received[-1]):
                connection.send(json.dumps(event))

    with websockets.sync.server.serve(talk, "127.0.0.1", 0) as server:
        server.received, server.clients = [], 0
        server.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        yield from running(server)
