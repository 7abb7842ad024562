"""How likely it is that one claim outdates another: a logistic model over signs in their wording. It does no I/O."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from hitherto.features.hints.weights import BY_MEANING, BY_WORDS
from hitherto.features.hints.wording import Wording

LIKELY = 0.4  # for a hint
POSSIBLE = 0.003  # for `similar`, where a wrong guess costs only a line
# These signs decide, in this order, and the weights then only rank.
BOTH_TRUE = ("adds", "many", "repeats", "subject_swapped", "other_person")
OUTDATES = ("same_slot", "value_swapped")
_PREPOSITIONS = frozenset(["in", "by", "at", "on", "for", "with", "to", "from", "of", "as", "about"])
_COPULAS = frozenset(["is", "are", "was", "were"])

Signs = dict[str, float]


class Rival(NamedTuple):
    wording: Wording
    cosine: float | None = None  # on the scale of the built-in model
    is_newer: bool = False  # than the claim that is judged


def judge(claim: Wording, rivals: Sequence[Rival]) -> list[float]:
    """For each rival, the chance that the newer of it and the claim outdates the older."""
    return [chance(found, BY_MEANING if "cosine" in found else BY_WORDS) for found in signs(claim, rivals)]


def chance(found: Signs, weights: Signs) -> float:
    odds = math.exp(sum(weights.get(name, 0) * strength for name, strength in found.items()))
    fitted = odds / (1 + odds)
    if any(found.get(name) for name in BOTH_TRUE):
        return fitted * LIKELY / 2
    return (1 + fitted) / 2 if any(found.get(name) for name in OUTDATES) else fitted


def signs(claim: Wording, rivals: Sequence[Rival]) -> list[Signs]:
    """The rivals are each other's background: a word that many have says little, and so does a close second."""
    counts = Counter(term for rival in rivals for term in rival.wording.terms)

    def weight(terms: Iterable[str]) -> float:
        return sum(1 / math.sqrt(max(counts[term], 1)) for term in terms)

    overlaps = [
        weight(claim.terms & other.terms) / (math.sqrt(weight(claim.terms) * weight(other.terms)) or 1)
        for other, _, _ in rivals
    ]
    cosines = [rival.cosine or 0 for rival in rivals]
    all_found = []
    for index, (other, cosine, is_newer) in enumerate(rivals):
        old, new = (claim, other) if is_newer else (other, claim)
        found = {"always": 1.0, **_names(old, new), **_frame(old, new)}
        overlap = math.sqrt(overlaps[index])
        cue = 0 if new.adds else 1 if new.changes else 0.5 * new.begins
        found |= {
            "overlap": overlap,
            "overlap_behind": max(overlaps) - overlaps[index],
            "overlap_ahead": _lead(overlaps, index),
            "cue": cue,
            "cue_and_overlap": cue * overlap,
            "cue_and_rare_name": cue * min(weight(old.names & new.terms | new.names & old.terms), 1),
            "adds": new.adds,
            "many": bool(old.many & new.many) and not cue and old.negated == new.negated,
            "denies": (old.negated != new.negated) * overlap,
            "same_kind_of_value": bool(old.kinds_of_value & new.kinds_of_value) * overlap,
            "other_kind_of_value": bool(old.kinds_of_value ^ new.kinds_of_value) * (1 - cue),
            "repeats": _repeats(old, new),
            "topic_known": min(weight(old.terms.intersection(new.content[:2])), 1.5),
            "other_person": old.relative != new.relative and not found["same_slot"],
            "same_topic": bool(old.topics & new.topics),
            "same_topic_and_cue": bool(old.topics & new.topics) * cue,
            "topics_differ": bool(old.topics and new.topics and not old.topics & new.topics),
            "only_a_common_word": all(counts[term] > 2 for term in old.terms & new.terms - new.topics),
            "only_who_is_shared": _only_who_is_shared(old, new) and not found.get("value_swapped"),
            "lone_rival": len(rivals) == 1 and not cue,  # which leads by default
            "other_number_in_name": _other_number_in_name(old, new),
            "topics_apart": bool(old.content and new.content) and _apart(old, new) * (1 + (counts[new.content[0]] > 0)),
            "other_topic": not cue and bool(new.content) and new.content[0] not in old.terms,
        }
        if cosine is not None:
            found |= {
                "cosine": min(cosine, 0.75),  # above that it is the frame that is alike, whatever is said in it
                "cosine_behind": max(cosines) - cosine,
                "cosine_ahead": _lead(cosines, index),
                "cue_and_cosine": cue * cosine,
            }
        all_found.append(found)
    return all_found


