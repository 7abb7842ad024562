"""The terms under which an item is found. Each is a keyed hash, so the index holds no words."""

from functools import cache, lru_cache, partial
from hashlib import sha256

from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import tags
from hitherto.text.finer_terms import finer_terms
from hitherto.text.words import terms
from hitherto.wire.base import Json
from hitherto_sql.names import Kind

OUTCOME = "outcome"  # beside the kinds of claim
_ANY_USER = -1  # stands for a user's key
_NAME_LENGTH = 48  # a subject or value this short may be a name made of stop words, such as "The Who"
_STAND_INS = ("note", "memory_entry")  # the predicates of claims that were given none


def document(item: Item) -> str:
    """The text of a claim or record that is searched."""
    return str(item.body.get("statement" if item.kind == Kind.CLAIM else "text", "")) if item.is_searched else ""


def corpus_of(principal: str, *, private: bool) -> int:
    """Of a principal's private items, or of the team items that only its private branches hold. The team's is 0."""
    return int.from_bytes(sha256((principal if private else f"{principal}\1").encode()).digest()[:4], signed=True)


def corpora_parameters(scope: Scope) -> Json:
    """What the reader counts words in: `counts_less` than all the space, by `corpora` or `by_user`."""
    principal, corpora = scope.caller.principal, None
    if scope.bound["reader"]:
        of_branches = [corpus_of(principal, private=False)] * bool(scope.branch.ancestors)
        corpora = [0, corpus_of(principal, private=True), *of_branches]
    return {"corpora": corpora, "by_user": scope.leaves_out_users, "counts_less": corpora or scope.leaves_out_users}


def spellings(scope: Scope, term: int) -> list[int]:
    """The keys under which a word is posted for this view.

    A user's items are posted under keys of that user's own, so that nobody else's search reads past them. They are
    posted once more, for a search across all users.
    """
    user_key = scope.caller.user_key if scope.filtered else None
    if user_key == 0 or not scope.space.usage.user_documents:
        return [term]
    return [term, term ^ (user_key or _ANY_USER)]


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


def _further_terms(item: Item, language: str) -> set[str]:
    """These find an item too, but do not make it longer, as they mostly say again what its words say."""
    if item.kind != Kind.CLAIM:
        return finer_terms(document(item), language)
    texts = {item.body[field] for field in ("statement", "subject", "value")}
    return finer_terms("\n".join(texts), language) | _predicate_terms(item.body["predicate"], language)


@lru_cache(maxsize=1024)
def _predicate_terms(predicate: str, language: str) -> frozenset[str]:
    return frozenset(
        () if predicate in _STAND_INS else {*terms(predicate, language), *finer_terms(predicate, language)}
    )


class Indexer:
    def __init__(self, scope: Scope) -> None:
        self._key, self._language = scope.hasher.key, scope.config.language
        self._term_key = cache(partial(self._key, "term"))
        self.kind_key = cache(partial(self._key, "kind"))

    def postings(self, item: Item) -> Json:
        """As the query `insert_postings` reads them. A selector is posted like a word that is said no times."""
        counts = _count_terms(item, self._language) if item.is_searched else {}
        length = sum(counts.values())
        if item.is_searched:
            counts = dict.fromkeys(sorted(_further_terms(item, self._language)), 1) | counts
        posted = dict(zip(map(self._term_key, counts), counts.values(), strict=True))
        if item.user_key:
            posted = {term ^ user: count for user in (item.user_key, _ANY_USER) for term, count in posted.items()}
        for tag in tags(item.kind, item.name, item.body):
            posted[self._key(*tag)] = 0
        if item.kind in (Kind.CLAIM, Kind.OUTCOME):  # so that a brief can find the newest of each kind
            posted[self.kind_key(item.body.get("kind", "semantic") if item.kind == Kind.CLAIM else OUTCOME)] = 0
        return {
            "item_id": item.item_id,
            "terms": [*posted],
            "counts": [*posted.values()],
            "words": length,
            "corpus": item.corpus,
        }
