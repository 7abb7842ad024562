"""The brief: what an agent should know before it has asked anything."""

from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.recall.page import Hit, fit, present, token_budget
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.utility import usages
from hitherto.wire.learning import AskBrief, Brief, BriefItem, SubjectCount
from hitherto.wire.recall import Recall

_DEFAULT_BUDGET = 1024
_SUBJECTS = 16
_GUIDANCE = "These hold now. Recall by subject or question for more, and record an outcome for those that you use."


async def brief(scope: Scope, request: AskBrief) -> Brief:
    budget = token_budget(scope, request.token_budget, _DEFAULT_BUDGET)
    filters = Recall(scope=request.scope, task=request.task, environment=request.environment)
    filters.check()
    rows = await Selection(scope, filters).fetch(
        "brief", doubtful=request.include_provisional, limit=request.limit, subjects=_SUBJECTS
    )
    hits = [Hit(*state_and_item(row), [], 0, row["score"]) for row in rows]
    recalled, lines, tokens, _ = fit(scope, await present(scope, hits, filters), budget)
    used = await usages(scope, (hit.state.item_id for hit in hits))
    usage_by_name = {hit.state.name: used[hit.state.item_id] for hit in hits}
    items = []
    for item in recalled:
        claim = item.memory.assertion
        fields = {name: getattr(claim, name) for name in BriefItem.__struct_fields__ if hasattr(claim, name)}
        usage = usage_by_name[claim.id]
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
