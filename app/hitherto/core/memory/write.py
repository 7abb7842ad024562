"""One write to a space: a transaction that holds the space's lock and makes the next revision."""

import secrets
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from hitherto.core.call import Call
from hitherto.core.memory.model import Branch, Item, Link, Space, State
from hitherto.core.memory.postings import Indexer
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import running_erasures
from hitherto.infra.bell import JOBS
from hitherto.infra.database import Row, Session
from hitherto.wire.base import Json
from hitherto.wire.codec import encode, to_hash
from hitherto.wire.errors import Code
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.spaces import Config
from hitherto.wire.tenants import Limits
from hitherto_sql.names import ChangeKind, Kind, Lifecycle

MAX_WARNINGS = 32
_CHUNK = 100
T = TypeVar("T")

_CLAIM_CHANGES: dict[int, ChangeKind] = {
    Lifecycle.ACTIVE: ChangeKind.ASSERTION_CHANGED,
    Lifecycle.DISPUTED: ChangeKind.ASSERTION_DISPUTED,
    Lifecycle.SUPERSEDED: ChangeKind.ASSERTION_SUPERSEDED,
    Lifecycle.RETRACTED: ChangeKind.ASSERTION_RETRACTED,
}


class Report(Struct, kw_only=True, omit_defaults=True):
    """What a receipt keeps of a write. It outlives erasure, so it holds no content."""

    screening: ScreeningCounts = field(default_factory=ScreeningCounts)
    warnings: list[str] = []
    result: Json | None = None

    def warn(self, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(message)


class Write(Scope):
    """The caller must hold the lock on `space`, whose counters this advances in place."""

    def __init__(self, session: Session, call: Call, space: Space, branch: Branch, operation_id: bytes | None):
        super().__init__(session, call, space, branch, space.revision + 1)
        self.operation_id = operation_id
        self.created_at = max(space.now, space.revised_at + 1)
        self.report = Report()
        self.job_id: int | None = None  # the job that the receipt reports on
        self.revises = True  # False if it turns out to leave the memory to a job
        self.queues: set[str] = set()  # to wake once the transaction has committed
        self.wrote_states = False
        self._changes: list[tuple[int, int]] = []

    def new_id(self) -> int:
        self.space.last_id += 1
        return self.space.last_id

    def new_item(
        self, kind: Kind, name: str, body: Json, *, private: bool, said: object, links: Sequence[Link] = ()
    ) -> Item:
        """An item, not yet stored. `said` is all that the caller sent, so that a repeat can be recognised."""
        owner = self.caller.principal
        digest = sha256(self.space.salt + to_hash(kind, owner, said)).digest()
        return Item(self.new_id(), kind, name, owner, private, self.revision, self.created_at, digest, body, [*links])

    def first_state(self, item: Item) -> State:
        return State(
            item_id=item.item_id,
            kind=item.kind,
            name=item.name,
            reader=item.owner if item.private else None,
            origin_id=self.branch.branch_id,
            recorded_from=self.created_at,
        )

    def expect_revision(self, expected: int | None) -> None:
        if expected is not None and expected != self.space.revision:
            problem = f"the space is at revision {self.space.revision}; read it again"
            raise Code.REVISION_CONFLICT.at("expected_revision", problem)

    def announce(self, kind: ChangeKind, item_id: int = 0) -> None:
        self._changes.append((kind, item_id))

    async def insert_items(self, items: Sequence[Item]) -> None:
        if not items:
            return
        if self.space.erasing:
            (await running_erasures(self)).refuse(
                (item.kind, item.name, item.body) for item in items if item.kind != Kind.END_MARK
            )
        usage, sizes = self.space.usage, {item.item_id: len(encode(item.body)) for item in items}
        if any(item.kind not in (Kind.CORRECTION, Kind.END_MARK) for item in items):  # a full tenant can still retract
            await check_quota(self, self.caller.limits, len(items), sum(sizes.values()))
        usage.items += len(items)
        usage.bytes += sum(sizes.values())
        usage.documents += sum(item.is_searched for item in items)

        indexer = Indexer(self)

        def values(some: Sequence[Item]) -> Json:
            rows = [asdict(item) | indexer.postings(item) for item in some]
            for row in rows:
                row |= {"digest": f"\\x{row['digest'].hex()}", "bytes": sizes[row["item_id"]], "links": None}
                usage.words += row["words"]
            links = [[item.item_id, index, *link] for item in some for index, link in enumerate(item.links)]
            return {"items": rows, "links": links}

        await self.stream("insert_items", map(values, _chunks(items)))

    async def put_states(self, states: Sequence[State], *, replaces: bool) -> None:
        """Make `states` current. `replaces` says whether the branch sees any of their items already."""
        branch = self.branch
        absent = [state.item_id for state in states if state.lifecycle == Lifecycle.ABSENT]
        to_hide = await self.inherited().states(absent) if absent and branch.ancestors else {}
        stored = [state for state in states if state.lifecycle != Lifecycle.ABSENT or state.item_id in to_hide]

        def values(some: Sequence[State]) -> Json:
            stamp = {"branch_id": branch.branch_id, "known_from": self.revision, "recorded_at": self.created_at}
            return {"states": [replace(state, generation=branch.generation, **stamp) for state in some]}

        if states and (replaces or branch.ancestors):  # a branch may have a row that says "absent"
            await self.fetch("replace_states", ids=[state.item_id for state in states], **values(stored))
        elif stored:
            await self.stream("insert_states", map(values, _chunks(stored)))
        self.wrote_states |= bool(stored)
        kept = {(state.kind, state.name) for state in states if state.lifecycle} if absent else set()
        for state in states:
            if (state.lifecycle or (state.kind, state.name) not in kept) and (kind := _change_kind(state)):
                self.announce(kind, state.item_id)

    async def enqueue(self, kind: str, cursor: Json, *, lane: str | None = None, total: int = 0) -> int:
        """Leave this write's work to a job, which its receipt then reports on."""
        self.job_id = await add_job(self, kind, cursor, operation_id=self.operation_id, lane=lane, total=total)
        self.queues.add(JOBS)
        return self.job_id

    async def start_chore(self, kind: str, cursor: Json, *, listed: bool = False, **columns: Any) -> None:
        """Start a job that no caller waits for, and that leaves no trace once it has succeeded.

        If it is `listed`, it shows among the operations until then, so that its failures can be seen.
        """
        operation_id = secrets.token_bytes(32) if listed else None
        columns |= {"operation_id": operation_id, "branch_id": columns.get("branch_id")}
        job_id = await add_job(self, kind, {**cursor, "chore": self.space.shard}, **columns)
        if operation_id:
            await self._insert_operation(
                operation_id=operation_id, action=kind, request_hash=operation_id, job_id=job_id, report=Report()
            )
        self.queues.add(JOBS)

    async def record(self, request_hash: bytes) -> Row:
        """End a caller's write: make its revision, if it `revises`, and keep and return its receipt."""
        values: Json = {"operation_id": self.operation_id, "action": self.call.action}
        values |= {"revises": True, **self._advance()} if self.revises else {}
        return await self._insert_operation(request_hash=request_hash, job_id=self.job_id, report=self.report, **values)

    async def _insert_operation(self, **values: Any) -> Row:
        moment = {"space_revision": self.space.revision, "created_at": self.created_at, "revises": False}
        return (await self.fetch("insert_operation", generation=self.space.generation, **moment | values))[0]

    async def save_config(self, config: Config, *, settled: bool) -> None:
        """Make `config` the space's, from this write's revision on."""
        space = self.space
        self.config = replace(
            config,
            generation=self.revision,
            embedding_generation=space.vectors.active.generation,
            features=replace(config.features, lineage=True),
        )
        space.config_text, space.generation, space.settled = encode(self.config).decode(), self.revision, settled
        await self.fetch("save_config", config=space.config_text, settled=settled)
        self.announce(ChangeKind.CONFIGURATION_CHANGED)

    def _counters(self) -> Json:
        counters = {name: getattr(self.space, name) for name in ("revised_at", "last_id", "usage", "vectors")}
        return counters | {"space_revision": self.space.revision}

    async def save_space(self) -> None:
        """Keep the space's counters, for a step that changes them and makes no revision."""
        await self.fetch("save_space", **self._counters())

    async def commit_revision(self) -> None:
        await self.fetch("commit_revision", **self._advance())

    def _advance(self) -> Json:
        """Move the space on to this write's revision. Returns the values of the query block `next_revision`."""
        self.space.revision, self.space.revised_at = self.revision, self.created_at
        return self._counters() | {
            "created_at": self.created_at,
            "operation_id": self.operation_id,
            "action": self.call.action,
            "kinds": [kind for kind, _ in self._changes],
            "items": [item_id for _, item_id in self._changes],
        }


async def check_quota(session: Session, limits: Limits, more_items: int, more_bytes: int) -> None:
    """Writes to several spaces at once may overshoot by their own size, since they share no lock."""
    if limits.max_items is not None or limits.max_bytes is not None:
        [used] = await session.fetch("tenant_usage")
        for what, most, more in (("items", limits.max_items, more_items), ("bytes", limits.max_bytes, more_bytes)):
            if most is not None and used[what] + more > most:
                raise Code.QUOTA_EXCEEDED.error(
                    f"the tenant may store {most} {what}; purge or erase some, or ask for more"
                )


async def add_job(session: Session, kind: str, cursor: Json, **columns: Any) -> int:
    """Insert a job in the caller's transaction, so that it exists exactly if that commits."""
    defaults = {
        "queue": JOBS,
        "space_id": None,
        "branch_id": None,
        "operation_id": None,
        "lane": None,
        "total": 0,
    }
    values = {**defaults, "delay": 0, **session.bound, **columns}
    job_id: int = await session.value("insert_job", kind=kind, cursor=cursor, **values)
    return job_id


def _chunks(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    """Streamed, PostgreSQL stores some while Python prepares the next."""
    return (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))


def _change_kind(state: State) -> ChangeKind | None:
    if state.kind == Kind.RECORD:
        return ChangeKind.RECORD_CHANGED if state.lifecycle else ChangeKind.RECORD_DELETED
    if state.kind == Kind.CLAIM:
        return _CLAIM_CHANGES.get(state.lifecycle)
    return ChangeKind.EVIDENCE_OBSERVED if state.kind == Kind.EVIDENCE and state.lifecycle else None
