"""The conversations in ChatGPT's and Claude.ai's exports. Both are trees, of which one branch was kept."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, convert

from hitherto.files.passages import Passage
from hitherto.files.transcripts.speech import Clock, key_in, name_of, speech
from hitherto.wire.base import Json

# ChatGPT sets a citation or a widget between private characters. Of an entity, the page shows the name.
_ENTITY = re.compile(r'\ue200entity\ue202\["\w++", ?"([^"\ue200]*+)"[^\ue200\ue201]*+\ue201')
_MARKUP = re.compile(r" ?\ue200[^\ue200\ue201]*+\ue201")


def _branch_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


class _Author(Struct):
    role: str


class _Content(Struct):
    content_type: str = "text"
    parts: list[Any] | None = None


class _Message(Struct):
    author: _Author
    content: _Content | None = None
    recipient: str | None = None
    create_time: Any = None
    metadata: Json | None = None


class _Node(Struct):
    parent: str | None = None
    message: _Message | None = None


class _ChatGpt(Struct):
    mapping: dict[str, _Node]
    current_node: str | None = None
    create_time: Any = None


def chatgpt(record: Json, clock: Clock) -> Iterator[Passage]:
    conversation = convert(record, _ChatGpt)
    nodes = conversation.mapping
    thread = name_of(record.get("conversation_id"), record.get("id"), record.get("title"))
    parents = {id: node.parent for id, node in nodes.items()}
    leaf = conversation.current_node
    if leaf not in nodes:
        inner = set(parents.values())
        leaf = next((id for id in reversed(nodes) if id not in inner), None)
    time = clock.read(conversation.create_time)
    for id in _branch_to(leaf, parents):
        if (message := nodes[id].message) and message.content and _is_shown(message, message.content):
            parts = [_transcribed(part) for part in message.content.parts or ()]
            time = clock.read(message.create_time) or time
            text = _MARKUP.sub("", _ENTITY.sub(r"\1", speech(parts)))
            yield Passage(text, message.author.role, time, thread, key_in(thread, id))


def _is_shown(message: _Message, content: _Content) -> bool:
    return (
        message.author.role in ("user", "assistant")
        and message.recipient in (None, "all")
        and content.content_type in ("text", "multimodal_text")
        and not (message.metadata or {}).get("is_visually_hidden_from_conversation")
    )


def _transcribed(part: Any) -> Any:
    if isinstance(part, dict):
        return part.get("text") if part.get("content_type") == "audio_transcription" else None
    return part


class _ClaudeMessage(Struct):
    sender: str
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: Any = None
    text: str | None = None  # may have thinking and tools mixed in, so it is for messages with no `content`
    content: list[Any] | None = None


class _Claude(Struct):
    chat_messages: list[_ClaudeMessage]
    current_leaf_message_uuid: str | None = None


def claude(record: Json, clock: Clock) -> Iterator[Passage]:
    conversation = convert(record, _Claude)
    thread = name_of(record.get("uuid"), record.get("name"))
    messages = {message.uuid or str(index): message for index, message in enumerate(conversation.chat_messages)}
    times = {id: clock.read(message.created_at) for id, message in messages.items()}
    before = dict(zip(messages, [None, *messages], strict=False))  # older messages name no parent
    parents = {id: message.parent_message_uuid or before[id] for id, message in messages.items()}
    leaf, inner = conversation.current_leaf_message_uuid, set(parents.values())
    if leaf not in messages:  # a retry is later than what it stands in for
        leaf = max((id for id in reversed(messages) if id not in inner), key=lambda id: times[id] or 0, default=None)
    for id in _branch_to(leaf, parents):
        message = messages[id]
        if author := {"human": "user", "assistant": "assistant"}.get(message.sender):
            yield Passage(speech(message.content or message.text), author, times[id], thread, key_in(thread, id))
