"""From hits to a page of recall that fits the token budget."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from hitherto.core.memory.bodies import citations
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.memories import describe
from hitherto.features.recall.arms import count_unembedded
from hitherto.features.recall.context import context_line
from hitherto.text.excerpts import best_part
from hitherto.text.tokens import MOST_CHARACTERS_A_TOKEN, estimate_tokens
from hitherto.wire.claims import MAX_LISTED
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code
from hitherto.wire.recall import DEFAULT_BUDGET, Recall, Recalled, Recollection
from hitherto_sql.names import Lifecycle

_PRICING_WEIGHT = 16  # at worst, pricing a character takes as long as reading this many
_EXCERPT_SIZES = (960, 480, 240, 120)  # in characters


class Hit(Struct):
    state: State
    item: Item
    restatements: list[int]  # the ids of the claims folded into it, earliest first
    mark: int  # what a cursor remembers it by
    score: float
    signals: dict[str, float] = {}
    outdated_by: str | None = None


def token_budget(scope: Scope, asked: int | None, default: int = DEFAULT_BUDGET) -> int:
    most = scope.config.max_recall_tokens
    if asked is not None and asked > most:
        raise Code.INVALID_REQUEST.at("token_budget", f"exceeds the space's max_recall_tokens ({most})")
    return asked or min(default, most)


async def answer(
    scope: Scope, request: Recall, hits: Sequence[Hit], matches: int, scanned: int
) -> tuple[Recollection, int]:
    """The first of `matches` as a response, and how many of `hits` the next page starts after."""
    items, lines, tokens, passed = fit(
        scope, await present(scope, hits, request), token_budget(scope, request.token_budget), request.query
    )
    found = Recollection(
        items=items,
        context="\n".join(lines),
        next_cursor=None,
        complete=matches == len(items),
        truncated=matches > len(items),
        scanned=scanned,
        omitted=matches - len(items),
        token_upper_bound=tokens,
        revision=scope.revision,
        config_generation=scope.branch.generation,
        unembedded=await count_unembedded(scope),
    )
    if passed > len(items):
        found.warnings.append(f"token_budget: is too small for {passed - len(items)} of the items, even alone")
    return found, passed


async def present(scope: Scope, hits: Sequence[Hit], request: Recall) -> list[Recalled]:
    memories = await describe(scope, [hit.state for hit in hits], request.valid_at, [hit.item for hit in hits])
    folded = await scope.items(item_id for hit in hits for item_id in hit.restatements[:MAX_LISTED])
    items = []
    for hit, memory in zip(hits, memories, strict=True):
        more = (citations(folded[item_id].grounds()[0]) for item_id in hit.restatements[:MAX_LISTED])
        cited = list({(one.id, one.span): one for one in chain(memory.assertion.evidence, *more)}.values())
        total = len(cited)
        if len(hit.restatements) > MAX_LISTED:
            ids = encode([hit.state.item_id, *hit.restatements]).decode().strip("[]")
            total = await scope.value("count_citations", ids=ids)
        state = hit.state
        over = state.valid_to <= max(scope.now, state.holds_from)
        items.append(
            Recalled(
                memory=memory,
                score=hit.score,
                historical=over or state.lifecycle == Lifecycle.RETRACTED,
                citations=cited[:MAX_LISTED],
                citations_total=total,
                likely_outdated_by=hit.outdated_by,
                shared_by=memory.owner if memory.owner != scope.caller.principal else None,
                debug=hit.signals if request.debug else None,
            )
        )
    return items


def fit(
    scope: Scope, candidates: Sequence[Recalled], budget: int, question: str | None = None
) -> tuple[list[Recalled], list[str], int, int]:
    """The items that fit, their lines, their tokens, and how many candidates the next page starts after.

    Given a `question`, even an empty one, an item that no page could hold is shown by an excerpt. If none fits either,
    it is passed over, so that it blocks nothing.
    """
    items, lines, spent = list[Recalled](), list[str](), 0
    for index, item in enumerate(candidates):
        priced = _priced(scope, item, budget)
        if not priced and question is not None:
            priced = _priced_in_part(scope, item, budget, question)
        if not priced:
            continue
        line, cost = priced
        if spent + cost > budget:
            return items, lines, spent, index
        items.append(item)
        lines.append(line)
        spent += cost
    return items, lines, spent, len(candidates)


def _priced(scope: Scope, item: Recalled, budget: int) -> tuple[str, int] | None:
    """Its line and the tokens of that, if they are within the budget."""
    line = context_line(item)
    if len(line) > budget * MOST_CHARACTERS_A_TOKEN:
        return None
    scope.weigh(len(line) * _PRICING_WEIGHT)
    cost = estimate_tokens(line)
    return (line, cost) if cost <= budget else None


def _priced_in_part(scope: Scope, item: Recalled, budget: int, question: str) -> tuple[str, int] | None:
    """Gives the item the longest excerpt that fits."""
    text = item.memory.assertion.statement
    item.excerpt = text[: _EXCERPT_SIZES[-1] // 3]
    if not _priced(scope, item, budget):  # spares a search of the whole text
        return None
    scope.weigh((len(text) + len(question)) * _PRICING_WEIGHT)
    for size in _EXCERPT_SIZES:
        if size < len(text):
            item.excerpt = text = best_part(text, question, scope.config.language, size)
            if priced := _priced(scope, item, budget):
                return priced
    return None
