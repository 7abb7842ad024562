"""A worker's /healthz and /metrics, which add up all of its processes."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hitherto.infra.metrics import MEDIA_TYPE, own_metrics
from hitherto.server.http.requests import require_operator_or_loopback
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError


def serve(settings: Settings, host: str, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = (200, b"ok\n") if self.path == "/healthz" else (404, b"")
            if self.path == "/metrics":
                try:
                    headers = {name.lower(): value for name, value in self.headers.items()}
                    require_operator_or_loopback(settings, headers, self.client_address[0])
                    status, body = 200, own_metrics()
                except HithertoError as refusal:
                    status = refusal.status
            self.send_response(status)
            self.send_header("Content-Type", MEDIA_TYPE)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """A scrape is no event."""

    threading.Thread(target=ThreadingHTTPServer((host, port), Handler).serve_forever, daemon=True).start()
