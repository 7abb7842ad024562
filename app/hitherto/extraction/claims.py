"""From a model's reply to claims. The model chooses words; ids, evidence, visibility and dates are ours."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from hashlib import sha256
from typing import Any, get_args
from zoneinfo import ZoneInfo

from hitherto.errors import HithertoError
from hitherto.extraction.chat import strict_object
from hitherto.memory.model import Item
from hitherto.text.periods import find_period
from hitherto.wire.base import Json
from hitherto.wire.claims import Claim, ClaimKind, Modality
from hitherto.wire.codec import decode, encode
from hitherto.wire.times import DAY

INSTRUCTIONS = """Extract from "text" the facts, preferences, decisions and lessons that will matter later.
"before" and "after" are its neighbouring turns, for context only.
Reuse a name from "subjects" or "predicates" when it fits.
For each claim, "quote" is the exact words of "text" that support it, and "statement" is one sentence that stands alone.
"since" and "until" are the words of "text" that say when it began and ended, such as "yesterday", or null.
"motivates" and "rejected_in_favor_of" list the positions, from 0, of other claims in your reply: the decision that a
rationale motivates, or the one that an alternative lost to. If nothing will matter later, give no claims."""

_TEXT, _OPTIONAL, _POSITIONS = (
    {"type": "string"},
    {"type": ["string", "null"]},
    {"type": "array", "items": {"type": "integer"}},
)
_WORDS = ("subject", "predicate", "value", "statement")
_LINKS = ("motivates", "rejected_in_favor_of")
_CLAIM = strict_object(
    **dict.fromkeys(("quote", *_WORDS), _TEXT),
    kind=_TEXT | {"enum": list(get_args(ClaimKind))},
    modality=_TEXT | {"enum": list(get_args(Modality))},
    since=_OPTIONAL,
    until=_OPTIONAL,
    **dict.fromkeys(_LINKS, _POSITIONS),
)
SCHEMA = strict_object(claims={"type": "array", "items": _CLAIM})
_NEAR_DAYS = {"today": 0, "tonight": 0, "this morning": 0, "tomorrow": 1}


def _span(text: str, part: tuple[int, int], quote: object) -> Json | None:
    """Where the quote stands in the part of the text, in bytes. Only its white space may differ."""
    words = quote.split() if isinstance(quote, str) and len(quote) <= len(text) * 2 else []
    found = (
        re.compile(r"\s+".join(map(re.escape, words))).search(text, *part)
        if any(map(str.isalnum, "".join(words)))
        else None
    )
    return {"start": len(text[: found.start()].encode()), "end": len(text[: found.end()].encode())} if found else None


def _zone(name: str | None) -> tzinfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name or "UTC")
    with suppress(ValueError):
        return datetime.strptime(name or "", "%z").tzinfo or UTC
    return UTC


def _offset(zone: tzinfo, ms: int) -> int:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=min(max(ms, -(6 * 10**13)), 25 * 10**13))
    return int((moment.astimezone(zone).utcoffset() or timedelta()).total_seconds() * 1000)


def resolve(words: object, evidence: Json) -> int | None:
    """When the period that the words name begins, where and when the evidence was made. Never by today's date."""
    if not isinstance(words, str) or not words.strip() or words.casefold() not in evidence["text"].casefold():
        return None
    zone, told_at = _zone(evidence.get("timezone")), evidence.get("event_time")
    phrase = re.sub(r"(?i)^(since|until|from|in|on|as of|starting)\s+", "", words.strip())
    if told_at is None or not 0 <= told_at < 10**14:
        # With no time to count from, only words that name the same period from anywhen will do.
        first, second = (find_period(f"in {phrase}", anywhen) for anywhen in (0, 10**12))
        start = first.valid_from if first and first == second else None
    else:
        local = told_at + _offset(zone, told_at)
        period = find_period(f"in {phrase}", local)
        near = _NEAR_DAYS.get(phrase.lower())
        start = period.valid_from if period else None if near is None else local - local % DAY + near * DAY
    return None if start is None else start - _offset(zone, start - _offset(zone, start))


def claims_in(proposed: list[Any], evidence: Item, part: tuple[int, int], producer: str) -> list[Claim]:
    """Those that quote the evidence and are valid, each after any that it links to."""
    claims: dict[int, Claim] = {}
    for position, said in enumerate(proposed):
        if not isinstance(said, dict) or not (span := _span(evidence.body["text"], part, said.get("quote"))):
            continue
        since = resolve(said.get("since"), evidence.body)
        until = resolve(said.get("until"), evidence.body)
        fields = {name: said[name] for name in (*_WORDS, "kind", "modality") if said.get(name) is not None}
        with suppress(HithertoError, UnicodeError):
            name = sha256(encode([evidence.uid, *map(said.get, _WORDS[:3])])).hexdigest()[:14]
            fields |= {
                "id": f"x{name}",
                "evidence": [{"id": evidence.name, "span": span}],
                "valid_from": evidence.body.get("event_time") if since is None and until is None else since,
                "valid_to": until,
                "visibility": "private" if evidence.private else "team",
                "producer": producer,
                "data_subjects": evidence.body.get("data_subjects", []),
            }
            (claim := decode(encode(fields), Claim)).check()
            claims[position] = claim
    ordered: dict[int, Claim] = {}

    def place(position: int, path: frozenset[int]) -> None:
        for link in _LINKS if position not in ordered else ():
            targets = proposed[position].get(link)
            for target in targets if isinstance(targets, list) else ():
                if isinstance(target, int) and target in claims and target not in path:  # a cycle loses its last link
                    place(target, path | {target})
                    getattr(claims[position], link).append(claims[target].id)
        ordered[position] = claims[position]

    for position in claims:
        place(position, frozenset([position]))
    return list(ordered.values())
