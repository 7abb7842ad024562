"""Moving what was said from a transcript to the outbox, once. This needs no server."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from hitherto.agents.coding.state import State, transaction
from hitherto.files.json_stream import Record
from hitherto.files.passages import Passage
from hitherto.files.transcripts.reader import TranscriptReader
from hitherto.files.transcripts.speech import speech
from hitherto.text.screening import redacted

_RECENT = 32
_TAIL = 80  # characters by which a turn is known again; an event may give only the last of its blocks


def _mark(author: str | None, text: str) -> str:
    return sha256(f"{author} {' '.join(text.split())[-_TAIL:]}".encode(errors="replace")).hexdigest()


def _row(state: State, space: str, id: str) -> sqlite3.Row | None:
    """None if the conversation has moved to another space meanwhile."""
    statement = "SELECT * FROM conversation WHERE space = ? AND id = ?"
    return next(state.execute(statement, [space, id]), None)


def capture(state: State, space: str, id: str) -> None:
    """The transcript is read outside the transaction. If another run has got there first, this one is dropped."""
    if not (before := _row(state, space, id)):
        return
    path = Path(before["transcript"] or "")
    if not path.is_file() or (size := path.stat().st_size) == before["read_to"]:
        return
    lines = _Lines(path, before["read_to"] if size > before["read_to"] else 0)
    reader = TranscriptReader()
    found = [one for one in reader.passages(lines.records()) if isinstance(one, Passage)]
    passages = [passage._replace(text=redacted(passage.text)) for passage in found if passage.line]
    with transaction(state):
        now = _row(state, space, id)
        if not now or now["read_to"] != before["read_to"]:
            return
        marks, early = [_mark(passage.author, passage.text) for passage in passages], now["early"]
        if early in marks:
            del passages[marks.index(early)]
        _queue(state, now, passages)
        state.execute(
            "UPDATE conversation SET read_to = ?, recent = ?, early = ? WHERE space = ? AND id = ?",
            [lines.end, " ".join(marks[-_RECENT:]) or now["recent"], None if early in marks else early, space, id],
        )


def capture_told(state: State, space: str, id: str, author: str, text: object) -> None:
    """A turn that an event tells of, in case the transcript lacks it as yet, or there is none."""
    if not (said := redacted(speech(text))):
        return
    with transaction(state):
        now = _row(state, space, id)
        if now and (mark := _mark(author, said)) not in now["recent"]:
            _queue(state, now, [Passage(said, author, time.time_ns() // 10**6)])
            statement = "UPDATE conversation SET recent = ?, early = ? WHERE space = ? AND id = ?"
            state.execute(statement, [mark, mark, space, id])


def _queue(state: State, conversation: sqlite3.Row, passages: Sequence[Passage]) -> None:
    space, id, first = conversation["space"], conversation["id"], conversation["turns"]
    for ordinal, passage in enumerate(passages, first):
        fields = passage._replace(thread=id, key=passage.key or f"{id} {ordinal}")._asdict()
        state.execute(
            "INSERT INTO outbox (space, conversation, source, ordinal, passage) VALUES (?, ?, ?, ?, ?)",
            [space, id, conversation["transcript"] or id, ordinal, json.dumps(fields)],
        )
    state.execute("UPDATE conversation SET turns = ? WHERE space = ? AND id = ?", [first + len(passages), space, id])


class _Lines:
    """The lines from `start` on. A last one that is still being written is left for the next time."""

    def __init__(self, path: Path, start: int) -> None:
        self.path, self.end = path, start

    def records(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            if self.end:  # Codex names the conversation there; line 0 marks it as read before
                yield from _decoded(file.readline(), 0)
            file.seek(self.end)
            for line in file:
                records = _decoded(line, 1)
                if records or line.endswith(b"\n"):
                    self.end += len(line)
                    yield from records


def _decoded(line: bytes, number: int) -> list[Record]:
    try:
        return [Record(number, json.loads(line.decode("utf-8-sig", errors="replace")))]
    except (ValueError, RecursionError):
        return []
