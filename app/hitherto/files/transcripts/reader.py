"""Finding each record's format by its fields, so that nobody has to name it."""

from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from typing import Any, TextIO

from hitherto.files.json_stream import Record, Unreadable, records
from hitherto.files.passages import Passage
from hitherto.files.transcripts import chat_exports, coding_agents, memory_dumps, messages
from hitherto.files.transcripts.speech import Clock, name_of
from hitherto.wire.base import Json

FORMATS = (
    "a transcript of Claude Code or Codex, an export of ChatGPT, Claude.ai or mem0, "
    "a graph of the MCP memory server, or messages with a role and content"
)
_CONVERSATIONS = ("messages", "contents", "input", "history")
_COLLECTIONS = ("conversations", "results", "memories", "entities", "relations")
_MOST_NESTED = 4

Format = Callable[[Json, Clock], Iterator[Passage]]


class TranscriptReader:
    """Reads one file. `recognised` says afterwards whether any of it was of a known format."""

    def __init__(self, zone: tzinfo | None = None) -> None:
        self.recognised = False
        self.unreadable_time: int | None = None  # the first line that has one
        self.first_unknown: int | None = None  # likewise, a record that is of no format and names no type
        self._codex = coding_agents.Codex()
        self._clock = Clock(zone, self._note_time)
        self.line = 0  # of the latest record
        self._began = 0

    def _note_time(self) -> None:
        self.unreadable_time = self.unreadable_time or self.line

    def read(self, stream: TextIO) -> Iterator[Passage | Unreadable]:
        return self.passages(records(stream, _CONVERSATIONS + _COLLECTIONS))

    def passages(self, found: Iterable[Record | Unreadable]) -> Iterator[Passage | Unreadable]:
        for record in found:
            if isinstance(record, Unreadable):
                yield record
            else:
                self.line, self._began = record.line, record.began or record.line
                yield from self._within(record.value, None, 0)

    def _within(self, value: Any, thread: str | None, depth: int) -> Iterator[Passage | Unreadable]:
        if isinstance(value, list):
            value = {"messages": value}
        if isinstance(value, dict) and (read := self._format_of(value)):
            self.recognised = True
            try:
                said = [passage for passage in read(value, self._clock) if passage.text.strip()]
            except ValueError as failure:
                yield Unreadable(self.line, str(failure))
            else:
                yield from (passage._replace(line=self.line, thread=passage.thread or thread) for passage in said)
        elif depth < _MOST_NESTED and (names := _lists_in(value)):
            for name in names:
                self.recognised |= not value[name]
                inner = self._thread_of(value) if name in _CONVERSATIONS else None
                for index, member in enumerate(value[name]):
                    for one in self._within(member, inner or thread, depth + 1):
                        if isinstance(one, Unreadable) and len(value[name]) > 1:
                            one = one._replace(cause=f"{name}[{index}]: {one.cause}")
                        yield one
        elif not (isinstance(value, dict) and ("type" in value or "relationship" in value)):
            self.first_unknown = self.first_unknown or self.line

    def _thread_of(self, conversation: Json) -> str | None:
        """One with no id is named by its line, within the file's own thread."""
        named = name_of(*map(conversation.get, ("conversation_id", "thread_id", "session_id", "id")))
        return named or (f"#{self._began}" if self._began > 1 else None)

    def _format_of(self, record: Json) -> Format | None:
        if "mapping" in record and record.keys() & {"current_node", "title", "create_time"}:
            return chat_exports.chatgpt
        if "chat_messages" in record:
            return chat_exports.claude
        if "entityType" in record and "name" in record:
            return memory_dumps.entity
        if "relationType" in record:
            return memory_dumps.relation
        if memory_dumps.is_mem0(record):
            return memory_dumps.mem0
        if messages.is_message(record):
            return messages.message
        if coding_agents.is_codex(record):
            return self._codex
        return coding_agents.claude_code if coding_agents.is_claude_code(record) else None


def _lists_in(value: Any) -> list[str]:
    names = _CONVERSATIONS + _COLLECTIONS if isinstance(value, dict) else ()
    return [name for name in names if isinstance(value.get(name), list)]
