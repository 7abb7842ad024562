"""One write to a space, under the space's lock, and the one way in which it ends."""

import secrets
from collections.abc import Awaitable, Iterator, Sequence
from hashlib import sha256
from typing import Any, Self, TypeVar

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from hitherto.core.call import Call
from hitherto.core.memory.model import Branch, Draft, Item, Link, Space, State
from hitherto.core.memory.postings import Indexer, corpus_of
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import running_erasures
from hitherto.core.queue import JobCursor, add_job
from hitherto.infra.database import Row, Session
from hitherto.text.screening import screen
from hitherto.wire.base import Json
from hitherto.wire.codec import encode, to_hash
from hitherto.wire.errors import Code
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.spaces import Config
from hitherto.wire.tenants import Limits
from hitherto.wire.webhooks import EventType
from hitherto_sql.names import JUDGEMENTS, NAMING, SEARCHED, ChangeKind, Kind, Lifecycle

MAX_WARNINGS = 32
_CHUNK = 40  # rows; the driver sends four chunks at a time, and PostgreSQL has to wait for the first four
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


class NotReadyError(Exception):
    """A caller's write needs vectors that are still being made. It is rolled back, and done again with them."""

    def __init__(self, vectors: Awaitable[dict[str, list[list[float]]]]) -> None:
        self.vectors = vectors


