"""Finding the claims that a claim may outdate, or be outdated by, and having them judged."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hitherto.core.embedders import BUILTIN
from hitherto.core.memory.model import Item, State, state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.vectors import unit
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.hints.judge import LIKELY, Rival, judge
from hitherto.features.hints.wording import READ, Wording, read_wording
from hitherto.features.recall.arms import by_meaning, by_words, query_terms
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.where import equals
from hitherto.text.names import fold
from hitherto.wire.recall import Filters
from hitherto.wire.spaces import Config
from hitherto_sql.names import Kind, Lifecycle

_DEPTH = 16  # rivals by words, by meaning, and on each side in the slot
_MOST_HINTS = 3  # from one claim
_ENOUGH_TO_SCALE = 8
_PLACE = ("scope", "modality", "environment", "task")

Hint = tuple[int, int, float]  # the older claim, the newer, and the judge's score


class Judged(NamedTuple):
    score: float
    older: State
    newer: State


def _cardinality(config: Config, item: Item) -> str | None:
    """Of its predicate, if that is declared."""
    spelt = fold if config.features.fold_names else str
    predicate = spelt(item.body.get("predicate", ""))
    return next((p.cardinality for p in config.predicates if spelt(p.name) == predicate), None)


def may_be_hinted(config: Config, item: Item) -> bool:
    many = _cardinality(config, item) == "many"
    return item.kind == Kind.CLAIM and item.body.get("kind") != "episodic" and not many


def needs_judging(config: Config, item: Item) -> bool:
    """The rules place a dated claim under a declared predicate. The query `claims_to_judge` leaves out most of them."""
    placed = "valid_from" in item.body and _cardinality(config, item)
    return config.features.outdated_hints and not placed and may_be_hinted(config, item)


def _as_owner(scope: Scope, item: Item) -> Scope:
    """Whoever causes the judging, only what the claim's owner may see has a part in it."""
    caller = replace(scope.caller, principal=item.owner, grants=frozenset(), user_key=item.user_key)
    return Scope(scope, replace(scope.call, caller=caller), scope.space, scope.branch, scope.revision)


def _order(state: State) -> tuple[int, int]:
    """As the query block `said_since`."""
    return state.recorded_from if state.valid_from == UNDATED else state.valid_from, state.item_id


def _wording(item: Item, config: Config) -> Wording:
    body = item.body
    return read_wording(body["statement"], body["subject"], body["predicate"], body["value"], config.language)


async def _find(
    scope: Scope, state: State, item: Item, vector: Sequence[float] | None
) -> list[tuple[State, Item, float | None]]:
    """The claims most like it that were stored before it, and that hold when it does: now, if it does now."""
    body, time = item.body, min(max(scope.now, state.holds_from), state.valid_to - 1)
    selection = Selection(_as_owner(scope, item), Filters(valid_at=time))
    place = [equals(name, body[name]) if name in body else f"!exists($.{name})" for name in _PLACE]
    selection.parameters["path"] = " && ".join([*place, f"!{equals('kind', 'episodic')}"])
    selection.parameters["before"] = item.item_id
    names = [name for name in (body["subject"], body["value"]) if name not in ("note", body["statement"])]
    weights = query_terms(selection.scope, " ".join(text[:READ] for text in (body["statement"], *names)))
    rows = await by_words(selection, weights, _DEPTH, widens=False)
    rows += await by_meaning(selection, vector, _DEPTH) if vector else []
    rows = await selection.scope.fetch(
        "rivals_to_judge",
        **selection.parameters,
        stale=[],
        ids=[row["item_id"] for row in rows],
        slot=None if body["predicate"] == "note" else state.slot,
        valid_from=state.valid_from,
        limit=_DEPTH,
        with_vector=bool(vector),
        vector=vector and unit(vector),
        generation=scope.space.vectors.active.generation,
    )
    return [(*state_and_item(row), row["cosine"]) for row in rows]


def _rescaled(cosines: list[float | None]) -> list[float | None]:
    """Another model may put even unrelated texts at 0.7. The farthest rival stands in for an unrelated one."""
    known = [cosine for cosine in cosines if cosine is not None]
    if len(known) < _ENOUGH_TO_SCALE or (floor := min(known)) > 0.99:
        return [None] * len(cosines)
    return [None if cosine is None else (cosine - floor) / (1 - floor) for cosine in cosines]


async def judge_claim(scope: Scope, state: State, item: Item, vector: Sequence[float] | None) -> list[Judged]:
    """Likeliest first."""
    if state.lifecycle == Lifecycle.RETRACTED or state.holds_from >= state.valid_to:
        return []
    found = sorted(await _find(scope, state, item, vector), key=lambda rival: _order(rival[0]))
    found = [rival for rival in found if rival[0].user_key == state.user_key and may_be_hinted(scope.config, rival[1])]
    facts = {rival[0].fact_key: rival for rival in found}  # the latest restatement speaks for a fact
    facts.pop(state.fact_key, None)
    cosines = [cosine for _, _, cosine in facts.values()]
    if scope.space.vectors.active.model != BUILTIN:
        cosines = _rescaled(cosines)
    rivals = [
        Rival(_wording(theirs, scope.config), cosine, _order(other) > _order(state))
        for (other, theirs, _), cosine in zip(facts.values(), cosines, strict=True)
    ]
    scores = judge(_wording(item, scope.config), rivals)
    judged = []
    for (other, _, _), score in zip(facts.values(), scores, strict=True):
        if state.valid_from == UNDATED or other.valid_from != state.valid_from:  # else neither is the newer
            disputed = other.slot == state.slot and other.competes and state.competes
            judged.append(Judged(1 if disputed else score, *sorted((other, state), key=_order)))
    return sorted(judged, key=lambda one: (-one.score, -one.older.item_id))  # of equals, the latest


def hints_among(judged: Sequence[Judged]) -> list[Hint]:
    """The likeliest, and then the nearest in time, so that a long chain has no gap."""
    likely = [one for one in judged if one.score >= LIKELY]
    nearest = sorted(likely[1:], key=lambda one: (_order(one.newer), -_order(one.older)[0], -one.older.item_id))
    return [(one.older.item_id, one.newer.item_id, one.score) for one in [*likely[:1], *nearest][:_MOST_HINTS]]


async def store_hints(write: Write, hints: Sequence[Hint]) -> None:
    if hints:
        await write.fetch("insert_hints", hints=hints)
        write.space.usage.has_hints = True
