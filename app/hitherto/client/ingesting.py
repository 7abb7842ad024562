"""Sending notes, for `hitherto ingest` and the hooks. Sending one again is harmless: its id is known."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hitherto.client import flows
from hitherto.client.flows import Flow, Target
from hitherto.files.notes import Note
from hitherto.files.transcripts.memory_dumps import MEM0_ID
from hitherto.wire import actions
from hitherto.wire.actions import Action
from hitherto.wire.base import Json
from hitherto.wire.codec import encode, given_fields
from hitherto.wire.errors import Code, HithertoError, InvalidError, NotFoundError

NO_LONGER_SAID = "The file no longer says this."
_BATCH_NOTES = 1000  # as many as an import lists errors for
_BATCH_CHARACTERS = 2**20
_MAX_FAILURES = 3  # of the model on new passages in a row, after which the fault is hardly a passage's
KEPT_AS_STORED = ("source_id", "source_url", "thread_id", "ordinal", "event_time", "timezone")
# The same words, stored from another file or at another place in it.
_KNOWN = (Code.EVIDENCE_CONFLICT, Code.ASSERTION_CONFLICT, Code.PRODUCER_CONFLICT)


class ModelDownError(Exception):
    """The model has failed on several passages in a row."""


@dataclass
class Tally:
    passages: int = 0
    notes: int = 0
    extracted: int = 0
    dropped: int = 0  # of the claims that a model proposed
    ended: int = 0
    erased: int = 0
    refused: int = 0
    users: set[str] = field(default_factory=set)


@dataclass
class Sender:
    target: Target
    principal: str
    patience: float
    refuse: Callable[[Note, str], None]  # is told of a note that was left out, and why
    tally: Tally = field(default_factory=Tally)
    _failures: int = 0

    def call(self, action: Action[Any, Any], body: Json, user: str | None, **options: Any) -> Flow[Any]:
        given = {name: value for name, value in body.items() if value is not None}
        return flows.call(action, replace(self.target, user=user), given, patience=self.patience, **options)

    def send(self, notes: Iterable[Note], *, extracting: bool = False) -> Flow[dict[str, str]]:
        """With `extracting`, what a model is to read is sent as evidence alone, and waited for.

        Returns the new ids of the notes that had to take one.
        """
        renamed: dict[str, str] = {}
        for batch in _batches(notes):
            self.tally.passages += len(batch)
            self.tally.users |= {note.user for note in batch if note.user}
            plain = [note for note in batch if not (extracting and note.evidence.managed)]
            if taken := (yield from self._store(plain)):
                again = [note.renamed(self.principal) for note in taken]
                renamed |= {old.evidence.id: new.evidence.id for old, new in zip(taken, again, strict=True)}
                yield from self._store(again)
            for note in batch:
                if extracting and note.evidence.managed:
                    yield from self._extract(note)
            yield from self._replace_revised([note for note in plain if note.passage.revises], renamed)
        return renamed

    def _store(self, notes: Sequence[Note]) -> Flow[list[Note]]:
        """Returns the private notes whose ids another principal has, who has ingested the same."""
        if not notes:
            return []
        lines = b"".join(encode(note.observation()) + b"\n" for note in notes)
        receipt = yield from self.call(actions.IMPORT, {"skip_invalid": True}, None, upload=lambda: [lines])
        self.tally.notes += receipt["result"]["claims"]
        taken = []
        for problem in receipt["result"]["errors"]:
            note = notes[problem["line"] - 1]
            if problem["code"] == Code.PRODUCER_CONFLICT and note.evidence.visibility == "private":
                taken.append(note)
            elif problem["code"] not in _KNOWN:
                self._leave_out(note, problem["code"], problem["error"])
        return taken

    def _leave_out(self, note: Note, code: str, message: str) -> None:
        if code == Code.FORGOTTEN:
            self.tally.erased += 1
        else:
            self.tally.refused += 1
            self.refuse(note, message)

    def _extract(self, note: Note) -> Flow[None]:
        """Evidence that is sent again, just as it is stored, retries an extraction that failed."""
        said, stored = given_fields(note.evidence), None
        try:
            stored = (yield from self.call(actions.EVIDENCE, {"id": note.evidence.id}, note.user))["evidence"]
            said |= {name: stored[name] for name in KEPT_AS_STORED}
        except NotFoundError:
            pass
        except HithertoError as failure:
            if failure.code != Code.FORBIDDEN:
                raise
            return (yield from self._extract(note.renamed(self.principal)))
        try:
            result = (yield from self.call(actions.OBSERVE, {"evidence": [said]}, note.user))["result"] or {}
        except HithertoError as failure:
            of_the_model = failure.code == Code.MODEL_UNAVAILABLE
            if not (of_the_model or failure.status == 413 or (failure.field or "").startswith("evidence[")):
                raise
            if failure.code not in _KNOWN:
                self._leave_out(note, failure.code, failure.message)
            self._failures += of_the_model and not stored
            if self._failures == _MAX_FAILURES:
                raise ModelDownError from None
        else:
            self.tally.extracted += result.get("claims", 0)
            self.tally.dropped += result.get("dropped", 0)
            self._failures = 0

    def _replace_revised(self, notes: Sequence[Note], renamed: dict[str, str]) -> Flow[None]:
        """mem0 changes an item in place. Here its earlier words end, and stay in history."""
        by_user = defaultdict[str | None, dict[str, Note]](dict)
        for note in notes:
            by_user[note.user].setdefault((note.passage.claim or {})["metadata"][MEM0_ID], note)
        for user, latest in by_user.items():
            for ids in (list(latest)[start : start + 64] for start in range(0, len(latest), 64)):
                page = yield from self.call(actions.LIST, {"where": {MEM0_ID: {"$in": ids}}, "limit": 256}, user)
                for old in page["items"]:
                    new = latest[old["assertion"]["metadata"][MEM0_ID]].evidence
                    mine = (old["owner"], old["user_id"]) == (self.principal, user)
                    if mine and (old["assertion"]["valid_from"] or 0) < (new.event_time or 0):
                        yield from self.end(old, renamed.get(new.id, new.id))

    def end(self, memory: Json, successor: str | None) -> Flow[None]:
        """End a claim that its file no longer has. The successor is named if it is a claim that can be one."""
        id, user = memory["assertion"]["id"], memory["user_id"]
        self.tally.ended += 1
        if successor:
            try:
                body = {"id": successor, "replaces": [id], "reason": NO_LONGER_SAID}
                yield from self.call(actions.REPLACE, body, user)
            except (NotFoundError, InvalidError):
                pass
            else:
                return
        revision = (yield from self.call(actions.GET, {"id": id}, user))["revision"]
        correction = {"id": id, "expected_revision": revision, "lifecycle": "superseded", "reason": NO_LONGER_SAID}
        try:
            yield from self.call(actions.CORRECT, correction | {"ended_at": "now"}, user)
        except InvalidError:  # it had not begun yet
            yield from self.call(actions.CORRECT, correction, user)


def _batches(notes: Iterable[Note]) -> Iterator[list[Note]]:
    batch, size = list[Note](), 0
    for note in notes:
        batch.append(note)
        size += len(note.evidence.text)
        if len(batch) == _BATCH_NOTES or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
