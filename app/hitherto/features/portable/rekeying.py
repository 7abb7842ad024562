"""Changing a database over to another hash key, with no need of the old one.

Content is stored in the clear, so each keyed hash of it can be made again. Those of what was erased cannot. They are
left as they are, and match nothing under the new key.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable

from msgspec.structs import asdict, replace

from hitherto.core.call import Call, Service
from hitherto.core.caller import SYSTEM
from hitherto.core.memory.bodies import place_in_thread
from hitherto.core.memory.identity import load_names, names_in
from hitherto.core.memory.model import Branch, Item, State
from hitherto.core.memory.scope import branch_by_id, space_by_id
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.erasure.ledger import tenants_by_uid
from hitherto.features.spaces.configure import index_again
from hitherto.infra import schema
from hitherto.infra.database import Row
from hitherto.settings import Settings
from hitherto.wire.errors import setup_error
from hitherto_sql.names import Kind, Relation

_UNDER_WAY = b"rekeying"  # the fingerprint of no key, so that nothing serves a database that has hashes of two


async def rekey(settings: Settings, say: Callable[[str], None], *, despite_jobs: bool) -> bool:
    """Returns whether the database had another key. If this is cut short, it is to be run again."""
    fingerprint, owner_url = schema.fingerprint_of(settings.load_hash_key()), settings.require("maintenance_url")
    async with schema.visit(settings.require("database_url")) as session:
        await schema.check_migrations(session)
        if await session.value("key_fingerprint") in (None, fingerprint):
            return False
        if await session.value("connections_of_role", role=await session.value("current_role_name")):
            raise setup_error("the service's role has other connections; stop the APIs, workers and scheduler first")
    service = Service(settings, follow_ups=[])
    try:
        tenant_ids = list((await tenants_by_uid(service.database)).values())
        if jobs := [job for tenant_id in tenant_ids for job in await _unfinished_jobs(service, tenant_id)]:
            say("\n".join(["These jobs are unfinished, and may go wrong under another key:", *jobs]))
            if not despite_jobs:
                advice = "let a worker with the old key finish them, or add --despite-jobs and ask for each again"
                raise setup_error(f"nothing was changed; {advice}")
        await _set_fingerprint(owner_url, _UNDER_WAY)
        for tenant_id in tenant_ids:
            await rekey_tenant(service, tenant_id)
        await _set_fingerprint(owner_url, fingerprint)
    finally:
        await service.close()
    return True


async def _set_fingerprint(owner_url: str, fingerprint: bytes) -> None:
    async with schema.owner_transaction(owner_url) as owner:
        await owner.fetch("set_fingerprint", fingerprint=fingerprint)


async def _unfinished_jobs(service: Service, tenant_id: int) -> list[str]:
    async with service.database.transaction(tenant_id, read_only=True) as session:
        tenant, jobs = await session.value("tenant_name"), await session.fetch("jobs_with_keys")
    return [f"  {kind}, of the tenant {tenant}" + (f" in {space}" if space else "") for kind, space in jobs]


async def rekey_tenant(service: Service, tenant_id: int) -> None:
    """Each space is one transaction, as its end marks follow its claims from the old slots to the new."""
    call = Call(service=service, caller=replace(SYSTEM, tenant_id=tenant_id), action="rekey")
    async with service.database.transaction(tenant_id, read_only=True) as session:
        space_ids = await session.column("named_space_ids")
    for space_id in space_ids:
        async with service.database.transaction(tenant_id) as session:
            if space := await space_by_id(session, space_id, lock=True):
                async with Write(session, call, space, space.main, filtered=False) as write:
                    await _Rekeyer(write).run()


class _Rekeyer:
    def __init__(self, write: Write) -> None:
        self.write = write
        self.users: dict[int, int] = {}  # from each old key to the new one
        self.slots: dict[int, int] = {}
        self.marks: list[State] = []
        self.branches: dict[int, Branch] = {}
        self.kept = defaultdict[int, set[int]](set)  # by branch, the revisions that a purge has left whole

    async def run(self) -> None:
        write = self.write
        await self._find_kept()
        # Claims come in a second pass, as what their names mean is looked up under the new keys.
        async for items in self._batches():
            await self._rekey_items(items)
            await self._rekey_states([item for item in items if item.kind != Kind.CLAIM])
            await index_again(write, items[0].item_id - 1, items[-1].item_id)
        async for items in self._batches():
            await self._rekey_states([item for item in items if item.kind == Kind.CLAIM])
        marks = (replace(mark, slot=self.slots.get(mark.slot or 0, mark.slot)) for mark in self.marks)
        await write.stream("set_state_keys", map(asdict, marks))
        await write.stream("rename_user_key", ({"old": old, "new": new} for old, new in self.users.items()))
        await write.fetch("rename_unsettled", olds=list(self.slots), news=list(self.slots.values()))

    async def _find_kept(self) -> None:
        for row in await self.write.fetch("all_branches"):
            for ancestor, cap in zip(row["ancestors"], row["caps"], strict=True):
                self.kept[ancestor].add(cap)
        for row in await self.write.fetch("all_checkpoints"):
            self.kept[row["branch_id"]].add(row["revision"])

    async def _batches(self) -> AsyncIterator[list[Item]]:
        write, after = self.write, self.write.space.main_id
        while rows := await write.fetch("items_after", after=after, until=write.space.last_id, limit=write.batch_size):
            yield [*map(Item.from_row, rows)]
            after = rows[-1]["item_id"]

    async def _rekey_items(self, items: list[Item]) -> None:
        write = self.write
        for item in items:
            if item.user_key:
                item.user_key = self.users.setdefault(item.user_key, write.call.user_key(item.user_id))
        threaded = [item for item in items if item.thread_key is not None or item.author_key is not None]
        sources = [item.targets(Relation.CITES)[0] if item.kind == Kind.CLAIM else item.item_id for item in threaded]
        evidence = await write.items(sources)
        for item, source in zip(threaded, sources, strict=True):
            place_in_thread(write.hasher, item, evidence[source])
        await write.stream("set_item_keys", map(asdict, items))

    async def _rekey_states(self, items: list[Item]) -> None:
        by_id, views = {item.item_id: item for item in items}, defaultdict[tuple[int, int], list[State]](list)
        for row in await self.write.fetch("states_of_items", ids=list(by_id)):
            state = State.from_row(row)
            if state.kind == Kind.END_MARK:
                self.marks.append(state)
            else:
                views[state.branch_id, self._revision_of(row)].append(state)
        for (branch_id, revision), states in views.items():
            if branch_id not in self.branches:
                self.branches[branch_id] = await branch_by_id(self.write, self.write.space, branch_id)
            claims = [by_id[state.item_id] for state in states if state.kind == Kind.CLAIM]
            names = await load_names(self.write.at(revision, self.branches[branch_id]), names_in(claims))
            for state in states:
                item, old_slot = by_id[state.item_id], state.slot
                names.identify(item, state).user_key = item.user_key
                if old_slot and state.slot:
                    self.slots.setdefault(old_slot, state.slot)
        await self.write.stream("set_state_keys", (asdict(state) for states in views.values() for state in states))

    def _revision_of(self, state: Row) -> int:
        """One at which the state held, and at which names still mean what they did when it got its keys."""
        space, since, until = self.write.space, state["known_from"], state["known_to"]
        regrouping = not space.settled or any(span.until == FOREVER for span in space.usage.regrouped)
        if until == FOREVER and not regrouping:
            return space.revision
        whole = {max(since, space.purged_revision), *self.kept[state["branch_id"]]}
        return int(min((revision for revision in whole if since <= revision < until), default=since))
