"""From a model's reply to claims. The model chooses words; ids, evidence, visibility and dates are ours."""

import re
from contextlib import suppress
from hashlib import sha256
from typing import Any, get_args

from hitherto.core.memory.model import Item
from hitherto.features.extraction.chat import strict_object
from hitherto.features.extraction.validity import TENSES, validity
from hitherto.text.screening import moved_by_redaction
from hitherto.wire.base import Json
from hitherto.wire.claims import Claim, ClaimKind, Modality
from hitherto.wire.codec import decode, encode
from hitherto.wire.errors import HithertoError
from hitherto.wire.times import unmistakable

INSTRUCTIONS = """Extract from "text" the facts, preferences, decisions and lessons that will matter later.
"before" and "after" are its neighbouring turns, for context only.
Reuse a name from "subjects" or "predicates" when it fits.
For each claim, "quote" is the exact words of "text" that support it, and "statement" is one sentence that stands alone.
"since" and "until" are the words of "text" that say when it began and ended, such as "yesterday", or null.
"tense" is "past" if it had stopped being true when the text was written, as with "used to", or is an episode.
It is "future" if it had yet to begin, and else "present", as for "was born in".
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
    tense=_TEXT | {"enum": list(TENSES)},
    **dict.fromkeys(_LINKS, _POSITIONS),
)
SCHEMA = {"type": "array", "items": _CLAIM}


def span_of(text: str, part: tuple[int, int], quote: object) -> Json | None:
    """Where the quote stands in the part of the text, in bytes. Only its white space may differ."""
    words = quote.split() if isinstance(quote, str) and len(quote) <= len(text) * 2 else []
    found = (
        re.compile(r"\s+".join(map(re.escape, words))).search(text, *part)
        if any(map(str.isalnum, "".join(words)))
        else None
    )
    return {"start": len(text[: found.start()].encode()), "end": len(text[: found.end()].encode())} if found else None


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _copied(words: object, folded_text: str) -> str:
    """The words, if the text has them: a date that the model worked out for itself is not trusted."""
    return words if isinstance(words, str) and _folded(words) in folded_text else ""


def claims_in(proposed: list[Any], evidence: Item, part: tuple[int, int], producer: str) -> list[Claim]:
    """Those that quote the evidence and are valid, each after any that it links to."""
    claims: dict[int, Claim] = {}
    text = evidence.body["text"]
    encoded, folded = text.encode(), _folded(text)
    for position, said in enumerate(proposed):
        if not isinstance(said, dict) or not (span := span_of(text, part, said.get("quote"))):
            continue
        since, until = (_copied(said.get(name), folded) for name in ("since", "until"))
        usual = "future" if said.get("modality") == "planned" else "present"
        tense, is_event = said.get("tense") or usual, said.get("kind") == "episodic"
        valid_from, valid_to = validity(since, until, tense, evidence.body, is_event=is_event)
        fields = {name: said[name] for name in (*_WORDS, "kind", "modality") if said.get(name) is not None}
        with suppress(HithertoError, UnicodeError):
            name = sha256(encode([evidence.uid, *map(said.get, _WORDS[:3])])).hexdigest()[:14]
            fields |= {
                "id": f"x{name}",
                "evidence": [{"id": evidence.name, "span": None if moved_by_redaction(encoded, span["end"]) else span}],
                "valid_from": unmistakable(valid_from),
                "valid_to": unmistakable(valid_to),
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
