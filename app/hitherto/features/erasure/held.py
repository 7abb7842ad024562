"""What is held about a person: all that an erasure would remove. It changes nothing."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from msgspec import Struct
from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.memory.model import Item, Space
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import Scope, check_space_allowed, space_by_id
from hitherto.core.memory.selectors import Matcher
from hitherto.features.erasure.deleting import COUNTED, is_counted
from hitherto.features.erasure.finding import (
    cited_evidence,
    find,
    goes_with_target,
    proposals_of,
    sift,
    sift_size,
    unlinked_copies,
)
from hitherto.features.erasure.other_names import OtherNames, other_names
from hitherto.features.erasure.plan import Erasing
from hitherto.features.intake.staged import read_staged, selected_names
from hitherto.infra.database import Row, Session
from hitherto.wire.claims import Observation
from hitherto.wire.erasure import Sample, Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import REASON_ERASED_WITH_TARGET, Kind


class Held(Struct):
    space: str
    counted: str  # a field of Counts
    item: Item | Observation  # a stored item, or the selected parts of a line that waits for an import
    details: Row | None = None  # of the query `item_details`


async def covered_spaces(session: Session, call: Call, selectors: Selectors) -> list[Space]:
    for name in selectors.spaces or ():
        check_space_allowed(call, name)
    rows = await session.fetch("spaces_named", names=selectors.spaces or call.caller.spaces)
    found = {row["name"] for row in rows}
    for index, name in enumerate(selectors.spaces or ()):
        if name not in found:
            raise Code.SPACE_NOT_FOUND.at(f"spaces[{index}]", "no space has this name")
    return [Space.from_row(row) for row in rows]


async def held_in(
    call: Call,
    spaces: Sequence[Space],
    matcher: Matcher,
    *,
    detailed: bool = False,
    names: dict[str, OtherNames] | None = None,
) -> AsyncIterator[Held]:
    """`names` is filled with the other names that each space has for the person."""
    for start in range(0, len(spaces), sift_size(matcher)):
        async with call.looking() as session:
            some = [space.name for space in spaces[start : start + sift_size(matcher)]]
            present = [Space.from_row(row) for row in await session.fetch("spaces_named", names=some)]
            holding = await sift(session, call, present, matcher)
        for space in (space for space in present if space.space_id in holding):
            async with _briefly(call, space) as scope:
                others = await other_names(scope, matcher)
            if names is not None:
                names[space.name or ""] = others
            async for held in _stored(call, space, Erasing(other_names=list(others.terms)), matcher, detailed):
                yield held
            async for held in _staged(call, space, matcher):
                yield held


@asynccontextmanager
async def _briefly(call: Call, space: Space) -> AsyncIterator[Scope]:
    """Short transactions, since a long one would hold up every scrub."""
    async with call.looking() as session:
        space = await space_by_id(session, space.space_id) or space
        yield Scope(session, call, space, space.main, space.revision, filtered=False)


async def _stored(call: Call, space: Space, plan: Erasing, matcher: Matcher, detailed: bool) -> AsyncIterator[Held]:
    selected, reasons = set[int](), set[int]()
    position: list[int] | None = [0, 0]
    while position:
        async with _briefly(call, space) as scope:
            found = await find(scope, plan, matcher, position)
        selected.update(found.items)
        reasons.update(found.reasons)
        position = found.position
    seen, waiting = selected | reasons, sorted(selected | reasons, reverse=True)
    while waiting:
        async with _briefly(call, space) as scope:
            items = await scope.items(waiting.pop() for _ in range(min(scope.batch_size, len(waiting))))
            more = await _followers(scope, [item for i, item in items.items() if i not in reasons], selected) - seen
            bare = [i for i, item in items.items() if item.kind == Kind.RECORD and not document(item)]
            rows = await scope.fetch("item_details", ids=list(items), without_text=bare) if detailed else []
        seen |= more
        waiting += sorted(more, reverse=True)
        details = {row["item_id"]: row for row in rows}
        for item in filter(is_counted, items.values()):
            item_id = item.item_id
            counted = "pin_reasons" if item_id in reasons and item.kind == Kind.CLAIM else COUNTED[Kind(item.kind)]
            counted = "corrections" if item_id in reasons and item.kind == Kind.ALIAS else counted
            yield Held(space.name or "", counted, item, details.get(item_id))


async def _followers(scope: Scope, items: list[Item], selected: set[int]) -> set[int]:
    links = await scope.fetch("links_to", ids=[item.item_id for item in items], marks=[], limit=None)
    linked = (
        link["item_id"] for link in links if goes_with_target(link) or link["relation"] in REASON_ERASED_WITH_TARGET
    )
    copies = [*await unlinked_copies(scope, items, selected), *await proposals_of(scope, items)]
    return {*cited_evidence(items), *linked, *copies}


async def _staged(call: Call, space: Space, matcher: Matcher) -> AsyncIterator[Held]:
    position: list[int] | None = [0, 0]
    while position:
        async with _briefly(call, space) as scope:
            rows = await scope.fetch("staged_of_space", job=position[0], after=position[1], limit=scope.batch_size)
        position = [rows[-1]["job_id"], rows[-1]["line"]] if rows else None
        for line in (read_staged(row["body"]) for row in rows):
            if names := selected_names(line, matcher):
                evidence = [part for part in line.evidence if (Kind.EVIDENCE, part.id) in names]
                claims = [part for part in line.assertions if (Kind.CLAIM, part.id) in names]
                entities = [part for part in line.entities if (Kind.ENTITY, part.id) in names]
                mentions = [part for part in line.mentions if (Kind.MENTION, part.id) in names]
                chosen = replace(line, evidence=evidence, assertions=claims, entities=entities, mentions=mentions)
                yield Held(space.name or "", "staged_lines", chosen)


def summary(held: Held) -> Sample:
    item = held.item
    if isinstance(item, Observation):
        texts = [*(claim.statement for claim in item.assertions), *(evidence.text for evidence in item.evidence)]
        return Sample(space=held.space, kind="staged", id="", text=texts[0] if texts else "")
    if held.counted == "pin_reasons":
        return Sample(space=held.space, kind="pin", id=item.name, text="")
    text = next(
        (
            item.body[field]
            for field in ("statement", "text", "name", "entity", "reason", "detail")
            if field in item.body
        ),
        "",
    )
    return Sample(space=held.space, kind=Kind(item.kind).wire_name, id=item.name, text=text)
