"""The words of a question as cues for a walk, and how a claim answers to them. It has no I/O."""

from typing import NamedTuple

from hitherto.features.recall.mentions import WORD
from hitherto.text.words import terms

_MOST_CUES = 32
_LEAST_ROOT, _LONGEST_ENDING, _LONG_ROOT = 3, 4, 5


class Cue(NamedTuple):
    term: str
    start: int  # in its text
    end: int
    phrase: int  # words with no stop word between them share one, and mostly ask for one step


def read_cues(text: str, language: str) -> list[Cue]:
    cues, phrase = list[Cue](), 0
    for word in WORD.finditer(text):
        found = terms(word[0], language)
        phrase += not found
        cues += [Cue(term, word.start(), word.end(), phrase) for term in found]
        if len(cues) >= _MOST_CUES:
            break
    return cues


def are_akin(one: str, other: str) -> bool:
    """A stemmer leaves "owner" apart from "owns", and "citizenship" from "citizen"."""
    if one[:_LEAST_ROOT] != other[:_LEAST_ROOT] or one == other:
        return one == other
    lengths = sorted([len(one), len(other)])
    root = next((at for at in range(lengths[0]) if one[at] != other[at]), lengths[0])
    ending = _LONGEST_ENDING if root > _LEAST_ROOT else 2
    return (one + other).isalpha() and root >= min(lengths[0], _LONG_ROOT) and lengths[1] - root <= ending


def likely_forms(term: str) -> list[str]:
    """Some of the terms that are akin to it, for where they have to be looked up."""
    roots = [term[:-cut] for cut in range(1, _LONGEST_ENDING + 1)]
    return [form for form in (term, *roots, f"{term}er", f"{term}or") if are_akin(term, form)]


def acts(text: str, name_start: int, name_end: int, cue: Cue) -> bool:
    """Whether the name is the one that does what the word says, going by their order.

    It is in "Ann manages", "Ann is the manager" and "managed by Ann". It is not in "manages Ann", "the manager of
    Ann", "Ann's manager" and "Ann is managed by".
    """
    first = name_start < cue.start
    passive = text[cue.end : cue.end + 4].lower().rstrip(" ?.") == " by"
    owns = first and text[name_end : name_end + 1] in ("'", "’")
    return first != (passive or owns)
