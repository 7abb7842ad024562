"""Forks and checkpoints. Neither copies anything: each is one row that names a revision."""

from hitherto.core.call import Call
from hitherto.core.jobs.receipts import write_once
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.model import Branch, Space
from hitherto.core.memory.rights import require_rights
from hitherto.core.memory.scope import Scope, branch_by_id, find_branch, find_space, in_space, require_open
from hitherto.core.memory.settle import settle
from hitherto.core.memory.write import Write
from hitherto.features.branches.purge import Reclaiming, close
from hitherto.infra.database import Row, Session
from hitherto.wire.base import Page, Read
from hitherto.wire.branches import Branches, Checkpoint, Checkpoints, Close, Fork, Lineage, NamedWrite
from hitherto.wire.errors import Code
from hitherto.wire.receipts import Receipt
from hitherto_sql.names import ChangeKind

MAX_DEPTH = 32
_LISTED_CHILDREN = 256
FIRST_REVISION = 2  # the one that create makes


async def fork(call: Call, request: Fork) -> Receipt:
    return await write_once(call, request, _fork, _parent_to_be)


async def _parent_to_be(session: Session, call: Call, request: Fork) -> tuple[Space, Branch]:
    space = await find_space(session, call, lock=True)
    if request.parent and call.branch not in ("", request.parent):
        raise Code.INVALID_REQUEST.at("from", "differs from the selected branch; give only one")
    name = request.parent or call.branch
    if not name and (checkpoint := await in_space(session, space).row("checkpoint_by_name", name=request.checkpoint)):
        parent = await branch_by_id(session, space, checkpoint["branch_id"])
        call.caller.require_sight(parent.audience, "checkpoint")
        return space, parent
    return space, await find_branch(session, call, space, name)


async def find_checkpoint(scope: Scope, name: str, path: str = "checkpoint") -> Row:
    if not (row := await scope.row("checkpoint_by_name", name=name)):
        raise Code.NOT_FOUND.at(path, "no checkpoint has this id")
    return row


async def view_of(scope: Scope, checkpoint: str | None, revision: int | None) -> Scope:
    """The point in the past of the scope's branch that a request names; with neither, the present."""
    if checkpoint is None:
        if revision is not None and revision < FIRST_REVISION:
            raise Code.REVISION_NOT_FOUND.at("revision", "the space did not exist yet")
        return scope.at_known(scope.space.revision if revision is None else revision)
    row, branch = await find_checkpoint(scope, checkpoint), scope.branch
    reach = {branch.branch_id: scope.revision, **dict(zip(branch.ancestors, branch.caps, strict=True))}
    if row["revision"] > reach.get(row["branch_id"], -1):
        raise Code.INVALID_REQUEST.at("checkpoint", "is not in the past of this branch")
    # Purge spares what a checkpoint sees, so it may lie below the purged revision.
    return scope.at(row["revision"], await branch_by_id(scope, scope.space, row["branch_id"]))


async def _settled_generation(view: Scope) -> int:
    """The configuration whose rules a view's states follow."""
    on_main = view.caps[-1]
    [row] = await view.fetch("config_at", revision=on_main)
    if row["settled_revision"] is None or row["settled_revision"] > on_main:
        message = "at that revision the space is still being reconciled under a new config; choose one before or after"
        raise Code.CONFIGURATION_TRANSITION.error(message)
    caps = dict(zip(view.branches, view.caps, strict=True))
    if any(span.since <= caps.get(span.branch_id, 0) < span.until for span in view.space.usage.regrouped):
        message = "at that revision a merge of names is still being applied; choose one before or after"
        raise Code.CONFIGURATION_TRANSITION.error(message)
    return int(row["generation"])


async def _fork(write: Write, request: Fork) -> None:
    write.expect_revision(request.expected_revision)
    parent = write.branch
    if len(parent.ancestors) >= MAX_DEPTH:
        raise Code.BRANCH_TOO_DEEP.error(f"branches nest at most {MAX_DEPTH} deep; merge one, or fork from nearer main")
    if (taken := await write.row("branch_by_name", name=request.id)) and Branch(**taken).status_at(write.now) == "open":
        raise Code.ENTITY_CONFLICT.at("id", "an open branch has this name; merge or discard it, or choose another")
    most = write.caller.limits.max_branches
    if most is not None and write.space.usage.branches >= most:
        raise Code.QUOTA_EXCEEDED.error(f"a space of this tenant may have {most} open branches; discard some")
    seen = await view_of(write, request.checkpoint, request.revision)
    caps = dict(zip(seen.branches, seen.caps, strict=True))
    ancestors = [parent.branch_id, *parent.ancestors]
    branch = Branch(
        branch_id=write.new_id(),
        name=request.id,
        ancestors=ancestors,
        caps=[caps.get(ancestor, seen.revision) for ancestor in ancestors],
        generation=await _settled_generation(seen),
        config_text="",
        owner=write.caller.principal,
        private=request.visibility == "private",
        created_revision=write.revision,
        created_at=write.created_at,
        expires_at=request.ttl_ms and write.created_at + request.ttl_ms,
    )
    await write.fetch("insert_branches", rows=[branch])
    if write.space.usage.has_tombstones and (slots := await write.column("unsettled_since", since=seen.revision)):
        # An erasure redacts the past without reconciling it, but a branch is a present.
        branch = await branch_by_id(write, write.space, branch.branch_id)
        await settle(write.another(branch), [], slots=slots)  # never entered, as it shares the fork's revision
    write.space.usage.forks += 1
    write.space.usage.branches += 1
    write.announce(ChangeKind.LINEAGE_CHANGED)
    if request.ttl_ms:
        await write.start_chore(Reclaiming(), branch_id=branch.branch_id, delay=request.ttl_ms + 1)


