"""The words of a question as cues for a walk, and how a claim answers to them. It has no I/O."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from hitherto.features.recall.mentions import WORD
from hitherto.text.words import terms

_MOST_CUES = 32
_LEAST_ROOT, _LONGEST_ENDING, _LONG_ROOT = 3, 4, 5
_JOINS = re.compile(r"[\s,/-]*((of|or|and)\s+)?", re.IGNORECASE)
_ASKS_WHICH = re.compile(r"^\W*(\w+\s+)?(which|what)\s+$", re.IGNORECASE)
_QUALIFIED = re.compile(
    r",?\s+((in|to|from|of|for|with|at|on|by)\s+)?(who|whom|whose|that|which|where)\b", re.IGNORECASE
)
# Words that lead up to what is asked, and name no relation.
_LIGHT = frozenset(
    terms("name called known person individual one thing current serves holds held located first last tell", "english")
)


class Cue(NamedTuple):
    term: str
    start: int  # in its text
    end: int
    phrase: int = 0  # words that stand together share one
    is_step: bool = True  # its phrase asks for a step, rather than saying what sort of thing a step leads to


def read_cues(question: str, language: str) -> list[Cue]:
    words = (word for word in WORD.finditer(question) if word[0] != "whose")  # the stored stop words lack it
    return list(islice((Cue(term, *word.span()) for word in words for term in terms(word[0], language)), _MOST_CUES))


def place_of(name: str, text: str) -> range:
    """Where it first stands, if possible as whole words. Empty, at the end of the text, if it is not there."""
    text, name = text.lower(), name.lower()
    start = first = text.find(name)
    while start >= 0 and (text[start - 1 : start].isalnum() or text[start + len(name) :][:1].isalnum()):
        start = text.find(name, start + 1)
    start = max(start, first)
    return range(start, start + len(name)) if start >= 0 else range(len(text), len(text))


def in_phrases(question: str, cues: Sequence[Cue], name_start: int, name_end: int) -> dict[int, Cue]:
    """The cues outside a name, by their places among all, with their phrases.

    In "which city is the place of birth of the person who founded X", "place of birth" and "founded" ask for steps,
    while "city" and "person" do not. Stop words are known only in English; elsewhere each word is a phrase.
    """
    phrases: list[list[int]] = []
    stop_words = any(question[one.end : other.start].strip().isalpha() for one, other in pairwise(cues))
    for at, cue in enumerate(cues):
        if not name_start <= cue.start < name_end:
            follows = stop_words and phrases and phrases[-1][-1] == at - 1
            if not (follows and _JOINS.fullmatch(question[cues[at - 1].end : cue.start])):
                phrases.append([])
            phrases[-1].append(at)
    found: dict[int, Cue] = {}
    for number, members in enumerate(phrases):
        before, after = question[: cues[members[0]].start], question[cues[members[-1]].end :]
        is_sort = (len(members) == 1 or not number) and (_ASKS_WHICH.search(before) or _QUALIFIED.match(after))
        is_step = not is_sort and not all(cues[at].term in _LIGHT for at in members)
        found |= {at: cues[at]._replace(phrase=number, is_step=is_step) for at in members}
    return found


def are_akin(one: str, other: str) -> bool:
    """A stemmer leaves "owner" apart from "owns", and "citizenship" from "citizen"."""
    if one[:_LEAST_ROOT] != other[:_LEAST_ROOT] or one == other:
        return one == other
    lengths = sorted([len(one), len(other)])
    root = next((at for at in range(lengths[0]) if one[at] != other[at]), lengths[0])
    if root == lengths[0] and one[root - 1] == "i":  # the stem of "city" is no root of "citizen"
        return False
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
