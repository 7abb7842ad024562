"""Finding what an erasure selects, and what has to go with it, a bounded piece at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from hitherto.core.call import Call
from hitherto.core.memory.model import Item, Space
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import BY_NAME, PROPOSED, Matcher, spelt_alike
from hitherto.features.erasure.plan import Erasing, Term
from hitherto.infra.database import Row, Session
from hitherto.infra.hashing import Hasher
from hitherto.text.names import composed
from hitherto_sql.names import ERASED_WITH_TARGET, JUDGEMENTS, Kind, Relation

_SCAN_FACTOR = 4
_SIFTED_SPACES, _SIFTED_TERMS = 200, 20_000  # at once
_SMALL = 50  # items in a space, so few that sifting reads them


@dataclass
class Found:
    items: list[int] = field(default_factory=list)
    listed: list[int] = field(default_factory=list)  # in the ledger, where all that went with them is too
    reasons: list[int] = field(default_factory=list)  # corrections, and claims with pins, whose reason alone must go
    position: list[int] | None = None  # where to go on, or None at the end

    def __len__(self) -> int:
        return len(self.items) + len(self.listed) + len(self.reasons)


def sift_size(matcher: Matcher) -> int:
    return max(min(_SIFTED_SPACES, _SIFTED_TERMS // max(len(matcher.tags), 1)), 1)


async def sift(session: Session, call: Call, spaces: Sequence[Space], matcher: Matcher) -> set[int]:
    """Those of the spaces that may hold something. The others cost one probe of an index for each exact selector."""
    terms = defaultdict[int, list[tuple[int, int]]](list)
    for space in spaces:
        hasher = Hasher(call.service.hash_key, space.salt)
        terms[space.shard] += [(space.space_id, hasher.key(*tag)) for tag in matcher.tags]
        alike = (tag for pair in matcher.tags if pair[0] in BY_NAME for tag in spelt_alike(*pair))
        terms[space.shard] += [(space.space_id, hasher.key(*tag)) for tag in alike if space.main.rules.folds]
    holding = set(await session.column("spaces_importing", ids=[space.space_id for space in spaces]))
    holding |= {space.space_id for space in spaces if space.usage.old_languages}  # its terms are being made again
    for shard, pairs in terms.items():
        ids, keys = [space_id for space_id, _ in pairs], [key for _, key in pairs]
        holding.update(await session.column("spaces_with_terms", shard=shard, spaces=ids, terms=keys))
    for space in spaces if matcher.phrases else ():
        found = Found()
        if space.usage.items <= _SMALL:
            scope = Scope(session, call, space, space.main, space.revision, filtered=False)
            await _scan(scope, Erasing(), matcher, space.main_id, _SMALL + 1, found)
        if found or found.position or space.usage.items > _SMALL:
            holding.add(space.space_id)
    return holding


async def find(scope: Scope, plan: Erasing, matcher: Matcher, position: Sequence[int] = (0, 0)) -> Found:
    """A position counts through the ways of finding, and holds the last id that the present one reached."""
    way, after = position[0], max(position[1], scope.space.main_id)
    keys = [*plan.terms, *sorted(scope.hasher.key(*tag) for tag in matcher.tags)]
    terms = [(term, None) for term in dict.fromkeys([*map(Term, keys), *plan.other_names])]
    if plan.ledger:
        listed = await scope.fetch("ledger_of", space_uid=plan.source_uid or scope.space.uid, whats=["term"])
        terms += [(Term(row["key"]), row["until"]) for row in listed]
    limit = scope.batch_size * _SCAN_FACTOR
    found = Found()
    while way < len(terms) and len(found.items) < limit:
        term, until = terms[way]
        limits = {"until": until, "only_of": term.reader, "of_user": term.user_key}
        ids = await scope.column("items_by_term", term=term.key, after=after, limit=limit, **limits)
        found.items += ids
        way, after = (way, ids[-1]) if len(ids) == limit else (way + 1, scope.space.main_id)
    if found.items:
        found.position = [way, after]
    elif way == len(terms):
        found.items = await scope.column("existing_items", ids=plan.ids)
        found.position = [way + 1, 0] if matcher.phrases or plan.all_until or plan.ledger else None
    else:
        await _scan(scope, plan, matcher, after, limit, found)
        found.position = found.position and [way, *found.position]
    return found


async def _scan(scope: Scope, plan: Erasing, matcher: Matcher, after: int, limit: int, found: Found) -> None:
    rows = await scope.fetch("content_after", after=after, limit=limit)
    of_space = plan.source_uid or scope.space.uid
    listed = (
        await scope.fetch("find_in_ledger", uids=[r["uid"] for r in rows], space_uid=of_space) if plan.ledger else []
    )
    ledger = {(uid, what) for uid, what in listed}
    for item_id, uid, kind, name, body, stored_at, pin_reasons in rows:
        reasons = [body.get("reason")] if kind in JUDGEMENTS else pin_reasons
        selected = (uid, "item") in ledger or item_id <= plan.all_until or matcher.matches(kind, name, body, stored_at)
        if kind == Kind.ALIAS and "reason" in body:  # a reason that only mentions the person must not undo a merge
            named = matcher.matches(kind, name, body | {"reason": ""}, stored_at)
            selected, reasons = named or (uid, "item") in ledger or item_id <= plan.all_until, [body["reason"]]
        if selected and kind not in (*JUDGEMENTS, Kind.END_MARK):  # those go with their claims and slots
            (found.listed if (uid, "item") in ledger else found.items).append(item_id)
        elif any(reasons) and (
            (uid, "reason") in ledger or (uid, "item") in ledger or matcher.mentions(reasons, stored_at=stored_at)
        ):
            found.reasons.append(item_id)
    found.position = [rows[-1]["item_id"]] if len(rows) == limit else None


def cited_evidence(items: Iterable[Item]) -> set[int]:
    return {target for item in items for target in item.targets(Relation.CITES)}


def goes_with_target(link: Row) -> bool:
    """Whether the item that has this link is nothing without its target."""
    return link["note"] or link["relation"] in ERASED_WITH_TARGET


async def unlinked_copies(scope: Scope, items: Iterable[Item], selected: Collection[int]) -> list[int]:
    """A second look, at the texts and not at the links, before evidence goes: no claim may keep all of its words.

    It finds what a caller copied without calling it a note. If the evidence goes only because an erased claim cites
    it, a claim about something else stays.
    """
    ids = [item.item_id for item in items if item.kind == Kind.EVIDENCE]
    return await scope.column("unlinked_copies", ids=ids, selected=[i for i in ids if i in selected]) if ids else []


async def proposals_of(scope: Scope, items: Iterable[Item]) -> list[int]:
    """A claim that was proposed before it was stored has its text in each version of the proposal too."""
    keys = [scope.hasher.key(PROPOSED, composed(item.name)) for item in items if item.kind == Kind.CLAIM]
    return await scope.column("items_by_terms", terms=keys) if keys else []
