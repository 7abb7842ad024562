"""Two sentences of one frame differ in their value if that is at the end, and else in what they are about."""

from difflib import SequenceMatcher

from hitherto.features.hints.wording import Wording

_PREPOSITIONS = frozenset(["in", "by", "at", "on", "for", "with", "to", "from", "of", "as", "about"])
_COPULAS = frozenset(["is", "are", "was", "were"])


def frame_signs(old: Wording, new: Wording) -> dict[str, float]:
    """It looks at the first place where they differ: `gone` and `come` are the words there."""
    before, after = old.sequence, new.sequence
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()[:-1]
    if not blocks or new.changes - old.changes or old.negated != new.negated:
        return {}
    opening = before[: blocks.pop(0).size] if blocks[0].a == blocks[0].b == 0 else []
    start = len(opening)
    end, new_end = blocks[0][:2] if blocks else (len(before), len(after))
    gone = {word for word in before[start:end] if word in old.content and word not in after}
    come = {word for word in after[start:new_end] if word in new.content and word not in before}
    later = [word for block in blocks for word in before[block.a : block.a + block.size]]
    said, kept = (sum(word in old.content for word in part) for part in (opening, later))
    if not (gone and come):
        return {}
    if kept and old.vague.intersection(opening[-1:]) and before[end:] == after[new_end:]:  # "uses X for auth"
        return {"value_swapped": True} if before[end] in _PREPOSITIONS else {}
    if _COPULAS.intersection(opening):
        is_early = False
    elif _COPULAS.intersection(before[start:]) and _COPULAS.intersection(after[start:]):
        is_early = True
    else:  # a number before its unit is a value, wherever it stands
        counted = start > 1 and all(word.isdigit() for word in gone | come)
        is_early = not counted and kept > 0 and len(later) >= start - 1 and not _PREPOSITIONS.intersection(opening[-1:])
    if is_early:
        framed = start + len(later) >= 0.4 * max(len(before), len(after)) and end - start <= 6
        return {"subject_swapped": framed and not (old.subject and old.subject == new.subject)}
    named = gone <= old.names and come <= new.names
    if said and named and opening[-1] in _COPULAS:
        return {"value_swapped": True}
    whole = opening[-1:] and (opening[-1] in _PREPOSITIONS or named)
    vague = bool(old.vague.intersection(opening[-3:])) and not all(word.isdigit() for word in gone | come)
    # "Is taught by" and "is taught in" give two properties.
    alike = old.kinds_of_value == new.kinds_of_value
    if said >= 2 and alike and not vague and not {before[start], after[start]} <= _PREPOSITIONS:
        return {"value_swapped": bool(whole) or (said >= 3 and not kept and _is_last(old, new, gone, come))}
    return {"same_opening": bool(said)}


def _is_last(old: Wording, new: Wording, gone: set[str], come: set[str]) -> bool:
    """Nothing that is said follows the words that differ, and they are few enough to be one value."""
    return old.content[-1] in gone and new.content[-1] in come and max(len(gone), len(come)) <= 3
