"""An OpenAI-compatible endpoint on loopback, which a test scripts for each model's name."""

import json
import threading
from collections import defaultdict
from collections.abc import Generator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from string import ascii_lowercase

from tests.support.api import ONE
from tests.support.deployment import eventually

LETTERS = {"provider": "scripted", "model": "letters", "revision": "1", "dimensions": 26}


def count_letters(body):
    """A toy embedder: texts are near if they use the same letters."""
    vectors = [
        [text.lower().count(c) + 0.01 for c in ascii_lowercase][: body.get("dimensions")] for text in body["input"]
    ]
    return 200, {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)][::-1]}


class ScriptedEndpoint:
    """`scripts[model]` takes a request's body and returns a status, a body, and optionally headers.

    A body that is a generator is sent as it yields. `sent[model]` is the path and headers of the last request.
    """

    def __init__(self):
        self.scripts = defaultdict(lambda: count_letters)
        self.sent = {}
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                endpoint.sent[body["model"]] = self.path, self.headers
                self.answer(*endpoint.scripts[body["model"]](body) if self.is_allowed() else (401, {}))

            def do_GET(self):
                listing = (200, {"data": [{"id": "letters:latest"}]}) if self.path == "/v1/models" else (404, {})
                self.answer(*listing if self.is_allowed() else (401, {}))

            def do_HEAD(self):
                """As a model hub that is asked too often."""
                self.answer(429, b"")

            def is_allowed(self):
                return self.headers["authorization"] == "Bearer endpoint-key"

            def answer(self, status, body, headers=()):
                content = body if isinstance(body, bytes | Generator) else json.dumps(body).encode()
                length = {"Content-Length": str(len(content))} if isinstance(content, bytes) else {}
                with suppress(ConnectionError):  # the caller has given up
                    self.send_response(status)
                    for header in (length | dict(headers)).items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.writelines([content] if length else content)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"
        named = {"url": self.url, "api_key": "endpoint-key"}
        limited = named | {"body": {"max_tokens": 99}}
        self.setting = json.dumps({"scripted": named, "impatient": named | {"timeout": 0.3}, "limited": limited})

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def completion(content, finish_reason="stop", **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"total_tokens": 10}}


def replying(endpoint, script, provider="scripted"):
    """A chat model that gives this reply, or runs this script."""
    name = f"chat-{len(endpoint.scripts)}"
    endpoint.scripts[name] = script if callable(script) else lambda _: completion(script)
    return {"provider": provider, "model": name, "revision": "1"}


def managed(tenant, model, **config):
    features = {"features": {"assertion_distillation": True}, "processing": "managed", "models": {"generator": model}}
    return tenant.new_space(**ONE | features | config)


def data(request):
    """What a chat model was given to read."""
    return json.loads(request["messages"][1]["content"])


def wait_for_judge(space):
    """Until the model has answered, a pair is listed with the built-in hint, whose id goes when the answer comes."""
    eventually(lambda: all(operation["action"] != "judge" for operation in space.operations()["items"]))
