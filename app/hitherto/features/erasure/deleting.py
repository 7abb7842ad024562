"""Deleting one batch of an erasure's worklist, and adding to it whatever has to follow."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from secrets import token_bytes

from hitherto.core.caller import Caller
from hitherto.core.memory.model import Item
from hitherto.core.memory.regrouping import Keys
from hitherto.core.memory.removal import delete_items
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.tombstones import bury, statement_key, tombstone_key
from hitherto.core.memory.write import Write
from hitherto.features.erasure.finding import cited_evidence, goes_with_target, proposals_of, unlinked_copies
from hitherto.features.erasure.other_names import keys_around
from hitherto.wire.base import Json
from hitherto_sql.names import GROUNDS, NAMING, REASON_ERASED_WITH_TARGET, REFUSED_ONCE_ERASED, Cause, Kind, Relation

COUNTED = {
    Kind.CLAIM: "claims",
    Kind.EVIDENCE: "evidence",
    Kind.RECORD: "records",
    Kind.OUTCOME: "outcomes",
    Kind.CORRECTION: "corrections",
    Kind.REPLACEMENT: "corrections",
    Kind.ENTITY: "names",
    Kind.ALIAS: "names",
    Kind.MENTION: "names",
    Kind.SUPPRESSION: "names",
    Kind.PROPOSAL: "proposals",
    Kind.ENTITY_PROPOSAL: "proposals",
    Kind.RELATIONSHIP_PROPOSAL: "proposals",
}


def is_counted(item: Item) -> bool:
    """All that a replacement holds of anyone is its reason."""
    return item.kind in COUNTED and (item.kind != Kind.REPLACEMENT or "reason" in item.body)


def falls_with(source: Item, relation: int, caller: Caller) -> bool:
    """Whether a forget takes along the item whose link of this relation has just lost its target."""
    rests_on_it = source.kind == Kind.CLAIM and relation in GROUNDS and not source.has_whole_ground()
    return rests_on_it and caller.may_change(source)


async def doom(scope: Scope, item_ids: Iterable[int], cause: Cause) -> int:
    """Returns how many were new to the worklist."""
    ids = list(set(item_ids))
    return len(await scope.fetch("doom", ids=ids, cause=cause)) if ids else 0


async def strip_reasons(write: Write, item_ids: Collection[int]) -> Counter[str]:
    """Remove the reasons of corrections and pins, and keep what they did."""
    if not item_ids:
        return Counter()
    write.space.usage.removals += 1
    [row] = await write.fetch("strip_reasons", ids=list(item_ids), space_uid=write.space.uid)
    return Counter(dict(row))


class Batch:
    def __init__(self, write: Write, causes: Mapping[int, int], *, cascades: bool, unsettled_at: int) -> None:
        """With `cascades` the claims that rest on an item go too. Without, the evidence of a claim does."""
        self.write, self.causes, self.cascades, self.unsettled_at = write, causes, cascades, unsettled_at
        self.counts = Counter[str]()
        self.added = 0
        self.regrouped = Keys()
        self.items: dict[int, Item] = {}

    async def run(self) -> bool:
        """False if so many links lead to the batch that blanking some was work enough for one step."""
        write = self.write
        loaded = await write.items(self.causes)
        self.items = {
            i: it for i, it in loaded.items() if (it.kind == Kind.END_MARK) == (self.causes[i] == Cause.LAST_MARK)
        }
        claims = [item_id for item_id, item in self.items.items() if item.kind == Kind.CLAIM]
        roles = await write.fetch("roles_in_slots", ids=claims, with_endings=True)
        marks = {row["item_id"]: row["only_targets"] for row in roles if row["only_targets"] is not None}
        leading = [item for item in self.items.values() if self._leads(item.item_id)]
        selected = {item_id for item_id, cause in self.causes.items() if cause == Cause.SELECTED}
        copies = [*await unlinked_copies(write, leading, selected), *await proposals_of(write, self.items.values())]
        self.added += await doom(write, copies, Cause.FOLLOWS)
        if not await self._blank_links(marks):
            return False
        self.added += await doom(write, cited_evidence(leading), Cause.FOLLOWS)
        self.regrouped = await keys_around(write, (item for item in self.items.values() if item.kind in NAMING))
        await self._record()
        await delete_items(write, self.items, keep_states=marks)
        await self._leave_marks(marks)
        # A forgotten note takes its evidence with it, unless something else cites that.
        notes = (item for item in self.items.values() if item.kind != Kind.RELATIONSHIP_PROPOSAL)
        noted = [link.target_id for item in notes for link in item.links if link.note and link.target_id]
        if noted and self.cascades:
            self.added += await doom(write, await write.column("uncited", ids=noted), Cause.FOLLOWS)
        await self._unsettle(slot for row in roles for slot in row["competed_in"])
        await self._doom_lone_marks({slot for row in roles for slot in row["slots"]}, [])
        self.counts.update(COUNTED[Kind(item.kind)] for item in self.items.values() if is_counted(item))
        return True

    async def _blank_links(self, marks: Collection[int]) -> bool:
        write, limit = self.write, self.write.batch_size * 4
        links = await write.fetch("links_to", ids=list(self.items), marks=list(marks), limit=limit)
        await write.stream("blank_link", ({"id": link["item_id"], "position": link["position"]} for link in links))
        sources = await write.items(link["item_id"] for link in links)
        followers, survivors = set(), {}
        for link in links:
            source = sources[link["item_id"]]
            if goes_with_target(link) or (self.cascades and falls_with(source, link["relation"], write.caller)):
                followers.add(source.item_id)
            elif source.kind == Kind.CLAIM:
                survivors[source.item_id] = source
        self.added += await doom(write, followers, Cause.FOLLOWS)
        if replacements := [sources[k["item_id"]] for k in links if k["relation"] in REASON_ERASED_WITH_TARGET]:
            self.counts += await strip_reasons(write, [item.item_id for item in replacements])
            await self._doom_lone_marks(set(), [i for item in replacements for i in item.targets(Relation.SUCCESSOR)])
        # Their digests and thread keys were made from what is going.
        await write.fetch("rekey_items", ids=list(survivors), noise=token_bytes(16))
        if survivors:
            roles = await write.fetch("roles_in_slots", ids=list(survivors), with_endings=False)
            await self._unsettle(slot for row in roles for slot in row["competed_in"])
        return len(links) < limit

    async def _doom_lone_marks(self, slots: set[int], in_slots_of: list[int]) -> None:
        lone = await self.write.column("lone_marks", slots=list(slots), ids=in_slots_of)
        self.added += await doom(self.write, lone, Cause.LAST_MARK)

    def _leads(self, item_id: int) -> bool:
        return not self.cascades and self.causes[item_id] != Cause.LISTED

    async def _record(self) -> None:
        write = self.write
        items = self.items.values()
        keys = [
            tombstone_key(write, item.kind, item.name) if item.kind in REFUSED_ONCE_ERASED else None for item in items
        ]
        await bury(write, [key for key in keys if key is not None], in_ledger=False)
        await bury(write, [statement_key(write, i.body["statement"], i.user_id) for i in items if i.kind == Kind.CLAIM])
        uids = [item.uid for item in self.items.values()]
        await write.fetch("record_erased", uids=uids, keys=keys, space_uid=write.space.uid, ids=list(self.causes))

    async def _leave_marks(self, marks: Mapping[int, bool]) -> None:
        """A mark takes over its claim's id and states. Its corrections stay, less their reasons."""
        if not marks:
            return
        write, items = self.write, []
        for item_id, only_targets in marks.items():
            claim = self.items[item_id]
            body: Json = {name: claim.body[name] for name in ("valid_from", "stability") if name in claim.body}
            links = [link._replace(name=None) for link in claim.links if link.relation == Relation.SUPERSEDES]
            links = [
                link._replace(target_id=None) if link.target_id in self.items.keys() - marks else link for link in links
            ]
            body |= {"only_targets": True} if only_targets else {}
            made = (write.revision, write.created_at, token_bytes(32))
            items.append(Item(item_id, Kind.END_MARK, "", "", False, *made, body, links))
        await write.insert_items(items)
        await write.fetch("mark_states", ids=list(marks), idle=[item_id for item_id in marks if marks[item_id]])
        corrections = await write.items(await write.column("corrections_of", ids=list(marks)))
        leading = (c for c in corrections.values() if any(map(self._leads, c.targets(Relation.CORRECTS))))
        self.added += await doom(write, cited_evidence(leading), Cause.FOLLOWS)
        self.counts += await strip_reasons(write, corrections)

    async def _unsettle(self, slots: Iterable[int]) -> None:
        await self.write.fetch("unsettle_slots", slots=list(set(slots)), at=self.unsettled_at)
