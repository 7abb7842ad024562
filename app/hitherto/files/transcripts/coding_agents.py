"""Claude Code's and Codex's transcripts. Neither format is a contract, so lines that are not known are passed over."""

from collections.abc import Iterator
from typing import Any

from hitherto.files.passages import Passage
from hitherto.files.transcripts.speech import MACHINE_TEXT, Clock, key_in, name_of, speech, texts_of
from hitherto.wire.base import Json

_NOT_SPEECH = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_CODEX_SPEAKERS = {
    "UserMessage": "user",
    "AgentMessage": "assistant",
    "user_message": "user",
    "agent_message": "assistant",
}


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def is_claude_code(line: Json) -> bool:
    return "type" in line and ("sessionId" in line or "leafUuid" in line or isinstance(line.get("message"), dict))


def claude_code(line: Json, clock: Clock) -> Iterator[Passage]:
    message, attachment = _object(line.get("message")), _object(line.get("attachment"))
    if any(map(line.get, _NOT_SPEECH)) or message.get("model") == "<synthetic>":
        return
    if line["type"] in ("user", "assistant"):
        author, content = line["type"], message.get("content")
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        author, content = "user", attachment.get("prompt")  # said while the agent was working
    else:
        return
    text = "\n".join(text for text in texts_of(content) if author != "user" or not text.startswith(MACHINE_TEXT))
    thread = name_of(line.get("sessionId"))
    yield Passage(text, author, clock.of(line), thread, key_in(thread, line["uuid"]) if line.get("uuid") else None)


def is_codex(line: Json) -> bool:
    return "type" in line and isinstance(line.get("payload"), dict)


class Codex:
    """Speech is stored twice. Only the events are read, as the model's input also holds instructions and hook text."""

    def __init__(self) -> None:
        self.thread: str | None = None
        self.of_subagent = False

    def __call__(self, line: Json, clock: Clock) -> Iterator[Passage]:
        payload = line["payload"]
        if line["type"] == "session_meta":
            self.thread = self.thread or name_of(payload.get("id"))  # a fork repeats its parent's further down
            self.of_subagent |= "subagent" in _object(payload.get("source"))
        if line["type"] != "event_msg" or self.of_subagent:
            return
        item = _object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        if item.get("kind") in ("environment_context", "user_instructions"):  # older files have them as the user's
            return
        if author := _CODEX_SPEAKERS.get(str(item.get("type"))):
            key = key_in(self.thread, item.get("id") or line.get("timestamp"))
            yield Passage(speech(item.get("content") or item.get("message")), author, clock.of(line), self.thread, key)
