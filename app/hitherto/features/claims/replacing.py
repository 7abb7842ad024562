"""Saying that one claim takes the place of others, in any slot. Each pair is an item, so branches carry it."""

from collections.abc import Mapping

from hitherto.core.memory.model import Draft, Item, Link, State
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.claims.restatements import restatements_of
from hitherto.wire.base import Json
from hitherto.wire.claims import Replacement
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind, Lifecycle, Relation, Rule


async def find_replaced(write: Write, names: list[str]) -> dict[str, State]:
    """By their paths in the request."""
    paths = {f"replaces[{index}]": name for index, name in enumerate(names)}
    return dict(zip(paths, await write.find_all(Kind.CLAIM, paths), strict=True)) if paths else {}


async def replace_afterwards(write: Write, request: Replacement) -> None:
    write.check_size(write.call.size)
    state = await write.find(Kind.CLAIM, request.id)
    successor = Draft(await write.item(state.item_id), state)
    replaced = await find_replaced(write, request.replaces)
    await store(write, await draft_replacements(write, successor, replaced, request.reason))


async def draft_replacements(write: Write, successor: Draft, replaced: Mapping[str, State], reason: str) -> list[Draft]:
    """One for each of the claims and each of their restatements, unless that claim is replaced so already."""
    claim, state, _ = successor
    start = claim.created_at if state.valid_from == UNDATED else state.valid_from
    if state.lifecycle == Lifecycle.RETRACTED or state.valid_to <= start:
        raise Code.INVALID_SUPERSESSION.at("id", "is retracted or has ended, so it cannot replace another")
    if "modality" in claim.body or claim.body.get("role") == "hypothesized" or state.provisional:
        raise Code.INVALID_SUPERSESSION.at("id", "only an actual, settled claim that is not hypothesized can replace")
    for path, old in replaced.items():
        if problem := _obstacle(old, state, start):
            raise Code.INVALID_SUPERSESSION.at(path, problem)
    restated = [old for old in await restatements_of(write, replaced.values()) if not _obstacle(old, state, start)]
    body = {"ends_at": start} | ({"reason": reason} if reason else {})
    done = (claim.item_id, Rule.REPLACEMENT)
    olds = {old.item_id: old for old in (*replaced.values(), *restated)}.values()
    return [_draft(write, old, claim, body) for old in olds if (old.successor_id, old.rule) != done]


def _obstacle(old: State, new: State, start: int) -> str | None:
    if old.item_id == new.item_id:
        return "a claim cannot replace itself"
    if old.user_key != new.user_key:
        return "must belong to the same user as the claim that replaces it"
    written_later = old.valid_from == new.valid_from == UNDATED and old.item_id > new.item_id
    if written_later or old.valid_from > start or start < old.holds_from < old.valid_to:
        return "is later than the claim that would replace it; name them the other way round, or give valid_from"
    return None


def _draft(write: Write, old: State, successor: Item, body: Json) -> Draft:
    links = [
        Link(Relation.REPLACED, old.item_id, old.name),
        Link(Relation.SUCCESSOR, successor.item_id, successor.name),
    ]
    private, said = successor.private or old.reader is not None, [write.revision, old.item_id]
    item = write.new_item(
        Kind.REPLACEMENT, "", body, private=private, said=said, links=links, user_id=successor.user_id
    )
    return Draft(item, write.first_state(item))
