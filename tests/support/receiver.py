"""A receiver of webhooks, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.deployment import eventually


class Receiver:
    """`answer` returns a status, or a status and headers. `requests` has the headers and body of each."""

    def __init__(self, host="127.0.0.1", port=0, tls=None):
        self.requests, self.answer = [], lambda: 204
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                receiver.requests.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
                status, headers = (answer, {}) if isinstance(answer := receiver.answer(), int) else answer
                with suppress(OSError):  # the sender has given up
                    self.send_response(status)
                    for header in headers.items():
                        self.send_header(*header)
                    self.end_headers()

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self.server = Server((host, port), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"http://{host}:{self.port}/hook"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    @property
    def events(self):
        return [json.loads(body) for _, body in self.requests]

    def gets(self, type):
        """The data of the first event of this type, once it has come."""
        return eventually(lambda: [event["data"] for event in self.events if event["type"] == type])[0]