async def parent_of_named(session: Session, call: Call, request: NamedWrite) -> tuple[Space, Branch]:
    """Merge and discard are scoped to the parent, so that a retry finds its receipt once the branch is closed."""
    space = await find_space(session, call, lock=True)
    branch = await find_branch(session, call, space, request.id)
    parent = await branch_by_id(session, space, branch.ancestors[0])
    if call.branch not in ("", branch.name, parent.name):
        raise Code.INVALID_REQUEST.at("branch", "is neither the branch in the path nor its parent; send none")
    return space, parent


async def own_branch(write: Write, request: Close) -> Branch:
    """The branch that is to be closed."""
    write.expect_revision(request.expected_revision)
    branch = await find_branch(write, write.call, write.space, request.id)
    require_open(branch, write.now)
    write.caller.require_change(branch, "id")
    await require_unchanged(write, branch, request.shown_revision)
    if await children_of(write, branch):
        write.report.warn("branches that were forked from this one stay open, but can no longer be merged")
    return branch


async def children_of(scope: Scope, branch: Branch) -> list[str]:
    """The open forks of it that the caller may see."""
    return await scope.column("open_children", id=branch.branch_id, now=scope.now, limit=_LISTED_CHILDREN)


async def require_unchanged(write: Write, branch: Branch, shown: int | None) -> None:
    """Writes to other branches do not count, so that a busy space can still be merged into."""
    if shown is None:
        return
    write.at_known(shown)
    if branch.created_revision > shown or await write.row("state_written_since", id=branch.branch_id, since=shown):
        raise Code.REVISION_CONFLICT.at("shown_revision", "the branch has changed since; read its diff again")


async def discard(call: Call, request: Close) -> Receipt:
    async def apply(write: Write, request: Close) -> None:
        branch = await own_branch(write, request)
        if not branch.private and not write.caller.has("admin"):
            others = await write.column("written_by_others", id=branch.branch_id)
            await require_rights(write, dict.fromkeys(others), "an item on the branch")
        await close(write, branch, "discarded")

    return await write_once(call, request, apply, parent_of_named, needs_open=False)


async def checkpoint(write: Write, request: NamedWrite) -> None:
    write.expect_revision(request.expected_revision)
    await _settled_generation(write)
    row = {"name": request.id, "branch_id": write.branch.branch_id, "revision": write.revision}
    if not await write.row(
        "insert_checkpoints", rows=[row | {"owner": write.caller.principal, "created_at": write.created_at}]
    ):
        raise Code.ENTITY_CONFLICT.at("id", "a checkpoint has this id; release it, or choose another")
    write.announce(ChangeKind.LINEAGE_CHANGED)


async def release(write: Write, request: NamedWrite) -> None:
    write.expect_revision(request.expected_revision)
    row = await find_checkpoint(write, request.id, "id")
    if row["owner"] != write.caller.principal:
        write.caller.require("curator", "release another principal's checkpoint")
    await write.fetch("delete_checkpoint", name=request.id)
    write.announce(ChangeKind.LINEAGE_CHANGED)


def _lineage(branch: Branch, parent: str | None, revision: int | None) -> Lineage:
    return Lineage(
        id=branch.name,
        root=not branch.ancestors,
        revision=revision or branch.created_revision,
        owner=branch.owner,
        visibility="private" if branch.private else "team",
        created_at=branch.created_at,
        expires_at=branch.expires_at,
        parent="" if len(branch.ancestors) == 1 else parent,
        inherited_revision=branch.caps[0] if branch.caps else None,
        depth=len(branch.ancestors),
    )


async def lineage(scope: Scope, _request: Read) -> Lineage:
    branch = scope.branch
    parent = await branch_by_id(scope, scope.space, branch.ancestors[0]) if branch.ancestors else None
    return _lineage(branch, parent.name if parent and scope.caller.sees(parent.audience) else None, scope.revision)


async def _page(scope: Scope, query: str, request: Page) -> tuple[list[Row], str | None]:
    after = unseal(scope.hasher, query.encode(), request.cursor) if request.cursor else ""
    rows = await scope.fetch(query, after=after, now=scope.now, limit=request.limit + 1)
    page = rows[: request.limit]
    return page, seal(scope.hasher, query.encode(), page[-1]["name"]) if len(rows) > len(page) else None


async def list_branches(scope: Scope, request: Page) -> Branches:
    rows, cursor = await _page(scope, "list_branches", request)
    branches = (Branch(**{name: row[name] for name in Branch.__struct_fields__}) for row in rows)
    items = [_lineage(branch, row["parent"], row["revision"]) for branch, row in zip(branches, rows, strict=True)]
    return Branches(items=items, next_cursor=cursor, total=await scope.value("count_branches", now=scope.now))


async def list_checkpoints(scope: Scope, request: Page) -> Checkpoints:
    rows, cursor = await _page(scope, "list_checkpoints", request)
    fields = ("branch", "revision", "owner", "created_at")
    return Checkpoints(
        items=[Checkpoint(id=row["name"], **{f: row[f] for f in fields}) for row in rows], next_cursor=cursor
    )
