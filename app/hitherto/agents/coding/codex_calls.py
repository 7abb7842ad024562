"""What Codex tells of a command only in its transcript: how it is to run, and how it ended."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hitherto.agents.coding.event import Event

_TAIL_BYTES = 4 * 2**20
_COMMAND = ("cmd", "command")
_WITHOUT_EFFECT = ("justification", "prefix_rule", "yield_time_ms", "timeout_ms", "max_output_tokens")
_ODD_LINE = (ValueError, KeyError, TypeError, AttributeError)


def _payloads(event: Event, mark: str) -> Iterator[dict[str, Any]]:
    """Of the last lines that hold `mark`, newest first."""
    if not (path := Path(event.transcript or "")).is_file():
        return
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        lines = [line for line in file if mark.encode() in line]
    for line in reversed(lines):
        with suppress(*_ODD_LINE):
            yield dict(json.loads(line)["payload"])


def options_of(event: Event, command: object) -> dict[str, Any] | None:
    """Such as `workdir` and `shell`. None if two calls that differ could be meant.

    A permission request does not name its call, so it is one with that command which has no output yet.
    """
    id, answered, found = event.text("tool_use_id"), set(), []
    for payload in _payloads(event, '"function_call'):
        with suppress(*_ODD_LINE):
            if payload["type"] == "function_call_output":
                answered.add(payload["call_id"])
            elif payload["call_id"] == id or (not id and payload["call_id"] not in answered):
                given = json.loads(payload["arguments"])
                if command in map(given.get, _COMMAND):
                    found.append({name: given[name] for name in given.keys() - {*_COMMAND, *_WITHOUT_EFFECT}})
    return (found or [{}])[0] if all(options == found[0] for options in found) else None


def exit_code_of(event: Event) -> int | None:
    id = event.text("tool_use_id")
    for payload in _payloads(event, id) if id else ():
        with suppress(*_ODD_LINE):
            item = payload.get("item", payload)
            if id in (item.get("id"), item.get("call_id")):
                return int(item["exit_code"])
    return None
