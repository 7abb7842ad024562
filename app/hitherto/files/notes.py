"""From passages to observations: redacted, cut to size, and with ids that come from what they say."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec.structs import replace

from hitherto.files.passages import Passage
from hitherto.text.parts import part_end
from hitherto.text.screening import redacted
from hitherto.wire.base import MAX_ID_BYTES, Visibility
from hitherto.wire.claims import Evidence, Observation, note
from hitherto.wire.errors import HithertoError
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.spaces import Screening

NOTE_BYTES = 1500  # in any script, such a note fits the default token_budget
EVIDENCE_BYTES = 24_000
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON can spell half a character, where a text was cut inside an emoji
_COLOURS = re.compile("\x1b\\[[0-9;]*+m")  # of pasted terminal output, where they would hide the next word
_NOT_IN_IDS = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


class Note(NamedTuple):
    """A passage, or a part of a long one, as it will be sent."""

    passage: Passage
    evidence: Evidence
    user: str | None

    def observation(self) -> Observation:
        said, fields = self.evidence, dict(self.passage.claim or {})
        if said.author and self.passage.claim is None:
            fields = {"statement": f"{said.author}: {said.text}", "subject": said.author, "kind": "episodic"}
        return note(said, self.user, **{"valid_from": said.event_time} | fields)

    def renamed(self, salt: str) -> "Note":
        return self._replace(evidence=replace(self.evidence, id=digest([self.evidence.id, salt])))


def digest(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:14]


def as_id(name: str) -> str:
    """A name that is too long keeps its end, which tells most in a path, and a hash of the whole."""
    name = _NOT_IN_IDS.sub("\ufffd", name)
    if len(encoded := name.encode()) <= MAX_ID_BYTES:
        return name
    return f"{digest(name)}…{encoded[-200:].decode(errors='ignore')}"


@dataclass
class NoteMaker:
    """Makes the notes of one file."""

    source: str
    thread: str  # of the passages that name none
    screening: Screening
    visibility: Visibility = "private"
    managed: bool = False  # for a model to extract claims from
    most_bytes: int = NOTE_BYTES
    user: str | None = None
    event_time: int | None = None
    timezone: str | None = None
    source_url: str | None = None
    ordinals: Counter[str] = field(default_factory=Counter)  # the next of each thread
    redacted: int = 0  # passages

    def notes(self, passages: Iterable[Passage]) -> Iterator[Note]:
        with closing(_Repeats()) as repeats:
            for passage in passages:
                counts = ScreeningCounts()
                passage = passage._replace(claim=self._redacted(_as_text(passage.claim), counts))
                thread = passage.thread or ""
                thread = as_id(self.thread + thread if thread[:1] in ("", "#") else thread)
                for text in self._parts(passage.text, counts):
                    yield self._note(passage, text, thread, repeats)
                self.ordinals[thread] += 1  # parts share one, and keep their order by arrival
                self.redacted += bool(counts.redactions)

    def _redacted(self, value: Any, counts: ScreeningCounts) -> Any:
        """Done here, so that a secret never leaves this machine and no id is a hash of one."""
        try:
            return redacted(value, self.screening, counts)
        except HithertoError:  # it is the name of a field; the server refuses that passage, with the reason
            return value

    def _parts(self, text: str, counts: ScreeningCounts) -> Iterator[str]:
        """A secret goes before the cut, as a piece of one would not be known. A cut may also make a false one."""
        text, start = self._redacted(_as_text(text), counts), 0
        while start < len(text):
            fitting = text[start : start + self.most_bytes].encode()[: self.most_bytes].decode(errors="ignore")
            end = part_end(text, start, len(fitting))
            if part := text[start:end].strip():
                yield part if end - start == len(text) else self._redacted(part, counts)
            start = end

    def _note(self, passage: Passage, text: str, thread: str, repeats: "_Repeats") -> Note:
        author, user = passage.author and as_id(passage.author), passage.user or self.user
        said = {"managed": self.managed, "visibility": self.visibility, "author": author, "text": text}
        place = {"key": passage.key} if passage.key else {"source_id": self.source, "thread_id": as_id(self.thread)}
        content = digest(said | place)
        whose = [user] if user else []  # an id is unique in a space, and two users may say the same
        id = digest([content, 1 if passage.key else repeats.count(content), *whose])
        in_thread = passage.claim is None or passage.thread is not None
        evidence = Evidence(
            id=id,
            text=text,
            source_id=self.source,
            source_url=self.source_url,
            author=author,
            thread_id=thread if in_thread else None,
            ordinal=self.ordinals[thread] if in_thread else None,
            event_time=self.event_time if passage.time is None else passage.time,
            timezone=self.timezone,
            visibility=self.visibility,
            managed=self.managed and passage.claim is None,
        )
        return Note(passage, evidence, user and as_id(user))


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {_as_text(name): _as_text(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_as_text(member) for member in value]
    return _NOT_TEXT.sub("\ufffd", _COLOURS.sub("", value)) if isinstance(value, str) else value


class _Repeats:
    """How often each content has come so far. It is kept in a temporary file, so memory stays flat."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE seen (content PRIMARY KEY, times) WITHOUT ROWID")

    def count(self, content: str) -> int:
        statement = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        return int(self._database.execute(statement, [content]).fetchone()[0])

    def close(self) -> None:
        self._database.close()