class Write(Scope):
    """Used as `async with Write(...) as write`, inside a transaction that holds the lock on `space`.

    Leaving the block starts the follow-up jobs and keeps the space's counters. It makes the next revision if the
    memory has changed, and the receipt if a caller asked for the write. The transaction then wakes the workers.
    """

    def __init__(self, session: Session, call: Call, space: Space, branch: Branch, *, filtered: bool = True) -> None:
        super().__init__(session, call, space, branch, space.revision + 1, filtered=filtered)
        self.created_at = max(space.now, space.revised_at + 1)
        self.report = Report()
        self.operation_id: bytes | None = None
        self.request_hash: bytes | None = None  # of a caller's write, which gets a receipt
        self.job_id: int | None = None  # the job that the receipt reports on
        self.always_revises = False  # as a caller's write does, even if it only repeats what is stored
        # For the follow-ups: the new rows, all that an observation stored or repeated, and a config that was replaced.
        self.stored: list[Draft] = []
        self.observed: list[Draft] = []
        self.old_config: Config | None = None
        self.similar = 0  # how many claims to report that its claim may outdate
        self.events: dict[EventType, dict[str, str | None]] = {}  # for webhooks, each with its details
        self._charged = (0, 0)
        self._changed = False
        self._changes: list[tuple[int, int]] = []

    async def __aenter__(self) -> Self:
        self._counted = encode([self.space.usage, self.space.vectors])
        return self

    async def __aexit__(self, _kind: object, failure: BaseException | None, _trace: object) -> None:
        if failure:
            return
        for follow_up in self.call.service.follow_ups:
            await follow_up(self)
        revises = self._changed or self.always_revises
        if not revises and self._counted != encode([self.space.usage, self.space.vectors]):
            await self.fetch("save_space", **self._counters())
        values = {"operation_id": self.operation_id, "action": self.call.action, **(self._advance() if revises else {})}
        if self.request_hash:  # in one statement with the revision
            values |= {"request_hash": self.request_hash, "job_id": self.job_id, "report": self.report}
            self.operation = await self._insert_operation(revises=revises, **values)
        elif revises:
            await self.fetch("commit_revision", created_at=self.created_at, **values)

    def another(self, branch: Branch | None = None) -> "Write":
        """A write with a revision of its own, in the transaction of one that changes nothing itself."""
        write = Write(self, self.call, self.space, branch or self.branch, filtered=self.filtered)
        write.operation_id = self.operation_id
        return write

    def screened(self, request: T, at: str = "") -> T:
        return screen(request, self.config.intake_screening, self.report.screening, at)

    def new_id(self) -> int:
        self.space.last_id += 1
        return self.space.last_id

    def new_item(
        self,
        kind: Kind,
        name: str,
        body: Json,
        *,
        private: bool,
        said: object,
        links: Sequence[Link] = (),
        user_id: str | None = None,
    ) -> Item:
        """An item, not yet stored. `said` is all that the caller sent, so that a repeat can be recognised."""
        owner = self.caller.principal
        if user_id is not None:
            body, said = body | {"user_id": user_id}, [said, user_id]
        digest = sha256(self.space.salt + to_hash(kind, owner, said)).digest()
        item = Item(self.new_id(), kind, name, owner, private, self.revision, self.created_at, digest, body, [*links])
        item.user_key = self.call.user_key(user_id)
        if item.is_searched and (private or self.branch.private):
            item.corpus = corpus_of(owner, private=private)
        return item

    def first_state(self, item: Item) -> State:
        origin = (self.branch.branch_id, self.created_at)
        return State(item.item_id, item.kind, item.name, item.audience.reader, *origin, user_key=item.user_key)

    def expect_revision(self, expected: int | None) -> None:
        if expected is not None and expected != self.space.revision:
            problem = f"the space is at revision {self.space.revision}; read it again"
            raise Code.REVISION_CONFLICT.at("expected_revision", problem)

    def announce(self, kind: ChangeKind, item_id: int = 0) -> None:
        self._changed = True
        self._changes.append((kind, item_id))

    async def insert_items(self, items: Sequence[Item]) -> None:
        if not items:
            return
        if self.space.erasing:
            (await running_erasures(self)).refuse(
                (item.kind, item.name, item.body) for item in items if item.kind != Kind.END_MARK
            )
        usage, sizes = self.space.usage, {item.item_id: len(encode(item.body)) for item in items}
        grows = any(item.kind not in (*JUDGEMENTS, Kind.END_MARK) for item in items)
        await self.charge(len(items), sum(sizes.values()), within_quota=grows)  # a full tenant can still retract
        usage.documents += sum(item.is_searched for item in items)
        usage.user_documents += sum(item.is_searched for item in items if item.user_key)
        usage.regroups |= any(item.kind in NAMING for item in items)
        usage.has_suppressions |= any(item.kind == Kind.SUPPRESSION for item in items)
        usage.has_replacements |= any(item.kind == Kind.REPLACEMENT for item in items)

        indexer = Indexer(self)

        def values(some: Sequence[Item]) -> Json:
            rows = [asdict(item) | indexer.postings(item) for item in some]
            for row in rows:
                row |= {"digest": f"\\x{row['digest'].hex()}", "bytes": sizes[row["item_id"]], "links": None}
                usage.words += row["words"]
            links = [[item.item_id, index, *link] for item in some for index, link in enumerate(item.links)]
            return {"items": rows, "links": links}

        await self.stream("insert_items", map(values, _chunks(items)))

    async def charge(self, items: int, size: int, *, within_quota: bool) -> None:
        self._charged = self._charged[0] + items, self._charged[1] + size
        if within_quota:
            await check_quota(self, self.caller.limits, *self._charged)
        self.space.usage.items += items
        self.space.usage.bytes += size

    async def share(self, arrived: Sequence[State]) -> None:
        """Team items that come from a private branch are counted in the team's corpus from now on."""
        ids = [state.item_id for state in arrived if state.kind in SEARCHED and state.reader is None]
        if ids and not self.branch.private and (shared := await self.fetch("share_items", ids=ids)):
            item_ids, user_keys, words = zip(*shared, strict=True)
            await self.fetch("count_shared", user_keys=user_keys, words=words)
            await self.stream("share_postings", ({"id": item_id} for item_id in item_ids))
            self.space.usage.reposts += 1

    async def put_states(self, states: Sequence[State], *, replaces: bool) -> None:
        """Make `states` current. `replaces` says whether the branch sees any of their items already."""
        branch = self.branch
        absent = [state.item_id for state in states if state.lifecycle == Lifecycle.ABSENT]
        to_hide = await self.unfiltered.inherited().states(absent) if absent and branch.ancestors else {}
        stored = [state for state in states if state.lifecycle != Lifecycle.ABSENT or state.item_id in to_hide]

        def values(some: Sequence[State]) -> Json:
            stamp = {"branch_id": branch.branch_id, "known_from": self.revision, "recorded_at": self.created_at}
            return {"states": [replace(state, generation=branch.generation, **stamp) for state in some]}

        if states and (replaces or branch.ancestors):  # a branch may have a row that says "absent"
            await self.fetch("replace_states", ids=[state.item_id for state in states], **values(stored))
        elif stored:
            await self.stream("insert_states", map(values, _chunks(stored)))
        self._changed |= bool(states)
        kept = {(state.kind, state.name) for state in states if state.lifecycle} if absent else set()
        for state in states:
            if (state.lifecycle or (state.kind, state.name) not in kept) and (kind := _change_kind(state)):
                self.announce(kind, state.item_id)

    async def enqueue(self, cursor: JobCursor, **columns: Any) -> int:
        """Start the job that this write's receipt reports on."""
        self.job_id = await add_job(self, cursor, self.caller, operation_id=self.operation_id, **columns)
        return self.job_id

    async def leave_to(self, cursor: JobCursor, **columns: Any) -> int:
        """Leave all of this write, and so its revision, to a job."""
        self.always_revises = False
        return await self.enqueue(cursor, **columns)

    async def start_chore(self, cursor: JobCursor, *, listed: bool = False, **columns: Any) -> int:
        """Start a job that no caller waits for, and that leaves no trace once it has succeeded.

        If it is `listed`, it shows among the operations until then, so that its failures can be seen.
        """
        operation_id = secrets.token_bytes(32) if listed else None
        columns = {"operation_id": operation_id, "branch_id": None, "chore": True, **columns}
        job_id = await add_job(self, cursor, self.caller, **columns)
        if operation_id:
            listing = {"operation_id": operation_id, "request_hash": operation_id, "job_id": job_id, "report": Report()}
            await self._insert_operation(action=cursor.__struct_config__.tag, revises=False, **listing)
        return job_id

    async def _insert_operation(self, **values: Any) -> Row:
        moment = {"space_revision": self.space.revision, "created_at": self.created_at}
        return (await self.fetch("insert_operation", generation=self.space.generation, **moment | values))[0]

    async def save_config(self, config: Config, *, settled: bool) -> None:
        """Make `config` the space's, from this write's revision on."""
        space, self.old_config = self.space, self.config
        self.config = replace(
            config,
            generation=self.revision,
            embedding_generation=space.vectors.active.generation,
            features=replace(config.features, lineage=True, fold_names=config.features.fold_names is not False),
        )
        space.config_text, space.generation, space.settled = encode(self.config).decode(), self.revision, settled
        await self.fetch("save_config", config=space.config_text, settled=settled)
        self.announce(ChangeKind.CONFIGURATION_CHANGED)

    def _counters(self) -> Json:
        counters = {name: getattr(self.space, name) for name in ("revised_at", "last_id", "usage", "vectors")}
        return counters | {"space_revision": self.space.revision}

    def _advance(self) -> Json:
        """Move the space on to this write's revision. Returns the values of the query block `next_revision`."""
        self.space.revision, self.space.revised_at = self.revision, self.created_at
        changes = {"kinds": [kind for kind, _ in self._changes], "items": [item_id for _, item_id in self._changes]}
        return self._counters() | changes


async def check_quota(session: Session, limits: Limits, more_items: int, more_bytes: int) -> None:
    """Writes to several spaces at once may overshoot by their own size, since they share no lock."""
    if limits.max_items is not None or limits.max_bytes is not None:
        [used] = await session.fetch("tenant_usage")
        for what, most, more in (("items", limits.max_items, more_items), ("bytes", limits.max_bytes, more_bytes)):
            if most is not None and used[what] + more > most:
                raise Code.QUOTA_EXCEEDED.error(
                    f"the tenant may store {most} {what}; purge or erase some, or ask for more"
                )


def _chunks(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    """Streamed, PostgreSQL stores some while Python prepares the next."""
    return (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))


def _change_kind(state: State) -> ChangeKind | None:
    if state.kind == Kind.RECORD:
        return ChangeKind.RECORD_CHANGED if state.lifecycle else ChangeKind.RECORD_DELETED
    if state.kind == Kind.CLAIM:
        return _CLAIM_CHANGES.get(state.lifecycle)
    return ChangeKind.EVIDENCE_OBSERVED if state.kind == Kind.EVIDENCE and state.lifecycle else None
