"""Recall: choose the claims, fold restatements, and fit them into the token budget."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from hitherto.claims.memories import describe
from hitherto.errors import error
from hitherto.memory.bodies import citations
from hitherto.memory.cursors import next_cursor, resume
from hitherto.memory.model import State
from hitherto.memory.scope import Scope
from hitherto.recall.context import context_line, estimate_tokens
from hitherto.recall.selection import Selection
from hitherto.reconcile.rules import Lifecycle
from hitherto.wire.claims import MAX_LISTED
from hitherto.wire.recall import Recall, Recalled, Recollection

DEFAULT_BUDGET = 2048


class Hit(Struct):
    state: State
    restatements: list[int]  # the ids of the claims folded into it, earliest first
    score: float = 1.0
    signals: dict[str, float] = {}


def token_budget(scope: Scope, asked: int | None, default: int = DEFAULT_BUDGET) -> int:
    most = scope.config.max_recall_tokens
    if asked is not None and asked > most:
        raise error("InvalidMemoryRequest", f"token_budget: exceeds the space's max_recall_tokens ({most})")
    return asked or min(default, most)


async def recall(scope: Scope, request: Recall) -> Recollection:
    scope.check_size(scope.call.size)
    budget = token_budget(scope, request.token_budget)
    scope, after = await resume(scope, request, request.cursor, "")
    selection = Selection(scope, request)
    query = "recall_subject" if request.subject else "recall_space"
    rows = await selection.fetch(query, after=after, limit=request.limit)
    hits = [Hit(State.from_row(row), row["members"][1:]) for row in rows]
    remaining, scanned = (rows[0]["remaining"], rows[0]["scanned"]) if rows else (0, 0)
    items, lines, tokens, passed = fit(await present(scope, hits, request), budget)
    omitted = remaining - len(items)
    return Recollection(
        items=items,
        context="\n".join(lines),
        next_cursor=next_cursor(scope, request, hits[passed - 1].state.name) if remaining > passed else None,
        complete=not omitted,
        truncated=bool(omitted),
        scanned=scanned,
        omitted=omitted,
        token_upper_bound=tokens,
        revision=scope.revision,
        config_generation=scope.branch.generation,
    )


async def present(scope: Scope, hits: Sequence[Hit], request: Recall) -> list[Recalled]:
    memories = await describe(scope, [hit.state for hit in hits], request.valid_at)
    folded = await scope.items(item_id for hit in hits for item_id in hit.restatements[:MAX_LISTED])
    items = []
    for hit, memory in zip(hits, memories, strict=True):
        more = (citations(folded[item_id].grounds()[0]) for item_id in hit.restatements[:MAX_LISTED])
        cited = list({(one.id, one.span): one for one in chain(memory.assertion.evidence, *more)}.values())
        total = len(cited)
        if len(hit.restatements) > MAX_LISTED:
            total = await scope.value("count_citations", ids=[hit.state.item_id, *hit.restatements])
        state = hit.state
        over = state.valid_to <= max(scope.now, state.holds_from)
        items.append(
            Recalled(
                memory=memory,
                score=hit.score,
                historical=over or state.lifecycle == Lifecycle.RETRACTED,
                citations=cited[:MAX_LISTED],
                citations_total=total,
                debug=hit.signals if request.debug else None,
            )
        )
    return items


def fit(candidates: Sequence[Recalled], budget: int) -> tuple[list[Recalled], list[str], int, int]:
    """The items that fit, their lines, their tokens, and how many candidates the next page starts after.

    Items are never shortened. One that no page could hold is passed over, so that it blocks nothing.
    """
    items, lines, spent = [], [], 0
    for index, item in enumerate(candidates):
        line = context_line(item)
        cost = estimate_tokens(line)
        if spent + cost <= budget:
            items.append(item)
            lines.append(line)
            spent += cost
        elif cost <= budget:
            return items, lines, spent, index
    return items, lines, spent, len(candidates)
