"""Why two claims that name things differently are in one slot."""

from itertools import pairwise

from hitherto.core.memory.identity import Names, edge_of, load_names
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.wire.claims import Memory
from hitherto.wire.times import format_time
from hitherto_sql.names import Kind, Rule

_RIVALS = 3  # as many as a decision names


async def why_in_one_slot(scope: Scope, state: State, memory: Memory) -> list[str]:
    """A sentence for each claim that ended or disputes this state, and has another subject or predicate."""
    rivals = memory.conflicts_with[:_RIVALS]
    rivals += [memory.superseded_by] if memory.superseded_by and state.rule == Rule.LATER_VALUE else []
    if not rivals or not (scope.space.usage.regroups or scope.branch.rules.folds):
        return []
    then, claim = scope.at(max(state.known_from, scope.space.purged_revision)), memory.assertion
    states = await then.states_named((Kind.CLAIM, name) for name in rivals)
    sentences = []
    for other in (await then.items(rival.item_id for rival in states.values())).values():
        causes = []
        if (subject := other.body["subject"]) != claim.subject:
            causes += _joins(await load_names(then, [subject, claim.subject]), state, claim.subject, subject)
        if (predicate := other.body["predicate"]) != claim.predicate:
            causes.append(_folding(claim.predicate, predicate))
        sentences += [f"It shares a slot with {other.name}, as {' and '.join(causes)}."] if causes else []
    return sentences


def _folding(one: str, other: str) -> str:
    return f'"{one}" and "{other}" are one name once folded'


def _joins(names: Names, state: State, one: str, other: str) -> list[str]:
    if names.spelt(one) == names.spelt(other):
        return [_folding(one, other)]
    grouping = names.grouping(state.audience)
    first, second = ({*pairwise(grouping.path(names.spelt(name)))} for name in (one, other))
    seen = (item for item in names.items.values() if item.audience.reader in (None, state.reader))
    steps = {
        tuple(map(names.spelt, edge_of(item)[1:])): item
        for item in seen
        if item.user_key in (0, state.user_key) and edge_of(item).how in ("alias", "merge")
    }
    return [_said(steps[step]) for step in sorted(first ^ second) if step in steps]


def _said(item: Item) -> str:
    how, name, entity = edge_of(item)
    did = f'merged "{name}" into "{entity}"' if how == "merge" else f'made "{name}" an alias of "{entity}"'
    reason = f" ({item.body['reason'].rstrip('.')})" if "reason" in item.body else ""
    return f"{item.owner} {did} at {format_time(item.created_at)}{reason}"
