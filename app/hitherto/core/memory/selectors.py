"""Whether an item is one that an erasure selects. Finding, refusing, previewing and replaying all ask here."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Self
from uuid import UUID

from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import FOREVER
from hitherto.infra.database import Row, Session
from hitherto.infra.hashing import Hasher
from hitherto.text.names import composed, fold
from hitherto.text.words import INDIC, UNSPACED
from hitherto.wire.base import MAX_ID_BYTES, Json
from hitherto.wire.codec import convert
from hitherto.wire.erasure import Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import ABOUT_ENTITIES, Kind

Tag = tuple[str, str]  # a selector's name, and one of its values
EVERYTHING: Tag = ("all", "")
BY_NAME = ("subjects", "data_subjects")
PROPOSED = "proposed"  # with the id of a claim, it finds the proposals to store that claim

_NOT_CONTENT = {"predicate", "kind", "role", "modality", "stability", "lifecycle", "success", "managed", "ordinal"}
_NOT_CONTENT |= {"valid_from", "valid_to", "event_time", "expires_at", "only_targets", "verdict", "model"}
_NOT_CONTENT |= {"starts_at", "ends_at"}
_NOT_CONTENT |= {"how", "type", "is_name", "action", "options", "state", "generation", "fingerprints", "opened"}
# A word, or any other one character. Spaces, `_` and `-` only part words.
_TOKEN = re.compile(f"(?:[^\\W_{UNSPACED}]|[\u0300-\u036f{INDIC}])+|[^\\s_-]")
_ASCII_TOKEN = re.compile(r"[a-z0-9]+|[^\s_-]")
_ALIKE = str.maketrans({"’": "'", "ʼ": "'", "ı": "i", "\u0307": None})


def tags(kind: int, name: str, body: Json) -> set[Tag]:
    """The exact selectors that find an item. They are posted like words, so erasure need not read a space."""
    found = {("data_subjects", person) for person in body["data_subjects"]} if "data_subjects" in body else set()
    if kind in ABOUT_ENTITIES:
        found |= {("subjects", body[field]) for field in ("entity", "name") if field in body}
    if "user_id" in body:
        found.add(("user_ids", body["user_id"]))
    if kind == Kind.CLAIM:
        found |= {("subjects", body[field]) for field in ("subject", "value") if len(body[field]) <= MAX_ID_BYTES}
    elif kind == Kind.EVIDENCE:
        found.add(("source_ids", body.get("source_id", name)))
    elif kind == Kind.RECORD:
        found.add(("record_ids", name))
    elif kind == Kind.RELATIONSHIP_PROPOSAL:
        found.add((PROPOSED, body["claim"]["id"]))
    found = {(field, value if field == "user_ids" else composed(value)) for field, value in found}
    return found | {
        (f"folded {field}", fold(value)) for field, value in found if field in BY_NAME and fold(value) != value
    }


def spelt_alike(field: str, name: str) -> set[Tag]:
    """The tags of every name that folds to what this one does."""
    return {(field, fold(name)), (f"folded {field}", fold(name))}


def in_any_form(field: str, value: str) -> set[Tag]:
    """Format 1 posted a name in the Unicode form that it came in."""
    forms = () if field == "user_ids" else ("NFC", "NFD")
    return {(field, value), *((field, unicodedata.normalize(form, value)) for form in forms)}  # type: ignore[arg-type]


def _tokens(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return _TOKEN.findall(folded.translate(_ALIKE))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(member)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


class _Wanted:
    """Selectors under one way of making keys, each with the last time at which an item that it selects was stored."""

    def __init__(self, key: Callable[[str, str], Hashable]) -> None:
        self.key = key
        self.until: dict[Hashable, int] = {}
        self.lengths = defaultdict[str | None, set[int]](set)  # of the mentions, by their first token if that is known

    def has(self, tag: Tag, stored_at: int) -> bool:
        return self.until.get(self.key(*tag), -FOREVER) >= stored_at

    def is_mentioned(self, tokens: Sequence[str], stored_at: int) -> bool:
        anywhere = self.lengths.get(None, ())
        if not anywhere and self.lengths.keys().isdisjoint(tokens):
            return False
        return any(
            self.has(("mentions", " ".join(tokens[start : start + length])), stored_at)
            for start, token in enumerate(tokens)
            for length in self.lengths.get(token, anywhere)
        )


class Matcher:
    """Takes time in proportion to the text, however many selectors there are."""

    def __init__(self, *selections: Selectors) -> None:
        fields = ("subjects", "data_subjects", "source_ids", "record_ids", "user_ids")
        self.tags = {
            tag
            for s in selections
            for field in fields
            for value in getattr(s, field)
            for tag in in_any_form(field, value)
        }
        self.phrases = [_tokens(mention) for s in selections for mention in s.mentions]
        wanted = _Wanted(lambda *tag: tag)
        wanted.until = dict.fromkeys([*self.tags, *(("mentions", " ".join(p)) for p in self.phrases)], FOREVER)
        for phrase in self.phrases:
            wanted.lengths[phrase[0]].add(len(phrase))
        self._wanted = [wanted] if wanted.until else []

    @classmethod
    def from_ledger(cls, hash_key: str, entries: Iterable[Row]) -> Self:
        """The selectors of earlier erasures, of which `record` has kept only hashes."""
        by_uid: dict[UUID, _Wanted] = {}
        for uid, key, until, words in entries:
            wanted = by_uid.get(uid) or by_uid.setdefault(uid, _Wanted(Hasher(hash_key, uid.bytes).key))
            wanted.until[key] = max(until, wanted.until.get(key, until))
            if words:
                wanted.lengths[None].add(words)
        matcher = cls()
        matcher._wanted = list(by_uid.values())
        return matcher

    async def record(self, session: Session, hash_key: str, covered: UUID, at: int = 0) -> None:
        """Put the selectors in the ledger. `covered` is the uid of a space, or of the tenant for all of its spaces."""
        key = Hasher(hash_key, covered.bytes).key
        keys = [*(key(*tag) for tag in self.tags), *(key("mentions", " ".join(phrase)) for phrase in self.phrases)]
        words = [*[None] * len(self.tags), *map(len, self.phrases)]
        await session.fetch("record_selectors", covered=covered, keys=keys, words=words, at=at)

    def add_terms(self, hasher: Hasher, terms: Iterable[int]) -> None:
        """Exact selectors that are known only by their keys in one space."""
        self._wanted.append(wanted := _Wanted(hasher.key))
        wanted.until = dict.fromkeys(terms, FOREVER)

    def __bool__(self) -> bool:
        return bool(self._wanted)

    def mentions(self, *values: Any, stored_at: int = 0) -> bool:
        if not any(wanted.lengths for wanted in self._wanted):
            return False
        tokens = _tokens("\0".join(_strings(list(values))))
        return any(wanted.is_mentioned(tokens, stored_at) for wanted in self._wanted)

    def selects(self, tag: Tag, stored_at: int) -> bool:
        return any(wanted.has(tag, stored_at) for wanted in self._wanted)

    def matches(self, kind: int, name: str, body: Json, stored_at: int = 0) -> bool:
        own = [EVERYTHING, *tags(kind, name, body)]
        content = [value for field, value in body.items() if field not in _NOT_CONTENT]
        return any(self.selects(tag, stored_at) for tag in own) or self.mentions(name, content, stored_at=stored_at)

    def refuse(self, parts: Iterable[tuple[int, str, Json]]) -> None:
        if self and any(self.matches(*part) for part in parts):
            raise Code.FORGOTTEN.error("this matches an erasure that is running, so it is not stored")


async def running_erasures(scope: Scope) -> Matcher:
    bodies = await scope.column("running_selectors") if scope.space.erasing else []
    return Matcher(*(convert(body, Selectors) for body in bodies))


async def erasures_since(scope: Scope, time: int) -> Matcher:
    """Those that an upload which began at that time must honour, even if they have ended."""
    entries = await scope.fetch("selectors_since", space_uid=scope.space.uid, since=time)
    return Matcher.from_ledger(scope.call.service.hash_key, entries)
