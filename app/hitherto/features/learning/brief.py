"""The brief: what an agent should know before it has asked anything."""

from typing import get_args

from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.postings import OUTCOME, Indexer
from hitherto.core.memory.scope import Scope
from hitherto.features.recall.outdated import Outdated
from hitherto.features.recall.page import Hit, fit, present, token_budget
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.utility import usages
from hitherto.wire.base import Json
from hitherto.wire.claims import ClaimKind
from hitherto.wire.learning import AskBrief, Brief, BriefItem, SubjectCount
from hitherto.wire.recall import Recall
from hitherto_sql.names import Lifecycle

_DEFAULT_BUDGET = 1024
_SUBJECTS = 16
_NEWEST = 128
_FILTERS = ("subject", "kind", "where", "scope", "task", "environment")
_GUIDANCE = "These hold now. Recall by subject or question for more, and record an outcome for those that you use."


async def _with_newer(selection: Selection, hits: list[Hit], *, doubtful: bool) -> list[Hit]:
    """Each claim that likely outdates one of the hits comes just before it."""
    outdated = await Outdated.among(selection, [hit.state.item_id for hit in hits], whole=True)
    scores = outdated.lifted({hit.state.item_id: hit.score for hit in hits})
    facts = {hit.state.fact_key: hit for hit in hits}
    for state, item in map(state_and_item, outdated.newer()):
        if state.fact_key in facts or doubtful or not (state.provisional or state.lifecycle == Lifecycle.DISPUTED):
            hit = facts.setdefault(state.fact_key, Hit(state, item, [], 0, 0))
            hit.score = max(hit.score, scores[state.item_id])
    for hit in facts.values():
        hit.outdated_by = outdated.by(hit.state.item_id)
    return sorted(facts.values(), key=lambda hit: -hit.score)


def _candidates(selection: Selection, request: AskBrief) -> Json:
    """In a large space: the pinned claims, those that the latest outcomes used, and the newest of each kind."""
    scope = selection.scope
    if not selection.is_too_large_to_read or scope.space.usage.old_languages:  # then some lack the terms of their kinds
        return {"kind_terms": None}
    key = Indexer(scope).kind_key
    kinds = [request.kind] if request.kind else get_args(ClaimKind)
    return {"kind_terms": [*map(key, kinds)], "outcome_term": key(OUTCOME), "newest": max(_NEWEST, 2 * request.limit)}


async def brief(scope: Scope, request: AskBrief) -> Brief:
    budget = token_budget(scope, request.token_budget, _DEFAULT_BUDGET)
    filters = Recall(**{name: getattr(request, name) for name in _FILTERS})
    filters.check()
    selection = Selection(scope, filters)
    values = {"doubtful": request.include_provisional, "limit": request.limit, "subjects": _SUBJECTS}
    rows = await selection.fetch("brief", **values, **_candidates(selection, request))
    hits = [Hit(*state_and_item(row), [], 0, row["score"]) for row in rows]
    hits = (await _with_newer(selection, hits, doubtful=request.include_provisional))[: request.limit]
    recalled, lines, tokens, _ = fit(scope, await present(scope, hits, filters), budget)
    used = await usages(scope, (hit.state.item_id for hit in hits))
    usage_by_name = {hit.state.name: used[hit.state.item_id] for hit in hits}
    items = []
    for item in recalled:
        claim = item.memory.assertion
        fields = {name: getattr(claim, name) for name in BriefItem.__struct_fields__ if hasattr(claim, name)}
        usage = usage_by_name[claim.id]
        fields["likely_outdated_by"] = item.likely_outdated_by
        items.append(BriefItem(**fields, pinned=usage.pinned, score=item.score, utility=usage.utility))
    omitted = rows[0]["facts"] - len(items) if rows else 0
    return Brief(
        items=items,
        context="\n".join(lines),
        subjects=[SubjectCount(*pair) for pair in rows[0]["subjects"]] if rows else [],
        guidance=_GUIDANCE,
        scanned=rows[0]["scanned"] if rows else 0,
        omitted=omitted,
        complete=not omitted,
        token_upper_bound=tokens,
        revision=scope.revision,
        config_generation=scope.branch.generation,
    )
