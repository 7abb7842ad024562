"""`hitherto hook`, which serves every event. Whatever goes wrong, it prints nothing and exits with 0.

Most events come with each use of a tool, so what only the others need is imported where they need it.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any

from hitherto.agents.coding import precedents
from hitherto.agents.coding import state as states
from hitherto.agents.coding.event import Event
from hitherto.agents.coding.log import log
from hitherto.wire.errors import HithertoError

_MOST_SECONDS = 8  # under the timeout that setup gives
_MEMORY_TOOL = "mcp__hitherto__"
_ID_IN_ANSWER = re.compile(r"\[([^\s\[\]\"]{1,256})]")

Output = dict[str, Any] | None


def _conversing(state: states.State, event: Event) -> Output:
    from hitherto.agents.coding.conversation import Conversation

    if event.text("agent_id") or not event.conversation:  # a subagent's task is no prompt, and is not stored
        return None
    if event.name in ("UserPromptSubmit", "Stop", "SessionEnd"):
        precedents.close_requests(state, event)
    conversation = Conversation(state, event)
    serve = {"SessionStart": conversation.begin, "UserPromptSubmit": conversation.prompt}
    context = serve.get(event.name, conversation.pause)()
    return {"additionalContext": context} if context else None


def _asked(state: states.State, event: Event) -> Output:
    from hitherto.agents.coding.project import project_at

    project = states.project_of(state, event.conversation, project_at(event.folder).name)
    approved = precedents.record_request(state, event, project)
    return {"decision": {"behavior": "allow"}} if approved else None


def _about_to_run(state: states.State, event: Event) -> Output:
    precedents.close_requests(state, event, same_call=True)
    return None


def _ran(state: states.State, event: Event) -> Output:
    precedents.record_outcome(state, event)
    if event.text("tool_name").startswith(_MEMORY_TOOL) and not event.text("agent_id"):
        answer = json.dumps(event.fields.get("tool_response"), ensure_ascii=False)
        states.mark_shown(state, event.conversation, _ID_IN_ANSWER.findall(answer))
    return None


EVENTS: dict[str, Callable[[states.State, Event], Output]] = {
    "SessionStart": _conversing,
    "UserPromptSubmit": _conversing,
    "Stop": _conversing,
    "PreCompact": _conversing,
    "SessionEnd": _conversing,
    "PreToolUse": _about_to_run,
    "PermissionRequest": _asked,
    "PostToolUse": _ran,
    "PostToolUseFailure": _ran,
}


def _give_up() -> None:
    log(f"a hook gave up after {_MOST_SECONDS} seconds")
    os._exit(0)


def main() -> None:
    watchdog = threading.Timer(_MOST_SECONDS, _give_up)
    watchdog.daemon = True
    watchdog.start()
    try:
        event = Event(dict(json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))))
        if serve := EVENTS.get(event.name):
            with states.opened() as state:
                if output := serve(state, event):
                    print(json.dumps({"hookSpecificOutput": {"hookEventName": event.name, **output}}), flush=True)
    except Exception as failure:  # noqa: BLE001
        log(failure.message if isinstance(failure, HithertoError) else f"a hook failed: {failure!r:.200}")
    watchdog.cancel()
