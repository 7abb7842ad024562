"""Hints as supersession proposals. One is stored as a proposal only when it gets its verdict."""

import re

from hitherto.core.memory.model import Draft, Link, State
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store_items
from hitherto.core.memory.write import Write
from hitherto.infra.database import Row
from hitherto.wire.base import Json
from hitherto.wire.proposals import Proposal
from hitherto_sql.names import Kind, Relation

BUILT_IN = "built-in"
_NAME = re.compile(r"h([0-9a-f]{1,9})-([0-9a-f]{1,9})")


def _name(scope: Scope, row: Row) -> str:
    return f"h{row['item_id'] - scope.space.main_id:x}-{row['newer_id'] - scope.space.main_id:x}"


def _pair(scope: Scope, name: str) -> tuple[int, int] | None:
    found = _NAME.fullmatch(name)
    return (scope.space.main_id + int(found[1], 16), scope.space.main_id + int(found[2], 16)) if found else None


def _body(row: Row) -> Json:
    reason = f"it is newer, and seems to say something else about the same thing (score {row['score']:.2f})"
    return {"verdict": "replaces", "reason": reason, "model": BUILT_IN}


async def _open_after(scope: Scope, older_id: int, newer_id: int, last_id: int, limit: int) -> list[Row]:
    if not scope.shows_hints:
        return []
    place = {"first_id": older_id, "after_newer": newer_id, "last_id": last_id}
    return await scope.fetch("open_hints", time=scope.now, listing=True, limit=limit, **place)


async def open_hints(scope: Scope, after: str, limit: int) -> list[Proposal]:
    """`after` is the id of the last one on the page before, if there was one."""
    older_id, newer_id = _pair(scope, after) or (scope.space.main_id, 0)
    return [
        Proposal(
            id=_name(scope, row),
            memory_id=row["newer_name"],
            other_id=row["older_name"],
            status="open",
            settled_as=None,
            recorded_at=row["recorded_at"],
            **_body(row),
        )
        for row in await _open_after(scope, older_id, newer_id, scope.space.last_id + 1, limit)
    ]


async def open_hint(scope: Scope, name: str) -> Proposal | None:
    pair = _pair(scope, name)
    found = (
        await open_hints(scope, f"h{pair[0] - scope.space.main_id:x}-{pair[1] - scope.space.main_id - 1:x}", 1)
        if pair
        else []
    )
    return next((proposal for proposal in found if proposal.id == name), None)


def is_hint_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


async def store_if_hint(write: Write, name: str) -> State | None:
    """Make a proposal of the open hint with this id, as private as its claims. The verdict then stores its state."""
    if not (pair := _pair(write, name)):
        return None
    older_id, newer_id = pair
    rows = await _open_after(write, older_id, newer_id - 1, older_id + 1, 1)
    if not rows or _name(write, rows[0]) != name:
        return None
    items = await write.items(pair)
    claims = [items[newer_id], items[older_id]]
    links = [Link(Relation.JUDGES, claim.item_id, claim.name) for claim in claims]
    like = next((claim for claim in claims if claim.private), claims[0])
    item = write.new_item(
        Kind.PROPOSAL, name, _body(rows[0]), private=like.private, said=[name], links=links, user_id=like.user_id
    )
    item.owner = like.owner
    draft = Draft(item, write.first_state(item))
    await store_items(write, [draft])
    return draft.state
