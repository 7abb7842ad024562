"""Streaming a space as of one revision, in short transactions, so that no export holds up a scrub."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.jobs.receipts import poll
from hitherto.core.memory.identity import Meant
from hitherto.core.memory.model import ID_BITS, Item, Space, parse_config
from hitherto.core.memory.scope import Scope, find_space, reading
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.portable import archive_format as archive
from hitherto.features.portable import flat
from hitherto.features.portable.meanings import Meanings
from hitherto.infra.database import Row
from hitherto.infra.hashing import Hasher
from hitherto.wire.actions import Download
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.files import Export
from hitherto_sql.names import Kind, Relation

_HOLD_MS = 60_000  # purges and expiry keep away for this long after each page
_QUIET_SECONDS = 20


def _local(item_id: int | None) -> Any:
    return item_id and item_id % 2**ID_BITS


async def export(call: Call, request: Export) -> Download:
    if request.format != "archive":
        async with reading(call, request) as scope:
            media_type = "text/csv" if request.format == "csv" else "application/x-ndjson"
            return Download(flat.stream(scope, request.format), media_type)
    if call.branch or request.as_of is not None or request.known_at is not None:
        raise Code.INVALID_REQUEST.error("an archive holds every branch and revision; choose one only for csv or jsonl")
    if request.user_id is not None:
        raise Code.INVALID_REQUEST.at("user_id", "an archive holds every user; choose one only for csv or jsonl")
    call.caller = replace(call.caller, user_key=None)
    exporter = _Exporter(call)
    try:
        return Download(exporter.stream(await exporter.begin()))
    except HithertoError:
        await exporter.release()
        raise


class _Exporter:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.name = uuid4().hex
        self.start: Space | None = None

    @asynccontextmanager
    async def _holding(self, hold_ms: int = _HOLD_MS) -> AsyncIterator[Write]:
        async with self.call.service.database.transaction(self.call.caller.tenant_id) as session:
            space = await find_space(session, self.call, lock=True)
            async with Write(session, self.call, space, space.main) as write:
                holds = space.usage.exports | {self.name: space.now + hold_ms}
                space.usage.exports = {name: until for name, until in holds.items() if until > space.now}
                yield write

    async def release(self) -> None:
        with suppress(HithertoError):  # the hold lapses by itself
            async with self._holding(0):
                pass

    @asynccontextmanager
    async def _page(self) -> AsyncIterator[Scope]:
        """Purges and expiry wait for an export. An erasure does not, and ends it instead."""
        async with self._holding() as write:
            start = self.start = self.start or write.space
            marks = [(s.space_id, s.usage.removals, s.vectors.active.generation) for s in (write.space, start)]
            if marks[0] != marks[1]:
                raise Code.UNAVAILABLE.error(
                    "an erasure or a new embedder changed the space during the export; export it again"
                )
            yield Scope(write, self.call, replace(start, shard=write.space.shard), start.main, start.revision)

    async def _is_quiet(self) -> bool:
        async with self._holding() as write:
            return not await write.row("erasure_at_work")

    async def begin(self) -> list[archive.Line]:
        """The rows that have no history of their own, read at one instant, once no erasure is under way."""
        if not await self._is_quiet():
            await poll(_QUIET_SECONDS, self._is_quiet)
        async with self._page() as scope:
            space = scope.space
            if not space.settled or space.vectors.next or any(span.until == FOREVER for span in space.usage.regrouped):
                raise Code.CONFIGURATION_TRANSITION.error(
                    "the space is taking on a new config or a merge of names; export it once that is done"
                )
            fields = {name: getattr(space, name) for name in archive.Space.__struct_fields__ if hasattr(space, name)}
            fingerprint = Hasher(self.call.service.hash_key, space.salt).digest(b"archive")
            fields |= {"last_id": _local(space.last_id), "dimensions": space.vectors.active.dimensions}
            fields["judged_to"] = _local(space.usage.judged_to)
            lines: list[archive.Line] = [archive.Space(key_fingerprint=fingerprint, **fields)]
            for row in await scope.fetch("all_configurations"):
                lines.append(_line(archive.Configuration, dict(row, config=parse_config(row["config"])[0])))
            lines += [_line(archive.Branch, row) for row in await scope.fetch("all_branches")]
            return lines + [_line(archive.Checkpoint, row) for row in await scope.fetch("all_checkpoints")]

    async def _pages(self, first: list[archive.Line]) -> AsyncIterator[list[archive.Line]]:
        yield first
        assert self.start
        async with self._page() as scope:
            names = await scope.column("all_naming") if scope.space.usage.regroups else []
            meanings = Meanings(scope.hasher, names, folds=scope.branch.rules.folds)
        for marks in (False, True):
            after = self.start.main_id
            while after < self.start.last_id:
                async with self._page() as scope:
                    until = min(after + scope.batch_size * (20 if marks else 1), self.start.last_id)
                    generation = self.start.vectors.active.generation
                    rows = await scope.fetch(
                        "archive_items", after=after, until=until, marks=marks, generation=generation
                    )
                after = until
                yield [_item(row, meanings) for row in rows]
        for query, column, build in _LOGS:
            position: Any = -(2**63)
            while True:
                async with self._page() as scope:
                    rows = await scope.fetch(query, after=position, limit=scope.batch_size)
                if not rows:
                    break
                position = rows[-1][column]
                yield build(rows)

    async def stream(self, first: list[archive.Line]) -> AsyncIterator[bytes]:
        header = encode({"format": archive.FORMAT, "version": archive.VERSION}) + b"\n"
        checksum, counts = sha256(header), Counter[str]()
        try:
            yield header
            async for lines in self._pages(first):
                counts.update(type(line).__name__ for line in lines)
                checksum.update(chunk := b"".join(encode(line) + b"\n" for line in lines))
                yield chunk
        finally:
            await self.release()
        yield encode(archive.Manifest(version=archive.VERSION, lines=counts, sha256=checksum.hexdigest())) + b"\n"


def _line(kind: Any, row: Row | dict[str, Any]) -> Any:
    fields = {name: row[name] for name in kind.__struct_fields__}
    for name in fields.keys() & {"branch_id", "origin_id", "correction_id", "successor_id"}:
        fields[name] = _local(fields[name])
    for name in fields.keys() & {"ancestors", "change_items"}:
        fields[name] = list(map(_local, fields[name]))
    return kind(**fields)


def _state(item: Item, stored: dict[str, Any], meanings: Meanings) -> archive.State:
    meant = meanings.of(item, stored) if item.kind == Kind.CLAIM else None
    slot_at = stored["slot_at"] and (*map(_local, stored["slot_at"][:2]), stored["slot_at"][2])
    state: archive.State = _line(
        archive.State, stored | {"meant": None if meant == Meant() else meant, "slot_at": slot_at}
    )
    return state


def _item(row: Row, meanings: Meanings) -> archive.Item:
    item = Item.from_row(row)
    copied = ("uid", "kind", "name", "owner", "private", "revision", "created_at", "digest", "body")
    return archive.Item(
        **{name: getattr(item, name) for name in copied},
        item_id=_local(item.item_id),
        threaded=item.thread_key is not None or item.author_key is not None,
        note=any(link.note for link in item.links),
        links=[(Relation(k.relation), _local(k.target_id), k.ground, k.span_start, k.span_end) for k in item.links],
        states=[_state(item, state, meanings) for state in row["states"] or ()],
        vectors=row["vectors"],
        hints=sorted((_local(older), _local(newer), score) for older, newer, score in row["hints"]),
        pins=[(_local(branch), *rest) for branch, *rest in row["pins"] or ()],
        accesses=[(_local(branch), *rest) for branch, *rest in row["accesses"] or ()],
    )


_LOGS: list[tuple[str, str, Any]] = [
    ("archive_revisions", "created_at", lambda rows: [_line(archive.Revision, row) for row in rows]),
    (
        "archive_unsettled",
        "revision",
        lambda rows: [
            archive.Unsettled(revision=r["revision"], slot_of=_local(r["slot_of"])) for r in rows if r["slot_of"]
        ],
    ),
    ("archive_tombstones", "key", lambda rows: [archive.Tombstones(keys=[row["key"] for row in rows])]),
]
