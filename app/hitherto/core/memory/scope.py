"""A caller's view of one branch of one space at one revision."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.memory.model import ID_BITS, Branch, Item, Space, State
from hitherto.infra.database import Session
from hitherto.infra.hashing import Hasher
from hitherto.text.screening import screen
from hitherto.wire.base import Read, check_id
from hitherto.wire.errors import Code
from hitherto.wire.receipts import ScreeningCounts
from hitherto_sql.names import Kind

T = TypeVar("T")
HIDDEN = "."  # begins the name of a space that is still being restored; no caller's name has one


class Scope(Session):
    """Binds the view to every query, so that no operation can leave a part of it out.

    It shows only what the caller may see. What must work on everything, as the reconciler does, asks for `unfiltered`.
    """

    def __init__(
        self, session: Session, call: Call, space: Space, branch: Branch, revision: int, *, filtered: bool = True
    ) -> None:
        self.filtered = filtered
        self.call = call
        self.caller = call.caller
        self.space = space
        self.config = space.config
        self.branch = branch
        self.revision = revision
        self.now = space.now
        self.premises: dict[int, Any] = {}  # what `find_stale` has judged in this view, by time
        self.branches = [branch.branch_id, *branch.ancestors]
        self.caps = [revision, *(min(cap, revision) for cap in branch.caps)]
        view = {
            "branch_id": branch.branch_id,
            "inherits": bool(branch.ancestors),
            "branches": self.branches,
            "caps": self.caps,
            "revision": revision,
            "reader": call.caller.reader if filtered else None,
            "users": call.caller.user_keys if filtered else None,
            "principal": call.caller.principal,
        }
        super().__init__(session.connection, {**in_space(session, space).bound, **view}, session.queues)

    @cached_property
    def unfiltered(self) -> "Scope":
        return Scope(self, self.call, self.space, self.branch, self.revision, filtered=False)

    @cached_property
    def hasher(self) -> Hasher:
        return Hasher(self.call.service.hash_key, self.space.salt)

    @property
    def leaves_out_users(self) -> bool:
        """Whether the space has users that the view does not show, so that a read should not walk all of it."""
        return bool(self.space.usage.user_documents and self.bound["users"])

    @property
    def batch_size(self) -> int:
        return self.call.service.settings.batch_size

    @property
    def shows_hints(self) -> bool:
        return self.space.usage.has_hints and self.config.features.outdated_hints

    def at(self, revision: int, branch: Branch | None = None) -> "Scope":
        return Scope(self, self.call, self.space, branch or self.branch, revision, filtered=self.filtered)

    def for_user(self, user_key: int) -> "Scope":
        call = replace(self.call, caller=replace(self.caller, user_key=user_key))
        scope = Scope(self, call, self.space, self.branch, self.revision)
        scope.now = self.now
        return scope

    def inherited(self) -> "Scope":
        """What the branch saw when it was forked."""
        branch = self.branch
        parent = replace(branch, branch_id=branch.ancestors[0], ancestors=branch.ancestors[1:], caps=branch.caps[1:])
        return self.at(branch.caps[0], parent)

    def at_known(self, revision: int) -> "Scope":
        """The view at a revision that a caller chose, which has to be one that can be answered."""
        if revision > self.space.revision:
            raise Code.REVISION_NOT_FOUND.error(f"no revision {revision} yet; the latest is {self.space.revision}")
        if revision < self.space.purged_revision:
            oldest = self.space.purged_revision
            raise Code.HISTORY_PURGED.error(f"that revision is purged; the oldest that can be read is {oldest}")
        return self.at(revision)

    async def as_asked(self, request: Read) -> "Scope":
        if request.known_at is not None:
            last = await self.value("revision_at_time", time=request.known_at) or 0
            # Any revisions missing between the two were on branches that have been reclaimed.
            kept = request.known_at >= self.space.purged_at
            return self.at_known(max(last, self.space.purged_revision) if kept else 0)
        return self if request.as_of is None else self.at_known(request.as_of)

    def check_size(self, size: int) -> None:
        if size > (most := self.config.max_input_bytes):
            raise Code.INPUT_TOO_LARGE.error(f"the body has {size} bytes; the space's max_input_bytes is {most}")

    def screened(self, request: T) -> T:
        return screen(request, self.config.intake_screening, ScreeningCounts())

    async def states(self, item_ids: Iterable[int]) -> dict[int, State]:
        ids = list(item_ids)
        rows = await self.fetch("states_by_item", ids=ids) if ids else []
        return {row["item_id"]: State.from_row(row) for row in rows}

    async def states_named(self, names: Iterable[tuple[int, str]]) -> dict[tuple[int, str], State]:
        pairs = list(names)
        kinds, texts = [kind for kind, _ in pairs], [name for _, name in pairs]
        rows = await self.fetch("states_by_name", kinds=kinds, names=texts) if pairs else []
        return {(row["kind"], row["name"]): State.from_row(row) for row in rows}

    async def find(self, kind: Kind, name: str, path: str = "id") -> State:
        return (await self.find_all(kind, {path: name}))[0]

    async def find_all(self, kind: Kind, names: dict[str, str]) -> list[State]:
        """The states of items that must exist and be readable, from their paths in the request and ids."""
        for path, name in names.items():
            check_id(path, name)
        found = await self.unfiltered.states_named((kind, name) for name in names.values())
        for path, name in names.items():
            if not (state := found.get((kind, name))) or not self.caller.reaches(state.audience):
                raise Code.NOT_FOUND.at(path, f"no {kind.name.lower()} has this id here")
            self.caller.require_sight(state.audience, path)
        return [found[kind, name] for name in names.values()]

    async def items(self, item_ids: Iterable[int | None]) -> dict[int, Item]:
        ids = list({item_id for item_id in item_ids if item_id})
        rows = await self.fetch("items_by_id", ids=ids) if ids else []
        items = map(Item.from_row, rows)
        return {item.item_id: item for item in items if not self.filtered or self.caller.sees(item.audience)}

    async def item(self, item_id: int) -> Item:
        return (await self.items([item_id]))[item_id]


def in_space(session: Session, space: Space) -> Session:
    end_id = (space.space_id + 1) << ID_BITS
    return session.bind(shard=space.shard, space_id=space.space_id, main_id=space.main_id, end_id=end_id)


async def find_space(session: Session, call: Call, *, lock: bool = False) -> Space:
    check_space_allowed(call, call.space)
    row = await session.row("lock_space" if lock else "space_by_name", name=call.space)
    if not row or call.space.startswith(HIDDEN):
        raise Code.SPACE_NOT_FOUND.error("no space has this name; create it with POST /memory/v1/spaces")
    call.space_id = row["space_id"]
    return Space.from_row(row)


async def space_by_id(session: Session, space_id: int | None, *, lock: bool = False) -> Space | None:
    """None once it is being deleted. Whoever works on a space in several transactions reads it again in each."""
    row = await session.row("lock_space_by_id" if lock else "space_by_id", id=space_id)
    return Space.from_row(row) if row and row["name"] is not None else None


def check_space_allowed(call: Call, name: str) -> None:
    if call.caller.spaces is not None and name not in call.caller.spaces:
        raise Code.FORBIDDEN.error("this key is limited to other spaces")


async def find_branch(session: Session, call: Call, space: Space, name: str) -> Branch:
    """The latest branch of this name, open or not."""
    if not name:
        return space.main
    check_id("branch", name)
    if not (row := await in_space(session, space).row("branch_by_name", name=name)):
        raise Code.NOT_FOUND.error("no branch has this name; fork one with POST /branches")
    branch = Branch(**row)
    if branch.status_at(space.now) == "open":
        call.caller.require_sight(branch.audience, "branch")
    return branch


async def branch_by_id(session: Session, space: Space, branch_id: int) -> Branch:
    if branch_id == space.main_id:
        return space.main
    return Branch(**(await in_space(session, space).fetch("branch_by_id", id=branch_id))[0])


def require_open(branch: Branch, now: int) -> None:
    status = branch.status_at(now)
    if status == "merged":
        raise Code.BRANCH_CLOSED.error("the branch was merged and is closed; use its parent or fork again")
    if status != "open":
        raise Code.NOT_FOUND.error(f"the branch is closed: it {'' if status == 'expired' else 'was '}{status}")


@asynccontextmanager
async def reading(call: Call, request: object = None) -> AsyncIterator[Scope]:
    """The view that a call selects, in a transaction that cannot write."""
    async with call.looking() as session:
        space = await find_space(session, call)
        branch = await find_branch(session, call, space, call.branch)
        require_open(branch, space.now)
        scope = Scope(session, call, space, branch, space.revision)
        yield await scope.as_asked(request) if isinstance(request, Read) else scope


@asynccontextmanager
async def reading_again(earlier: Scope) -> AsyncIterator[Scope]:
    """The same view in a new transaction, for going on after a call to a model."""
    call = earlier.call
    async with call.looking() as session:
        space = await find_space(session, call)
        if space.space_id != earlier.space.space_id:
            raise Code.SPACE_NOT_FOUND.error("the space was deleted while it was being read")
        branch = await branch_by_id(session, space, earlier.branch.branch_id)
        require_open(branch, space.now)
        scope = Scope(session, call, space, branch, space.revision).at_known(earlier.revision)
        scope.now = earlier.now
        yield scope
