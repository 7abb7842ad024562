"""A document that comes again. What it still says stays, and what it no longer says ends and stays in history."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from hitherto.client.flows import Flow
from hitherto.client.ingesting import KEPT_AS_STORED, NO_LONGER_SAID, Sender
from hitherto.files.notes import Note
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.errors import NotFoundError

_STEP = 1024  # between ordinals, which leaves room for the paragraphs of later versions
_REACH = 16  # how many paragraphs away an edited one is looked for
_LEAST_SHARED = 0.4  # of their words


class _Stored(NamedTuple):
    evidence: Json
    memories: list[Json]

    @property
    def retired(self) -> bool:
        return any(memory["reason"] == NO_LONGER_SAID for memory in self.memories)

    @property
    def standing(self) -> list[Json]:
        return [memory for memory in self.memories if memory["lifecycle"] in ("active", "disputed")]


def send_document(sender: Sender, notes: Sequence[Note], path: str | None, *, extracting: bool) -> Flow[None]:
    """Only the file at the same `path` is an earlier version. With no path or no notes, nothing ends."""
    if not notes:
        return
    stored = yield from _stored_in(sender, notes[0])
    ours = [one for one in stored if _is_of(one, path or notes[0].evidence.source_id)]
    taken, old = {one.evidence["id"] for one in ours}, [one for one in ours if not one.retired]
    sent, ending = list[Note](), list[tuple[_Stored, Note | None]]()
    olds = _numbered((one.evidence["text"], one.evidence["visibility"], one.evidence["managed"]) for one in old)
    news = _numbered((note.evidence.text, note.evidence.visibility, note.evidence.managed) for note in notes)
    for change, start, end, first, last in SequenceMatcher(None, olds, news, autojunk=False).get_opcodes():
        if change == "equal":
            sent += [_as_stored(note, one) for note, one in zip(notes[first:last], old[start:end], strict=True)]
            continue
        added = [_unused(note, taken) if path else note for note in notes[first:last]]
        sent += _placed(added, old[start - 1] if start else None, old[end] if end < len(old) else None)
        ending += _paired(old[start:end], added)
    refused = sender.tally.refused
    renamed = yield from sender.send(sent, extracting=extracting)
    if path and not (extracting and sender.tally.refused > refused):  # the old words hold until the new are read
        for one, note in ending:
            successor = note and not extracting and renamed.get(note.evidence.id, note.evidence.id)
            for memory in one.standing:
                yield from sender.end(memory, successor or None)


def _stored_in(sender: Sender, note: Note) -> Flow[list[_Stored]]:
    """The caller's own passages in the note's thread, in order."""
    found, body = [], {"id": note.evidence.thread_id, "include_memories": True, "limit": 64, "cursor": None}
    while True:
        try:
            page = yield from sender.call(actions.EPISODE, body, note.user)
        except NotFoundError:
            return []
        for turn in page["turns"]:
            if (turn["evidence"]["owner"], turn["evidence"]["user_id"]) == (sender.principal, note.user):
                own = [memory for memory in turn["memories"] if _comes_of(memory, turn["evidence"])]
                found.append(_Stored(turn["evidence"]["evidence"], own))
        if not page["next_cursor"]:
            return found
        body["cursor"] = page["next_cursor"]


def _comes_of(memory: Json, stored: Json) -> bool:
    """Whether the claim is the passage's note or was extracted from it, and not one that somebody added."""
    claim, evidence = memory["assertion"], stored["evidence"]
    extracted = evidence["managed"] and claim["producer"].startswith("model:") and len(claim["evidence"]) == 1
    return bool(claim["id"] == evidence["id"] or extracted)


def _is_of(one: _Stored, path: str | None) -> bool:
    evidence = one.evidence
    return evidence["author"] is None and (evidence["source_url"] or evidence["source_id"]) == path


def _paired(gone: Sequence[_Stored], added: Sequence[Note]) -> Iterator[tuple[_Stored, Note | None]]:
    """Each passage that is gone, with the one that it was most likely edited into."""
    if len(gone) == len(added) == 1:
        yield gone[0], added[0]
        return
    words = [set(note.evidence.text.lower().split()) for note in added]
    for number, one in enumerate(gone):
        own = set(one.evidence["text"].lower().split())
        near = range(max(number - _REACH, 0), min(number + _REACH, len(added)))
        shared, best = max(((len(own & words[n]) / len(own | words[n]), n) for n in near), default=(0, 0))
        yield one, added[best] if shared >= _LEAST_SHARED else None


def _numbered(contents: Iterable[object]) -> list[object]:
    """No two are equal then, which keeps the comparison quick."""
    seen, numbered = Counter[object](), list[object]()
    for content in contents:
        seen[content] += 1
        numbered.append((content, seen[content]))
    return numbered


def _as_stored(note: Note, stored: _Stored) -> Note:
    kept = {name: stored.evidence[name] for name in ("id", *KEPT_AS_STORED)}
    return note._replace(evidence=replace(note.evidence, **kept))


def _unused(note: Note, taken: set[str]) -> Note:
    """A paragraph that has moved, or is back after an edit, is stored anew."""
    while note.evidence.id in taken:
        note = note.renamed("again")
    taken.add(note.evidence.id)
    return note


def _placed(notes: Sequence[Note], before: _Stored | None, after: _Stored | None) -> Iterator[Note]:
    """Where there is no room, a note shares the ordinal before it, and comes after it for being newer."""
    low = before.evidence["ordinal"] if before else 0
    high = after.evidence["ordinal"] if after else low + _STEP * (len(notes) + 1)
    for number, note in enumerate(notes, 1):
        yield note._replace(evidence=replace(note.evidence, ordinal=low + (high - low) * number // (len(notes) + 1)))
