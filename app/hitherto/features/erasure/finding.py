"""Finding what an erasure selects in one space, a bounded piece at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import Matcher
from hitherto.features.erasure.plan import Erasing
from hitherto_sql.names import Kind, Relation

_SCAN_FACTOR = 4


@dataclass
class Found:
    items: list[int] = field(default_factory=list)
    listed: list[int] = field(default_factory=list)  # in the ledger, where all that went with them is too
    reasons: list[int] = field(default_factory=list)  # corrections, and claims with pins, whose reason alone must go
    position: list[int] | None = None  # where to go on, or None at the end


def terms_of(scope: Scope, matcher: Matcher) -> list[int]:
    return sorted(scope.hasher.key(*tag) for tag in matcher.tags)


async def find(scope: Scope, plan: Erasing, matcher: Matcher, position: Sequence[int] = (0, 0)) -> Found:
    """A position counts through the ways of finding, and holds the last id that the present one reached."""
    way, after = position[0], max(position[1], scope.space.main_id)
    terms = [(term, None) for term in (*plan.terms, *terms_of(scope, matcher))]
    if plan.ledger:
        listed = await scope.fetch("ledger_terms", space_uid=plan.source_uid or scope.space.uid)
        terms += [(row["key"], row["until"]) for row in listed]
    limit = scope.batch_size * _SCAN_FACTOR
    found = Found()
    while way < len(terms) and len(found.items) < limit:
        ids = await scope.column("items_by_term", term=terms[way][0], until=terms[way][1], after=after, limit=limit)
        found.items += ids
        way, after = (way, ids[-1]) if len(ids) == limit else (way + 1, scope.space.main_id)
    if found.items:
        found.position = [way, after]
    elif way == len(terms):
        found.items = await scope.column("existing_items", ids=plan.ids)
        found.position = [way + 1, 0] if matcher.pattern or plan.all_until or plan.ledger else None
    else:
        await _scan(scope, plan, matcher, after, limit, found)
        found.position = found.position and [way, *found.position]
    return found


async def _scan(scope: Scope, plan: Erasing, matcher: Matcher, after: int, limit: int, found: Found) -> None:
    rows = await scope.fetch("content_after", after=after, limit=limit)
    listed = await scope.fetch("find_in_ledger", uids=[row["uid"] for row in rows]) if plan.ledger else []
    ledger = {
        (entry["uid"], entry["what"])
        for entry in listed
        if plan.ledger == "any" or entry["space_uid"] == scope.space.uid
    }
    for item_id, uid, kind, name, body, pin_reasons in rows:
        reasons = [body.get("reason")] if kind == Kind.CORRECTION else pin_reasons
        selected = (uid, "item") in ledger or item_id <= plan.all_until or matcher.matches(kind, name, body)
        if selected and kind not in (Kind.CORRECTION, Kind.END_MARK):  # those go with their claims and slots
            (found.listed if (uid, "item") in ledger else found.items).append(item_id)
        elif any(reasons) and ((uid, "reason") in ledger or (uid, "item") in ledger or matcher.mentions(reasons)):
            found.reasons.append(item_id)
    found.position = [rows[-1]["item_id"]] if len(rows) == limit else None


def cited_evidence(items: Iterable[Item]) -> set[int]:
    return {target for item in items for target in item.targets(Relation.CITES)}


def is_copy(claim: Item, evidence: Item, *, selected: bool) -> bool:
    """A note is stored as evidence and as a claim with the same text. Erasing only one would erase nothing.

    If the evidence goes only because an erased claim cites it, a claim about some other subject stays.
    """
    if not selected and claim.body.get("subject") != "note":
        return False
    return claim.kind == Kind.CLAIM and claim.body["statement"] == evidence.body.get("text")
