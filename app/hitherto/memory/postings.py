"""The terms under which an item is found. Each is a keyed hash, so the index holds no words."""

from collections.abc import Sequence
from functools import cache, partial

from hitherto.memory.model import Item, Kind
from hitherto.memory.scope import Scope
from hitherto.memory.selectors import tags
from hitherto.text.words import terms

_NAME_LENGTH = 48  # a subject or value this short may be a name made of stop words, such as "The Who"
_MOST = 32_767  # a smallint


def document(item: Item) -> str:
    """The text of a claim or record that is searched."""
    return str(item.body.get("statement" if item.kind == Kind.CLAIM else "text", "")) if item.is_searched else ""


def _count_terms(item: Item, language: str) -> dict[str, int]:
    text, counts = document(item), dict[str, int]()
    for term in terms(text, language):
        counts[term] = counts.get(term, 0) + 1
    for field in ("subject", "value") if item.kind == Kind.CLAIM else ():
        part, own = item.body[field], dict[str, int]()
        for term in terms(part, language, keep_stop_words=len(part) <= _NAME_LENGTH) if part != text else ():
            own[term] = own.get(term, 0) + 1
            counts[term] = max(counts.get(term, 0), own[term])  # not the sum, as a statement mostly repeats these
    return counts


class Postings:
    """The rows for some items, as columns."""

    def __init__(self, scope: Scope, items: Sequence[Item]) -> None:
        self.columns: dict[str, list[int]] = {"terms": [], "term_items": [], "counts": [], "lengths": []}
        self.terms_by_item: list[list[int]] = []
        self.lengths: list[int] = []
        key, language = scope.hasher.key, scope.config.language
        term_key = cache(partial(key, "term"))
        for item in items:
            counts = _count_terms(item, language) if item.is_searched else {}
            length = sum(counts.values())
            posted = dict(zip(map(term_key, counts), counts.values(), strict=True))
            for tag in tags(item.kind, item.name, item.body):
                posted[key(*tag)] = 0
            self.lengths.append(length)
            self.terms_by_item.append(list(posted))
            self.columns["terms"] += posted
            self.columns["term_items"] += [item.item_id] * len(posted)
            self.columns["counts"] += posted.values() if length <= _MOST else [min(n, _MOST) for n in posted.values()]
            self.columns["lengths"] += [min(length, _MOST)] * len(posted)