def _lead(scores: Sequence[float], index: int) -> float:
    runner_up = max([0.2, *scores[:index], *scores[index + 1 :]])
    return min(max(scores[index] - runner_up, 0), 0.3)


def _apart(old: Wording, new: Wording) -> bool:
    """Neither has the word that the other begins with."""
    return old.content[0] not in new.terms and new.content[0] not in old.terms


def _only_who_is_shared(old: Wording, new: Wording) -> bool:
    """They begin with one name, and have nothing in common after it."""
    opening = {
        word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old.content, new.content, strict=False))
    }
    return 0 < len(opening) <= 2 and old.terms & new.terms <= opening | (old.subject & new.subject)


def _other_number_in_name(old: Wording, new: Wording) -> bool:
    """Ticket 12 and ticket 13."""
    if min(len(old.content), len(new.content)) < 3 or old.content[0] != new.content[0]:
        return False
    return old.content[1].isdigit() and new.content[1].isdigit() and old.content[1] not in new.terms


def _repeats(old: Wording, new: Wording) -> bool:
    """The newer says nothing that the older does not."""
    before, after = set(old.content), set(new.content)
    same = after <= before or bool(old.value and old.value == new.value and old.subject == new.subject)
    differ = old.negated != new.negated or bool(new.changes) or bool(old.value and new.value and old.value != new.value)
    return same and not differ


def _names(old: Wording, new: Wording) -> Signs:
    """What the subjects, predicates and values that the caller gave say."""
    subjects, predicates = bool(old.subject and new.subject), bool(old.predicate and new.predicate)
    same_subject = subjects and (old.subject <= new.subject or new.subject <= old.subject)
    same_slot = subjects and predicates and (old.subject, old.predicate) == (new.subject, new.predicate)
    single = not (old.many & new.many or new.adds or (new.predicate and new.predicate <= new.vague))
    return {
        "same_slot": same_slot and single,
        "same_predicate_of_another": subjects and predicates and old.predicate == new.predicate and not same_subject,
        "other_predicate": same_subject and predicates and not old.predicate & new.predicate and not new.changes,
    }


def _frame(old: Wording, new: Wording) -> Signs:
    """Two sentences of one frame differ in their value if that is at the end, and else in what they are about."""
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
    # "Is taught by" and "is taught in" give two properties, and so may "is sold" and "is made".
    whole = opening[-1:] and (opening[-1] in _PREPOSITIONS or (gone <= old.names and come <= new.names))
    vague = bool(old.vague.intersection(opening[-3:])) and not all(word.isdigit() for word in gone | come)
    alike = old.kinds_of_value == new.kinds_of_value
    if said >= 2 and alike and not vague and not {before[start], after[start]} <= _PREPOSITIONS:
        return {"value_swapped": bool(whole) or (said >= 3 and not kept and _is_last(old, new, gone, come))}
    return {"same_opening": bool(said)}


def _is_last(old: Wording, new: Wording, gone: set[str], come: set[str]) -> bool:
    """Nothing that is said follows the words that differ, and they are few enough to be one value."""
    return old.content[-1] in gone and new.content[-1] in come and max(len(gone), len(come)) <= 3
