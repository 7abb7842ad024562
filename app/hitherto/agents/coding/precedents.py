"""Permission requests with their outcomes, and approving by them.

A request is a precedent if the user approved it and it then succeeded, and it is the latest that the user was asked
of exactly that tool, input and folder.
"""

import json
import sqlite3
import time
from hashlib import sha256
from typing import Any, NamedTuple

from hitherto.agents.coding import codex_calls
from hitherto.agents.coding.event import Event
from hitherto.agents.coding.state import State, transaction

ASKED, SUCCEEDED, FAILED, NOT_RUN, UNSEEN, REVOKED = "asked", "succeeded", "failed", "not run", "unseen", "revoked"
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")  # here the prompt is the work, and not a permission for it
_SHOWN_CHARACTERS = 2000


class _Call(NamedTuple):
    """All that must be the same for a precedent to hold."""

    agent: str
    tool: str
    input: Any
    folder: str | None  # None where it cannot be seen; such a call is no precedent, and none approves it
    options: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        return sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()


def _call_of(event: Event) -> _Call:
    tool, given = event.text("tool_name"), event.fields.get("tool_input")
    call = _Call(event.agent, tool, given, event.text("cwd") or None, {})
    if tool not in ("Bash", "PowerShell") or not isinstance(given, dict):
        return call
    # A description is the model's comment, except where Codex asks in it whether the command may reach a host.
    if not str(given.get("description")).startswith("network-access "):
        call = call._replace(input={name: value for name, value in given.items() if name != "description"})
    if event.agent == "claude":
        return call
    # In Codex 0.177 `cwd` is the command's `workdir`. In earlier versions it is the turn's, so both have to agree.
    if (options := codex_calls.options_of(event, given.get("command"))) is None:
        return call._replace(folder=None)
    here = ("workdir", call.folder)
    return call._replace(options={name: value for name, value in options.items() if (name, value) != here})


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
    return request["outcome"] == SUCCEEDED and request["folder"] is not None and request["tool"] not in _QUESTIONS


def revoke(state: State, project: str, fingerprint: str) -> None:
    statement = "UPDATE request SET outcome = ? WHERE project = ? AND fingerprint = ? AND NOT automatic"
    state.execute(statement, [REVOKED, project, fingerprint])


def record_request(state: State, event: Event, project: str) -> bool:
    """Returns whether a precedent approves it."""
    from hitherto.text.screening import redacted

    call = _call_of(event)
    fingerprint, given = call.fingerprint, call.input
    command = given["command"] if isinstance(given, dict) and given.keys() == {"command"} else None
    shown = redacted(command) if isinstance(command, str) else json.dumps(redacted(given), ensure_ascii=False)
    with transaction(state):
        latest = state.execute(
            "SELECT * FROM request WHERE fingerprint = ? AND project = ? AND NOT automatic ORDER BY number DESC",
            [fingerprint, project],
        ).fetchone()
        approved = bool(latest and is_precedent(latest) and is_approving(state, project))
        _close(state, event, fingerprint)
        state.execute(
            "INSERT INTO request VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(project, event.conversation, event.turn, fingerprint, event.agent, event.text("tool_name")),
                *(shown[:_SHOWN_CHARACTERS].encode(errors="replace").decode(), call.folder, time.time()),
                *(approved, ASKED),
            ],
        )
    return approved


def close_requests(state: State, event: Event, *, same_call: bool = False) -> None:
    """What was asked and has not run by the end of the turn, or by the next try of the same call, was refused."""
    if _is_asking(state, event):
        _close(state, event, _call_of(event).fingerprint if same_call else None)


def _is_asking(state: State, event: Event) -> bool:
    """Most uses of a tool were not asked for, and are spared a look at the transcript."""
    statement = "SELECT 1 FROM request WHERE conversation = ? AND outcome = ?"
    return bool(state.execute(statement, [event.conversation, ASKED]).fetchone())


def _close(state: State, event: Event, fingerprint: str | None) -> None:
    state.execute(
        """UPDATE request SET outcome = ?
           WHERE conversation = ? AND outcome = ? AND fingerprint = coalesce(?, fingerprint)""",
        [NOT_RUN, event.conversation, ASKED, fingerprint],
    )


def record_outcome(state: State, event: Event) -> None:
    """The tool has run. So if it had to be asked for in this turn, it was approved."""
    if _is_asking(state, event):
        state.execute(
            "UPDATE request SET outcome = ? WHERE conversation = ? AND outcome = ? AND turn = ? AND fingerprint = ?",
            [_outcome(event), event.conversation, ASKED, event.turn, _call_of(event).fingerprint],
        )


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
    if (code := codex_calls.exit_code_of(event)) is None:
        return UNSEEN
    return FAILED if code else SUCCEEDED
