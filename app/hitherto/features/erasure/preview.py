"""What an erasure would remove: counted for a dry run, and whole for an access request."""

import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct

from hitherto.core.call import Call
from hitherto.core.memory.bodies import claim_of
from hitherto.core.memory.model import Item, Space
from hitherto.core.memory.scope import Scope, check_space_allowed
from hitherto.core.memory.selectors import Matcher
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.memories import LIFECYCLES
from hitherto.features.claims.reading import evidence_of
from hitherto.features.erasure.deleting import COUNTED
from hitherto.features.erasure.finding import cited_evidence, find, is_copy
from hitherto.features.erasure.plan import Erasing
from hitherto.features.erasure.staged import selected_names
from hitherto.features.intake.admission import read_staged
from hitherto.infra.database import Session
from hitherto.wire.actions import Download
from hitherto.wire.base import Json
from hitherto.wire.codec import encode
from hitherto.wire.erasure import Counts, Erase, Erasure, Sample, Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import ERASED_WITH_TARGET, Kind, Relation

_SAMPLES = 20


class _Held(Struct):
    space: str
    counted: str  # a field of Counts
    kind: str
    id: str
    text: str
    details: Json


async def covered_spaces(session: Session, call: Call, selectors: Selectors) -> list[Space]:
    for name in selectors.spaces or ():
        check_space_allowed(call, name)
    spaces = [
        Space.from_row(row) for row in await session.fetch("spaces_named", names=selectors.spaces or call.caller.spaces)
    ]
    for index, name in enumerate(selectors.spaces or ()):
        if all(space.name != name for space in spaces):
            raise Code.SPACE_NOT_FOUND.at(f"spaces[{index}]", "no space has this name")
    return spaces


@asynccontextmanager
async def _briefly(call: Call, space: Space) -> AsyncIterator[Scope]:
    """Short transactions, since a long one would hold up every scrub."""
    async with call.looking() as session:
        yield Scope(session, call, space, space.main, space.revision)


async def _held_in(call: Call, space: Space, matcher: Matcher, *, in_full: bool) -> AsyncIterator[_Held]:
    selected, reasons = set[int](), set[int]()
    position: list[int] | None = [0, 0]
    while position:
        async with _briefly(call, space) as scope:
            found = await find(scope, Erasing(), matcher, position)
        selected.update(found.items)
        reasons.update(found.reasons)
        position = found.position
    seen, waiting = selected | reasons, sorted(selected | reasons, reverse=True)
    while waiting:
        async with _briefly(call, space) as scope:
            items = await scope.items(waiting.pop() for _ in range(min(scope.batch_size, len(waiting))))
            going = {item_id: item for item_id, item in items.items() if item_id not in reasons}
            more = await _followers(scope, going, selected) - seen
            details = (
                {row["item_id"]: row for row in await scope.fetch("item_details", ids=list(items))} if in_full else {}
            )
        seen |= more
        waiting += more
        for item in items.values():
            yield _describe(space, item, dict(details.get(item.item_id, {})), only_reason=item.item_id in reasons)
    position = [0, 0]
    while position:
        async with _briefly(call, space) as scope:
            rows = await scope.fetch("staged_of_space", job=position[0], after=position[1], limit=scope.batch_size)
        position = [rows[-1]["job_id"], rows[-1]["line"]] if rows else None
        for observation in (read_staged(row["body"]) for row in rows):
            if names := selected_names(observation, matcher):
                evidence = [part for part in observation.evidence if (Kind.EVIDENCE, part.id) in names]
                claims = [part for part in observation.assertions if (Kind.CLAIM, part.id) in names]
                yield _Held(
                    space.name or "", "staged_lines", "staged", "", "", {"evidence": evidence, "assertions": claims}
                )


async def _followers(scope: Scope, items: dict[int, Item], selected: set[int]) -> set[int]:
    links = await scope.fetch("links_to", ids=list(items), marks=[], limit=None)
    citing = [link for link in links if link["relation"] == Relation.CITES]
    claims = await scope.items(link["item_id"] for link in citing)
    return {
        *cited_evidence(items.values()),
        *(link["item_id"] for link in links if link["relation"] in ERASED_WITH_TARGET),
        *(
            link["item_id"]
            for link in citing
            if is_copy(claims[link["item_id"]], items[link["target_id"]], selected=link["target_id"] in selected)
        ),
    }


def _describe(space: Space, item: Item, details: Json, *, only_reason: bool) -> _Held:
    kind, body = Kind(item.kind), item.body
    if only_reason and kind == Kind.CLAIM:
        return _Held(space.name or "", "pin_reasons", "pin", item.name, "", {"pins": details.get("pins")})
    details.pop("item_id", None)
    for state in details.get("states") or ():
        state["lifecycle"] = LIFECYCLES.get(state["lifecycle"], "absent")
        state |= {name: None for name in ("valid_to", "until_revision") if state[name] == FOREVER}
    content: object = body | {"refers_to": [link.name for link in item.links if link.name]}
    content = (
        claim_of(item) if kind == Kind.CLAIM else evidence_of(item, None).evidence if kind == Kind.EVIDENCE else content
    )
    text = next((body[field] for field in ("statement", "text", "reason", "detail") if field in body), "")
    details |= {"owner": item.owner, "recorded_at": item.created_at, "content": content}
    return _Held(space.name or "", COUNTED[kind], kind.wire_name, item.name, text, details)


async def _spaces(call: Call, selectors: Selectors) -> list[Space]:
    async with call.looking() as session:
        return await covered_spaces(session, call, selectors)


async def preview(call: Call, request: Erase) -> Erasure:
    counts, sample, now = Counter[str](), list[Sample](), int(time.time() * 1000)
    for space in await _spaces(call, request):
        async for held in _held_in(call, space, Matcher(request), in_full=False):
            counts[held.counted] += 1
            if len(sample) < _SAMPLES:
                sample.append(Sample(space=held.space, kind=held.kind, id=held.id, text=held.text[:200]))
    return Erasure(
        id=None,
        kind="erasure",
        phase="succeeded",
        level=None,
        verified=False,
        counts=Counts(**counts),
        requested_by=call.caller.principal,
        requested_at=now,
        finished_at=now,
        dry_run=True,
        sample=sample,
    )


async def access_request(call: Call, request: Selectors) -> Download:
    """JSON Lines. The last has the counts, so that a reader can tell that none is missing."""
    spaces = await _spaces(call, request)

    async def lines() -> AsyncIterator[bytes]:
        counts = Counter[str]()
        for space in spaces:
            async for held in _held_in(call, space, Matcher(request), in_full=True):
                counts[held.counted] += 1
                yield encode({"space": held.space, "kind": held.kind, "id": held.id, **held.details}) + b"\n"
        yield encode({"kind": "end", "counts": Counts(**counts)}) + b"\n"

    return Download(lines())
