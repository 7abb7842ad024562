"""The terms under which an item is found. Each is a keyed hash, so the index holds no words."""

from collections import Counter
from collections.abc import Sequence

from hitherto.memory.model import Item, Kind
from hitherto.memory.scope import Scope
from hitherto.memory.selectors import tags
from hitherto.text.words import terms

_NAME_LENGTH = 48  # a subject or value this short may be a name made of stop words, such as "The Who"
_MOST = 32_767  # a smallint


def document(item: Item) -> str:
    """The text of a claim or record that is searched."""
    return str(item.body.get("statement" if item.kind == Kind.CLAIM else "text", "")) if item.is_searched else ""


def _count_terms(item: Item, language: str) -> Counter[str]:
    text = document(item)
    counts = Counter(terms(text, language))
    for field in ("subject", "value") if item.kind == Kind.CLAIM else ():
        part = item.body[field]
        if part != text:  # the higher count and not the sum, as a statement mostly repeats these
            counts |= Counter(terms(part, language, keep_stop_words=len(part) <= _NAME_LENGTH))
    return counts


class Postings:
    """The rows for some items, as columns."""

    def __init__(self, scope: Scope, items: Sequence[Item]) -> None:
        self.columns: dict[str, list[int]] = {"terms": [], "term_items": [], "counts": [], "lengths": []}
        self.terms_by_item: list[list[int]] = []
        self.lengths: list[int] = []
        keys: dict[str, int] = {}
        for item in items:
            counts = _count_terms(item, scope.config.language) if item.is_searched else {}
            length = sum(counts.values())
            posted = {keys.get(t) or keys.setdefault(t, scope.hasher.key("term", t)): n for t, n in counts.items()}
            posted |= {scope.hasher.key(*tag): 0 for tag in tags(item.kind, item.name, item.body)}
            self.lengths.append(length)
            self.terms_by_item.append(list(posted))
            self.columns["terms"] += posted
            self.columns["term_items"] += [item.item_id] * len(posted)
            self.columns["counts"] += [min(count, _MOST) for count in posted.values()]
            self.columns["lengths"] += [min(length, _MOST)] * len(posted)
