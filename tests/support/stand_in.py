"""A model on loopback for Claude Code and Codex. Asked to `run COMMAND`, it calls the shell; asked to `keep TEXT`, the
memory tool; and otherwise it answers."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Noted. The nightly backup job for it is named wombat."


def _order(messages):
    """What the latest prompt asks for, unless a tool has answered since."""
    for message in map(json.dumps, reversed(messages)):
        if re.search('"type": "(tool_result|function_call_output)"', message):
            return None, None
        message = re.sub("<hitherto-memory>.*?</hitherto-memory>", "", message)
        if found := re.search(r"Please (run|keep) `(.*?)`", message):
            return found.groups()
    return None, None


def _claude_events(body):
    verb, what = _order(body["messages"]) if body.get("tools") else (None, None)
    if verb:
        name, given = (
            ("Bash", {"command": what}) if verb == "run" else ("mcp__hitherto__memory_remember", {"text": what})
        )
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "stand-in"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if verb else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _codex_events(body):
    verb, what = _order(body["input"])
    item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}"}
    if verb == "run":
        given = {"cmd": what, "sandbox_permissions": "require_escalated", "justification": "It writes."}
        item |= {"name": "exec_command", "arguments": json.dumps(given)}
    elif verb:
        item |= {"namespace": "mcp__hitherto", "name": "memory_remember", "arguments": json.dumps({"text": what})}
    else:
        content = [{"type": "output_text", "text": REPLY}]
        item = {"type": "message", "id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "content": content}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


class StandIn:
    def __init__(self):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                requests.append(json.dumps(body))
                events = _codex_events(body) if "input" in body else _claude_events(body)
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.writelines(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n".encode() for one in events)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
