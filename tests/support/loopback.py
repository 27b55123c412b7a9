"""A real HTTP server on the loopback address, for what a mock transport cannot show."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

HOLD = object()  # In a reply's pieces: send no more, and wait for the client to hang up.


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = server.answer(server.requests[-1])
        is_whole = isinstance(reply, dict)
        self.send_response(200)
        self.send_header("content-type", "application/json" if is_whole else "text/event-stream")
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


@contextmanager
def serve(answer):
    """`answer` gives the reply to a request: a list of body pieces, or one JSON value."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests, server.hung_up = answer, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
