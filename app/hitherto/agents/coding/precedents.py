"""Permission requests with their outcomes, and approving by them.

A request is a precedent if the user approved it and it then succeeded, and it is the latest that the user was asked
of exactly that tool, input and folder.
"""

import json
import sqlite3
import time
from hashlib import sha256
from pathlib import Path
from typing import Any

from hitherto.agents.coding.event import Event
from hitherto.agents.coding.state import State, transaction

ASKED, SUCCEEDED, FAILED, NOT_RUN, UNSEEN, REVOKED = "asked", "succeeded", "failed", "not run", "unseen", "revoked"
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")  # here the prompt is the work, and not a permission for it
_SHOWN_CHARACTERS = 2000
_TAIL_BYTES = 4 * 2**20


def _input_of(event: Event) -> Any:
    """A command's description is the model's comment on it, and changes nothing about what is run."""
    given = event.fields.get("tool_input")
    if event.text("tool_name") in ("Bash", "PowerShell") and isinstance(given, dict):
        return {name: value for name, value in given.items() if name != "description"}
    return given


def _fingerprint(event: Event) -> str:
    what = [event.agent, event.text("tool_name"), _input_of(event), event.text("cwd")]
    return sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()


def is_approving(state: State, project: str) -> bool:
    return bool(state.execute("SELECT 1 FROM approving WHERE project = ?", [project]).fetchone())


def set_approving(state: State, project: str, on: bool) -> None:
    change = "INSERT OR IGNORE INTO approving VALUES (?)" if on else "DELETE FROM approving WHERE project = ?"
    state.execute(change, [project])


def latest_requests(state: State, project: str) -> list[sqlite3.Row]:
    """For each command the latest that the user was asked, newest first, with how often it was approved for them."""
    return state.execute(
        """SELECT r.*, (SELECT count(*) FROM request WHERE fingerprint = r.fingerprint AND automatic) AS followed
           FROM request r WHERE number IN (
               SELECT max(number) FROM request WHERE project = ? AND NOT automatic GROUP BY fingerprint)
           ORDER BY number DESC""",
        [project],
    ).fetchall()


def is_precedent(request: sqlite3.Row) -> bool:
    return request["outcome"] == SUCCEEDED and request["tool"] not in _QUESTIONS


def revoke(state: State, project: str, fingerprint: str) -> None:
    statement = "UPDATE request SET outcome = ? WHERE project = ? AND fingerprint = ? AND NOT automatic"
    state.execute(statement, [REVOKED, project, fingerprint])


def record_request(state: State, event: Event, project: str) -> bool:
    """Returns whether a precedent approves it."""
    from hitherto.text.screening import redacted

    fingerprint, given = _fingerprint(event), _input_of(event)
    command = given["command"] if isinstance(given, dict) and given.keys() == {"command"} else None
    shown = redacted(command) if isinstance(command, str) else json.dumps(redacted(given), ensure_ascii=False)
    with transaction(state):
        latest = state.execute(
            "SELECT * FROM request WHERE fingerprint = ? AND project = ? AND NOT automatic ORDER BY number DESC",
            [fingerprint, project],
        ).fetchone()
        approved = bool(latest and is_precedent(latest) and is_approving(state, project))
        close_requests(state, event, same_call=True)
        state.execute(
            "INSERT INTO request VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(project, event.conversation, event.turn, fingerprint, event.agent, event.text("tool_name")),
                *(shown[:_SHOWN_CHARACTERS].encode(errors="replace").decode(), event.text("cwd"), time.time()),
                *(approved, ASKED),
            ],
        )
    return approved


def close_requests(state: State, event: Event, *, same_call: bool = False) -> None:
    """What was asked and has not run by the end of the turn, or by the next try of the same call, was refused."""
    state.execute(
        """UPDATE request SET outcome = ?
           WHERE conversation = ? AND outcome = ? AND fingerprint = coalesce(?, fingerprint)""",
        [NOT_RUN, event.conversation, ASKED, _fingerprint(event) if same_call else None],
    )


def record_outcome(state: State, event: Event) -> None:
    """The tool has run. So if it had to be asked for in this turn, it was approved."""
    where = "WHERE conversation = ? AND outcome = ? AND turn = ? AND fingerprint = ?"
    values = [event.conversation, ASKED, event.turn, _fingerprint(event)]
    if state.execute(f"SELECT 1 FROM request {where}", values).fetchone():
        state.execute(f"UPDATE request SET outcome = ? {where}", [_outcome(event), *values])


def _outcome(event: Event) -> str:
    """Claude Code has an event of its own for a failure. Codex tells of a command's end only in its transcript."""
    response = event.fields.get("tool_response")
    if event.name == "PostToolUseFailure":
        return FAILED
    if isinstance(response, dict):
        if any(map(response.get, ("interrupted", "is_error", "isError", "exit_code", "exitCode"))):
            return FAILED
        return UNSEEN if response.get("backgroundTaskId") else SUCCEEDED
    if event.agent == "claude":
        return SUCCEEDED
    if (code := _exit_code_in_transcript(event)) is None:
        return UNSEEN
    return FAILED if code else SUCCEEDED


def _exit_code_in_transcript(event: Event) -> int | None:
    path, call = Path(event.transcript or ""), event.text("tool_use_id")
    if not (call and path.is_file()):
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        for line in reversed([line for line in file if call.encode() in line and b'"event_msg"' in line]):
            try:
                payload = json.loads(line)["payload"]
                item = payload.get("item", payload)
                if call in (item.get("id"), item.get("call_id")) and "exit_code" in item:
                    return int(item["exit_code"])
            except (ValueError, KeyError, TypeError, AttributeError):
                continue
    return None
