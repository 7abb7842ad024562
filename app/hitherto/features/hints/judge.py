"""How likely it is that one claim outdates another: a logistic model over signs in their wording. It does no I/O."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from hitherto.features.hints.frames import frame_signs
from hitherto.features.hints.weights import BY_MEANING, BY_WORDS
from hitherto.features.hints.wording import Wording

LIKELY = 0.4  # for a hint
POSSIBLE = 0.003  # for `similar`, where a wrong guess costs only a line
# These signs decide, in this order, and the weights then only rank.
BOTH_TRUE = ("adds", "many", "repeats", "subject_swapped", "other_person")
OUTDATES = ("same_slot", "value_swapped")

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
        found = {"always": 1.0, **_names(old, new), **frame_signs(old, new)}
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
            "many": bool(old.many & new.many) and not new.changes and old.negated == new.negated,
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
