"""Whether an item is one that an erasure selects. Finding, refusing and previewing all ask here."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from hitherto.core.memory.scope import Scope
from hitherto.text.words import INDIC, UNSPACED, is_unspaced
from hitherto.wire.base import MAX_ID_BYTES, Json
from hitherto.wire.codec import convert
from hitherto.wire.erasure import Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind

Tag = tuple[str, str]  # a selector's name, and one of its values

_NOT_CONTENT = {"predicate", "kind", "role", "modality", "stability", "lifecycle", "success", "managed", "ordinal"}
_NOT_CONTENT |= {"valid_from", "valid_to", "event_time", "expires_at", "only_targets", "ends_at", "verdict", "model"}
_IN_A_WORD = f"(?:[^\\W_{UNSPACED}]|[\u0300-\u036f{INDIC}])"
_ALIKE = str.maketrans({"’": "'", "ʼ": "'", "ı": "i", "\u0307": None})


def tags(kind: int, name: str, body: Json) -> set[Tag]:
    """The exact selectors that find an item. They are posted like words, so erasure need not read a space."""
    found = {("data_subjects", person) for person in body["data_subjects"]} if "data_subjects" in body else set()
    if kind == Kind.CLAIM:
        found |= {("subjects", body[field]) for field in ("subject", "value") if len(body[field]) <= MAX_ID_BYTES}
    elif kind == Kind.EVIDENCE:
        found.add(("source_ids", body.get("source_id", name)))
    elif kind == Kind.RECORD:
        found.add(("record_ids", name))
    return found


def tombstone_key(scope: Scope, kind: int | str, name: str) -> int:
    return scope.hasher.key("tombstone", f"{kind:d}" if isinstance(kind, int) else kind, name)


def statement_key(scope: Scope, statement: str) -> int:
    """The tombstone of a claim's text, which keeps an old MEMORY.md from bringing it back under another id."""
    return tombstone_key(scope, "statement", " ".join(statement.split()))


def _caseless(text: str) -> str:
    return (
        text.lower()
        if text.isascii()
        else unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).translate(_ALIKE)
    )


def _whole_words(mention: str) -> str:
    mention = _caseless(mention).strip()
    before = "" if is_unspaced(mention[0]) else f"(?<!{_IN_A_WORD})"
    after = "" if is_unspaced(mention[-1]) else f"(?!{_IN_A_WORD})"
    return before + r"[\s_-]+".join(map(re.escape, mention.split())) + after


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(member)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


class Matcher:
    def __init__(self, *selections: Selectors) -> None:
        fields = ("subjects", "data_subjects", "source_ids", "record_ids")
        self.tags = {(field, value) for s in selections for field in fields for value in getattr(s, field)}
        patterns = [_whole_words(mention) for s in selections for mention in s.mentions]
        self.pattern = re.compile("|".join(patterns)) if patterns else None

    def mentions(self, *values: Any) -> bool:
        return bool(self.pattern and self.pattern.search(_caseless("\0".join(_strings(list(values))))))

    def matches(self, kind: int, name: str, body: Json) -> bool:
        content = [value for field, value in body.items() if field not in _NOT_CONTENT]
        return not self.tags.isdisjoint(tags(kind, name, body)) or self.mentions(name, content)

    def refuse(self, parts: Iterable[tuple[int, str, Json]]) -> None:
        if (self.tags or self.pattern) and any(self.matches(*part) for part in parts):
            raise Code.FORGOTTEN.error("this matches an erasure that is running, so it is not stored")


async def running_erasures(scope: Scope) -> Matcher:
    bodies = await scope.column("running_selectors") if scope.space.erasing else []
    return Matcher(*(convert(body, Selectors) for body in bodies))
