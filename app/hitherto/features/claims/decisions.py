"""A state stores a rule and row ids. This puts them into words."""

from hitherto.core.memory.model import Item, State
from hitherto.core.reconcile.rules import UNDATED
from hitherto.wire.claims import Memory
from hitherto.wire.times import format_time
from hitherto_sql.names import Rule


def put_into_words(state: State, memory: Memory, correction: Item | None) -> tuple[str, str]:
    """The name of the rule that weighs most, and a sentence for each that applies."""
    found = []
    if correction:
        reason = correction.body.get("reason") or "the reason has been erased"
        lifecycle = correction.body["lifecycle"]
        start = f" from {format_time(correction.body['starts_at'])}" if "starts_at" in correction.body else ""
        found.append(("correction", f"{correction.owner} corrected it to {lifecycle}{start}: {reason.rstrip('.')}."))
    if memory.conflicts_total:
        others = ", ".join(memory.conflicts_with[:3]) + (" and others" if memory.conflicts_total > 3 else "")
        why = f"different values hold at one time, and {_tie(state)}"
        found.append(("conflict", f"It is disputed with {others}: {why}."))
    if state.rule != Rule.NONE:
        found.append(_ending(state, memory))
    undated = memory.assertion.valid_from is None
    if undated and not state.competes and UNDATED < state.holds_from < state.valid_to:
        found.append(("replaces", f"It replaced another claim, and so holds from {format_time(state.holds_from)}."))
    if undated and state.competes and state.holds_from != UNDATED:
        rest = f"from {format_time(state.holds_from)}" if state.holds_from < state.valid_to else "at no time"
        found.append(("undated", f"It has no start, so it gives way to the dated history and holds {rest}."))
    found = found or [_standing(state, memory)]
    return found[0][0], " ".join(sentence for _, sentence in found)


def _tie(state: State) -> str:
    if state.valid_from == UNDATED:
        return "it has no start to order it by"
    return "none starts later with enough authority to replace the other"


def _ending(state: State, memory: Memory) -> tuple[str, str]:
    when = "" if memory.superseded_valid_at is None else format_time(memory.superseded_valid_at)
    hidden = ", or is private," * (state.rule == Rule.REPLACEMENT)
    if memory.superseded_by is None:
        return "end_mark", f"A claim that has been erased{hidden} replaced it{when and ' from ' + when}."
    if state.rule == Rule.REPLACEMENT:
        said = f": {memory.reason.rstrip('.')}" if memory.reason and memory.explicit_disposition else ""
        return "replaced", f"{memory.superseded_by} replaced it from {when}{said}."
    if state.rule == Rule.SUPERSEDES:
        effect = f"so it ends at {when}" if when else "and has no start, so this holds at no time"
        return "supersedes", f"{memory.superseded_by} says that it supersedes this claim, {effect}."
    why = f"{memory.assertion.predicate} has one at a time"
    return "later_value", f"{memory.superseded_by} gives another value from {when}, and {why}."


def _standing(state: State, memory: Memory) -> tuple[str, str]:
    claim = memory.assertion
    if state.competes:
        return "uncontested", f"No other value of {claim.predicate} replaces or overlaps it."
    traits = [claim.modality != "actual" and claim.modality, state.provisional and "provisional"]
    if trait := next(filter(None, [*traits, claim.role == "hypothesized" and claim.role]), None):
        return "not_competing", f"It is {trait}, so it replaces nothing and no later value ends it."
    return "many_values", f"{claim.predicate} may have many values, so it stands beside any others."
