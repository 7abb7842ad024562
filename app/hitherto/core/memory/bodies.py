"""Between wire objects and stored items. A body leaves out defaults, and whatever a column or link holds."""

from hitherto.core.memory.model import ID_BITS, Item, Link
from hitherto.infra.hashing import Hasher
from hitherto.text.words import phrase
from hitherto.wire.base import Json, Strict
from hitherto.wire.claims import Citation, Claim, Span, SupportSet
from hitherto.wire.codec import given_fields
from hitherto_sql.names import BETWEEN_CLAIMS, Relation

# With the field of a claim that lists each.
CLAIM_RELATIONS = {r: r.name.lower() for r in sorted(BETWEEN_CLAIMS)}
_HELD_ELSEWHERE = {"id", "visibility", "evidence", "support_sets", "embedding", "more_embeddings", "embedding_model"}
_HELD_ELSEWHERE |= {"used_memory_ids", "expected_revision", *(relation.name.lower() for relation in Relation)}


def body_of(request: Strict) -> Json:
    return {name: value for name, value in given_fields(request).items() if name not in _HELD_ELSEWHERE}


def thread_key(hasher: Hasher, kind: int, thread_id: str, user_key: int) -> int:
    return hasher.key("thread", f"{kind:d}", thread_id) ^ user_key


def place_in_thread(hasher: Hasher, item: Item, evidence: Item) -> None:
    """`item` is the evidence itself or a claim that cites it. Each kind has a thread of its own."""
    body = evidence.body
    if thread := body.get("thread_id"):
        item.thread_key = thread_key(hasher, item.kind, thread, item.user_key)
        item.position = body.get("ordinal", evidence.item_id % 2**ID_BITS)  # else in the order of arrival
    if author := body.get("author"):
        item.author_key = hasher.key("author", phrase(author))


def citations(links: list[Link]) -> list[Citation]:
    return [
        Citation(link.name, Span(link.span_start or 0, link.span_end) if link.span_end else None)
        for link in links
        if link.relation == Relation.CITES and link.name
    ]


def names(links: list[Link], relation: Relation) -> list[str]:
    return [link.name for link in links if link.relation == relation and link.name]


def claim_of(item: Item) -> Claim:
    """The claim as it was sent, less its vector and any reference to what has been erased."""
    own, *others = item.grounds()
    claim = Claim(id=item.name, visibility="private" if item.private else "team", evidence=citations(own), **item.sent)
    if len(item.links) > len(claim.evidence):
        claim.depends_on = names(own, Relation.DEPENDS_ON)
        claim.support_sets = [
            SupportSet(evidence=citations(g), depends_on=names(g, Relation.DEPENDS_ON)) for g in others
        ]
        for relation, field in CLAIM_RELATIONS.items():
            setattr(claim, field, names(item.links, relation))
    return claim
