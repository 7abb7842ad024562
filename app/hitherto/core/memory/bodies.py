"""Between wire objects and stored items. A body leaves out defaults, and whatever a column or link holds."""

from hitherto.core.memory.model import ID_BITS, Item, Link, State
from hitherto.core.reconcile.rules import UNDATED
from hitherto.infra.hashing import Hasher
from hitherto.text.negation import is_negated
from hitherto.text.words import phrase
from hitherto.wire.base import Json, Strict
from hitherto.wire.claims import Citation, Claim, Span, SupportSet
from hitherto.wire.codec import given_fields
from hitherto_sql.names import BETWEEN_CLAIMS, Kind, Relation

# With the field of a claim that lists each.
CLAIM_RELATIONS = {r: r.name.lower() for r in sorted(BETWEEN_CLAIMS)}
_HELD_ELSEWHERE = {"id", "visibility", "evidence", "support_sets", "embedding", "embedding_model"}
_HELD_ELSEWHERE |= {"used_memory_ids", "expected_revision", *(relation.name.lower() for relation in Relation)}


def body_of(request: Strict) -> Json:
    return {name: value for name, value in given_fields(request).items() if name not in _HELD_ELSEWHERE}


def slot_of(hasher: Hasher, item: Item) -> int:
    parts = [item.body.get(name, "") for name in ("subject", "predicate", "scope", "environment", "task")]
    return hasher.key("slot", *parts, item.owner if item.private else "", *filter(None, [item.user_id]))


def subject_key(hasher: Hasher, subject: str) -> int:
    return hasher.key("subject", subject)


def copy_keys(hasher: Hasher, item: Item, state: State) -> State:
    """Fill in the columns by which reads and the reconciler find a claim's states."""
    if item.kind == Kind.CLAIM:
        body = item.body
        state.subject_key = subject_key(hasher, body["subject"])
        state.slot = slot_of(hasher, item)
        state.value_key = hasher.key("value", body["value"])
        restated = (str(state.slot), body.get("kind", ""), body.get("modality", ""), body["value"])
        state.fact_key = hasher.key("fact", *restated)
        if body["statement"] != body["value"] and is_negated(body["statement"]):  # a denial restates only denials
            state.fact_key = ~state.fact_key
        state.valid_from = body.get("valid_from", UNDATED)
        state.dependent = any(link.relation == Relation.DEPENDS_ON for link in item.links)
    return state


def place_in_thread(hasher: Hasher, item: Item, evidence: Item) -> None:
    """`item` is the evidence itself or a claim that cites it. Each kind has a thread of its own."""
    body = evidence.body
    if thread := body.get("thread_id"):
        item.thread_key = hasher.key("thread", f"{item.kind:d}", thread) ^ item.user_key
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
