"""Restoring an archive. The space is built under a hidden name, and gets its own only once it is proved whole."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import groupby
from typing import Any
from uuid import uuid4

import asyncpg
import msgspec
from msgspec.structs import asdict, replace
from pgvector import HalfVector

from hitherto.core.call import Call
from hitherto.core.caller import SYSTEM
from hitherto.core.embedders import BUILTIN, EXTERNAL
from hitherto.core.jobs.job import Job
from hitherto.core.jobs.receipts import poll
from hitherto.core.memory.bodies import claim_of, place_in_thread
from hitherto.core.memory.identity import Meant, identify
from hitherto.core.memory.model import Embedding, Item, Link, Space
from hitherto.core.memory.postings import corpus_of, document
from hitherto.core.memory.scope import HIDDEN, check_space_allowed, in_space, space_by_id
from hitherto.core.memory.selectors import Matcher, erasures_since
from hitherto.core.memory.tombstones import bury
from hitherto.core.memory.vectors import check_vector, embedder_of, embeds_on_server, insert_vectors
from hitherto.core.memory.write import Write
from hitherto.core.queue import Upkeep, add_job
from hitherto.features.branches.purge import Reclaiming, Retaining
from hitherto.features.embedding.job import Embed
from hitherto.features.erasure import deletion, expiry
from hitherto.features.erasure.plan import Erasing
from hitherto.features.erasure.requests import start, start_deleting
from hitherto.features.hints.job import judge_later
from hitherto.features.hints.rivals import store_hints
from hitherto.features.portable import archive_format as archive
from hitherto.features.portable.archive_names import check_body
from hitherto.features.portable.archive_reading import damaged, read_lines
from hitherto.features.spaces.spaces import insert_space
from hitherto.infra.bell import JOBS
from hitherto.infra.hashing import Hasher
from hitherto.text.words import LANGUAGES
from hitherto.wire.base import Nothing, check_id
from hitherto.wire.claims import Claim, Evidence, Outcome
from hitherto.wire.codec import convert, encode, given_fields
from hitherto.wire.erasure import Counts
from hitherto.wire.errors import Code
from hitherto.wire.files import Restored
from hitherto.wire.records import Record
from hitherto.wire.spaces import check_space_name
from hitherto_sql.names import ABOUT_ENTITIES, Kind, Relation

_BATCH_BYTES = 2**20
_ABANDONED_MS = 600_000
_WORKER_SECONDS = 300
_BODIES: dict[int, tuple[type, dict[str, Any]]] = {
    Kind.EVIDENCE: (Evidence, {}),
    Kind.CLAIM: (Claim, {"evidence": []}),
    Kind.RECORD: (Record, {}),
    Kind.OUTCOME: (Outcome, {"used_memory_ids": []}),
}
# What rows that are not as export wrote them can raise on their way into the database.
_MALFORMED = (
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.DataError,
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
)


class Discarding(Upkeep, tag="discard_restore"):
    """Throws away a restore that failed or went silent."""

    stage: str = "upload"
    holds_erased: bool = False  # so its bytes must not be left for an erasure that has been and gone


async def restore(call: Call, _request: Nothing) -> Restored:
    assert call.upload
    check_space_name("space", call.space)
    check_space_allowed(call, call.space)
    lines = read_lines(call.upload)
    first, _ = await anext(lines, (None, 0))
    if not isinstance(first, archive.Space):
        raise damaged("it describes no space")
    builder = _Builder(call, first)
    try:
        await builder.create()
        batch, size = list[archive.Line](), 0
        async for line, length in lines:
            batch.append(line)
            if (size := size + length) >= _BATCH_BYTES:
                await builder.insert(batch)
                batch, size = [], 0
        await builder.insert(batch)
        await builder.apply_ledger()
        return await builder.publish()
    except _MALFORMED as cause:
        raise damaged("its rows contradict each other, so it was altered") from cause
    finally:
        await builder.discard_unless_published()


async def discard_step(job: Job[Discarding]) -> None:
    async with job.step() as session:
        if row := await session.row("space_by_id", id=job.space_id):
            if job.cursor.holds_erased and row["name"]:
                await start_deleting(session, SYSTEM, [row["space_id"]])
                return job.finish()
            await deletion.delete_some(job, in_space(session, Space.from_row(row)))
        else:
            job.finish()


class _Builder:
    def __init__(self, call: Call, source: archive.Space) -> None:
        self.call, self.source = call, source
        self.space_id = self.job_id = self.base = 0
        self.began_at = self.ledger_size = 0
        self.erased = Matcher()  # by the selectors in the ledger of the archive's space
        self.holds_erased = False
        self.held_back = Counts()
        self.private_branches: set[int] = set()
        self.expiring: list[tuple[int, int]] = []  # open branches, with their ends

    async def _refuse_taken_name(self, write: Any) -> None:
        if await write.row("space_by_name", name=self.call.space):
            raise Code.SPACE_EXISTS.at("space", "this name is taken; restore under another, or delete the space")

    async def create(self) -> None:
        call, source, model = self.call, self.source, embedder_of(self.source.config)
        source.config.check("the archive's config.")
        if source.config.language not in LANGUAGES:
            raise damaged("its language is unknown here")
        if model and model.provider not in (BUILTIN.provider, EXTERNAL):
            call.service.endpoints.check(model, "the archive's config.models.embedder")
        async with call.service.database.transaction(call.caller.tenant_id) as session:
            await self._refuse_taken_name(session)
            if await session.row("find_in_ledger", uids=[source.uid], space_uid=source.uid):
                raise Code.FORGOTTEN.error("the archive is of a space that this server has erased")
            self.ledger_size = await session.value("ledger_size", space_uid=source.uid)
            selectors = await session.fetch("ledger_of", space_uid=source.uid, whats=["selector"])
            self.erased = Matcher.from_ledger(call.service.hash_key, selectors)
            space = await insert_space(session, call, f"{HIDDEN}{uuid4().hex}", source.salt)
            fields = {
                name: getattr(source, name)
                for name in ("owner", "created_at", "revision", "revised_at", "purged_revision", "purged_at")
            }
            embedding = Embedding(
                generation=source.config.embedding_generation, model=model, dimensions=source.dimensions
            )
            session = in_space(session, space)
            config = {"config": encode(source.config).decode(), "generation": source.config.generation}
            await session.fetch(
                "restore_space",
                last_id=space.main_id + source.last_id,
                vectors={"active": embedding},
                **fields,
                **config,
            )
            job_id = await add_job(session, Discarding(), call.caller, chore=True, delay=_ABANDONED_MS)
        self.space_id, self.job_id, self.base, self.began_at = space.space_id, job_id, space.main_id, space.now

    @asynccontextmanager
    async def _write(self, *, last: bool = False) -> AsyncIterator[Write]:
        call = self.call
        async with call.acting() if last else call.service.database.transaction(call.caller.tenant_id) as session:
            alive = await session.row("delay_upload_job", job_id=self.job_id, delay=_ABANDONED_MS)
            if not (space := await space_by_id(session, self.space_id, lock=True)):
                raise Code.UNAVAILABLE.error(
                    "an erasure matched the archive, or its upload paused too long; send it again"
                )
            if not alive:
                raise Code.UNAVAILABLE.error("the upload paused for too long; send it again")
            call.space_id = self.space_id
            async with Write(session, call, space, space.main) as write:
                yield write

    def _placed(self, line: msgspec.Struct) -> dict[str, Any]:
        """The line's fields, with its ids moved into this space."""
        fields = asdict(line)
        for name in fields.keys() & {"item_id", "slot_of", "branch_id", "origin_id", "correction_id", "successor_id"}:
            fields[name] = None if fields[name] is None else self.base + fields[name]
        if "ancestors" in fields:
            fields["ancestors"] = [self.base + ancestor for ancestor in fields["ancestors"]]
        return fields

    async def insert(self, batch: Sequence[archive.Line]) -> None:
        async with self._write() as write:
            for (kind, _), group in groupby(
                batch, lambda line: (type(line), getattr(line, "kind", 0) == Kind.END_MARK)
            ):
                lines: list[Any] = list(group)
                await self._insert(write, kind, lines, [self._placed(line) for line in lines])

    async def _insert(self, write: Write, kind: type, lines: list[Any], rows: list[dict[str, Any]]) -> None:
        usage = write.space.usage
        if kind is archive.Item:
            await self._insert_items(write, lines)
        elif kind is archive.Configuration:
            folds = bool(self.source.config.features.fold_names)
            usage.regroups |= any(bool(line.config.features.fold_names) != folds for line in lines)
            await write.fetch(
                "insert_configurations", rows=[row | {"config": encode(row["config"]).decode()} for row in rows]
            )
        elif kind is archive.Branch:
            await write.fetch("insert_branches", rows=rows)
            self.private_branches |= {line.branch_id for line in lines if line.private}
            usage.forks += len(rows)
            usage.branches += sum(row["status"] == "open" for row in rows)
            self.expiring += [
                (row["branch_id"], row["expires_at"]) for row in rows if row["status"] == "open" and row["expires_at"]
            ]
        elif kind is archive.Checkpoint:
            await write.fetch("insert_checkpoints", rows=rows)
        elif kind is archive.Revision:
            for row in rows:
                row["change_items"] = [item_id and self.base + item_id for item_id in row["change_items"]]
                row["operation_id"] = row["operation_id"] and f"\\x{row['operation_id'].hex()}"
            await write.fetch("insert_revisions", rows=rows)
        elif kind is archive.Unsettled:
            for row in rows:
                slots = await write.column("slots_of_item", id=row["slot_of"])
                await write.fetch("unsettle_slots", slots=slots, at=row["revision"])
        elif kind is archive.Tombstones:
            await bury(write, [key for row in rows for key in row["keys"]], in_ledger=False)
        else:
            raise damaged("it describes two spaces")

    def _item(self, line: archive.Item) -> Item:
        if line.item_id > self.source.last_id:
            raise ValueError
        if line.kind in _BODIES:
            kind, required = _BODIES[line.kind]
            convert(
                {name: v for name, v in line.body.items() if name != "user_id"} | required | {"id": line.name}, kind
            )
        if line.kind == Kind.REPLACEMENT and (len(line.links) != 2 or not isinstance(line.body["ends_at"], int)):
            raise ValueError
        links = [Link(link[0], link[1] and self.base + link[1], None, *link[2:]) for link in line.links]
        links[:1] = [link._replace(note=bool(line.note)) for link in links[:1]]
        shared = {name: value for name, value in self._placed(line).items() if name in Item.__struct_fields__}
        item = replace(Item(**shared), links=links)
        check_id("user_id", item.user_id)
        item.user_key = self.call.user_key(item.user_id)
        if item.is_searched and (item.private or all(s.branch_id in self.private_branches for s in line.states)):
            item.corpus = corpus_of(item.owner, private=item.private)
        if item.kind in ABOUT_ENTITIES:
            check_body(item)
        if item.kind == Kind.CLAIM:
            claim_of(item)  # fails now, rather than on reading, if the body holds what a column should
        return item

    async def _insert_items(self, write: Write, lines: list[archive.Item]) -> None:
        items = [self._item(line) for line in lines]
        known = {item.item_id: item for item in items}
        needed = {
            item.links[0].target_id for item, line in zip(items, lines, strict=True) if line.threaded and item.links
        }
        known |= await write.items(needed - known.keys())
        states, vectors, embedding = [], {}, write.space.vectors.active
        for item, line in zip(items, lines, strict=True):
            if line.threaded:
                place_in_thread(
                    write.hasher, item, item if item.kind == Kind.EVIDENCE else known[item.targets(Relation.CITES)[0]]
                )
            states += [await self._state(write, item, line, state) for state in line.states]
            vectors[item.item_id] = line.vectors
            for vector in line.vectors:
                check_vector(vector, embedding.dimensions, "a vector in the archive")
            embedding.waiting += embeds_on_server(embedding) and not line.vectors and bool(document(item))
        await write.insert_items(items)
        await write.fetch("insert_states", states=states)
        await insert_vectors(write, embedding.generation, vectors, scale=HalfVector)  # scaled again, they would drift
        uses = {
            name: [
                [item.item_id, self.base + branch, *rest]
                for item, line in zip(items, lines, strict=True)
                for branch, *rest in getattr(line, name)
            ]
            for name in ("pins", "accesses")
        }
        await write.fetch("insert_uses", **uses)
        await store_hints(
            write, [(self.base + a, self.base + b, score) for line in lines for a, b, score in line.hints]
        )
        await expiry.track(write, items)
        if lines[0].note is None:
            await write.fetch("link_notes", first_id=items[0].item_id, last_id=items[-1].item_id)
        if not self.holds_erased and await self._any_erased(write, items, lines):
            self.holds_erased = True
            await write.fetch("save_upload_cursor", job_id=self.job_id, cursor=Discarding(holds_erased=True))

    async def _state(self, write: Write, item: Item, line: archive.Item, state: archive.State) -> dict[str, Any]:
        keyed = identify(write.hasher, item, write.first_state(item), state.meant or Meant())
        if state.slot_at:
            item_id, branch_id, at = state.slot_at
            keyed.slot = await write.value("slot_at", id=self.base + item_id, branch=self.base + branch_id, at=at)
        elif line.slot_of:
            keyed.slot = await write.value("slots_of_item", id=self.base + line.slot_of)
        elif item.kind == Kind.END_MARK:  # alone in its slot, it is kept for what it replaced in another
            keyed.slot = write.hasher.key("slot", str(item.uid))
        return asdict(keyed) | self._placed(state)

    async def _any_erased(self, write: Write, items: list[Item], lines: list[archive.Item]) -> bool:
        """Only the ledger of the archive's own space counts: a copy's erasures are the copy's."""
        matchers = [*filter(None, [self.erased, await erasures_since(write, self.began_at)])]
        for item, line in zip(items, lines, strict=True):
            reasons = [reason for *_, reason in line.pins]
            if any(
                m.matches(item.kind, item.name, item.body, item.created_at) or m.mentions(reasons) for m in matchers
            ):
                return True
        return bool(await write.fetch("find_in_ledger", uids=[item.uid for item in items], space_uid=self.source.uid))

    async def apply_ledger(self) -> None:
        async with self._write() as write:
            uid = self.source.uid
            write.space.usage.has_tombstones |= bool(await write.fetch("restore_tombstones", space_uid=uid))
            grown = await write.value("ledger_size", space_uid=uid) != self.ledger_size
            if not (self.holds_erased or grown or await write.fetch("ledger_of", space_uid=uid, whats=["term"])):
                return
            plan = Erasing(spaces=[self.space_id], ledger="source", source_uid=uid, since=self.began_at)
            await start(write, "replay", self.call.caller, plan)
        erasure: Any = None

        async def is_erased() -> bool:
            nonlocal erasure
            async with self._write() as write:
                erasure = await write.row("erasure_by_id", id=plan.erasure)
            return bool(erasure["level"])

        await poll(_WORKER_SECONDS, is_erased)
        if not erasure["level"]:
            raise Code.UNAVAILABLE.error(
                "the archive holds rows that have since been erased, and no worker has removed them"
            )
        self.held_back = Counts(**erasure["counts"])

    async def publish(self) -> Restored:
        async with self._write(last=True) as write:
            await write.fetch("lock_tenant")
            await self._refuse_taken_name(write)
            await write.fetch("publish_space", name=self.call.space, job_id=self.job_id)
            space, config = write.space, write.config
            if space.vectors.active.waiting:
                space.vectors.active = replace(space.vectors.active, done_to=space.main_id)
                await write.start_chore(Embed(space.vectors.active.generation), listed=True)
            if self.source.judged_to is not None:
                await judge_later(write, self.base + self.source.judged_to)
            if config.history_retention_ms:
                await write.start_chore(Retaining(config.history_retention_ms))
            for branch_id, expires_at in self.expiring:
                await write.start_chore(Reclaiming(), branch_id=branch_id, delay=max(expires_at - write.now, 0) + 1)
        self.job_id = 0
        same_key = Hasher(self.call.service.hash_key, space.salt).digest(b"archive") == self.source.key_fingerprint
        warning = "this server has another hash key, so the ids that the space had erased are no longer refused"
        warnings = [warning] if space.usage.has_tombstones and not same_key else []
        if counts := ", ".join(f"{name.replace('_', ' ')}: {n}" for name, n in given_fields(self.held_back).items()):
            warnings.append(f"the ledger held back what was erased since the archive was made ({counts})")
        totals = {"revision": space.revision, "items": space.usage.items}
        return Restored(space=self.call.space, held_back=self.held_back, warnings=warnings, **totals)

    async def discard_unless_published(self) -> None:
        async def is_gone() -> bool:
            async with self.call.service.database.transaction(self.call.caller.tenant_id) as session:
                if await session.row("delay_upload_job", job_id=self.job_id, delay=0):
                    session.wake(JOBS)
                return not await session.row("space_by_id", id=self.space_id)

        if self.job_id and not await is_gone():
            await poll(self.call.wait, is_gone)
