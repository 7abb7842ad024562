"""How likely two names are to be those of one thing, from their spelling alone."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple
from unicodedata import combining, normalize

from hitherto.text.words import UNSPACED

_ADDRESS = re.compile(r"([^@\s+]+)(?:\+[^@\s]*)?@[^@\s]+\.[^@\s]+")
_WORD = re.compile(r"\d+|[^\W\d_]+[+#]*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TITLES = frozenset("the of and mr mrs ms dr prof inc ltd llc gmbh corp co".split())
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LONGEST_COMPARED = 64
_LEAST_MISSPELT = 4  # letters; a shorter word is one slip away from too many others


class Likeness(NamedTuple):
    score: float  # from 0 to 1
    reason: str


UNLIKE = Likeness(0, "")


@lru_cache(maxsize=32_768)
def name_words(name: str) -> tuple[str, ...]:
    """Without accents, case and titles. Of an e-mail address, those before the `@`."""
    text = found[1] if (found := _ADDRESS.fullmatch(name)) else name
    plain = "".join(letter for letter in normalize("NFKD", _HUMP.sub(" ", text)) if not combining(letter))
    words = _WORD.findall(plain.casefold())
    return tuple([word for word in words if word not in _TITLES] or words)


def likeness(one: str, other: str) -> Likeness:
    short, long = sorted((name_words(one), name_words(other)), key=lambda words: (len("".join(words)), words))
    joined, whole = "".join(short), "".join(long)
    numbers = [[word for word in words if word.isdecimal()] for words in (short, long)]
    if not joined or (all(numbers) and numbers[0] != numbers[1]):  # "server 1" is not "server 2"
        return UNLIKE
    is_address = bool(_ADDRESS.fullmatch(one) or _ADDRESS.fullmatch(other))
    if joined == whole or sorted(short) == sorted(long):
        return Likeness(0.95, "address") if is_address else Likeness(1, "name")
    if len(long) > 1 and (joined in (long[0][0] + long[-1], long[0] + long[-1][0]) or _abbreviates(short, long)):
        return Likeness(0.9, "address" if is_address else "initials")
    if len(long) > 1 and joined == "".join(word[0] for word in long):
        return Likeness(0.85, "initials")
    if set(short) < set(long) and len(long) <= len(short) + 2 and len(joined) > 2 and not joined.isdecimal():
        return Likeness(0.8 + 0.1 * len(short) / len(long), "part of the name")
    matcher = SequenceMatcher(None, joined[:_LONGEST_COMPARED], whole[:_LONGEST_COMPARED])
    return Likeness(0.95 * matcher.ratio(), "spelling") if matcher.quick_ratio() > 0.5 else UNLIKE


def _abbreviates(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    """As "A. Lee" does "Ann Marie Lee": one end is whole, and the other begins alike."""
    ends = ((short[0], long[0]), (short[-1], long[-1]))
    fits = all(word.startswith(cut) for cut, word in ends) and any(cut == word for cut, word in ends)
    return fits and (len(short) == 2 or (len(short) == len(long) and all(map(str.startswith, long, short))))


def completion(typed: str, name: str) -> float:
    """From 0 to 1, how likely someone who has typed this much means the name. Each typed word must fit one of its."""
    wanted, words = name_words(typed), name_words(name)
    if not wanted or not words:
        return float(typed.casefold() in name.casefold())
    joined, whole = "".join(wanted), "".join(words)
    if joined == whole:
        return 1
    fit = 0.9 if whole.startswith(joined) or (joined in whole and _UNSPACED.search(joined)) else 0
    return max(fit, min(max(_word_fit(part, word) for word in words) for part in wanted))


@lru_cache(maxsize=65_536)
def _word_fit(typed: str, word: str) -> float:
    if word.startswith(typed):
        return 0.95 if word == typed else 0.9
    if len(typed) < _LEAST_MISSPELT or typed.isdecimal() or not set(typed[:2]) & set(word[:2]):
        return 0
    if sum(letter in word for letter in typed) < 0.6 * len(typed):  # most words end here, which is much quicker
        return 0
    ratio = max(SequenceMatcher(None, typed, part).ratio() for part in {word[:_LONGEST_COMPARED], word[: len(typed)]})
    return 0.85 * ratio if ratio >= 0.75 else 0


def without_a_slip(word: str) -> list[str]:
    """What it would be if one letter were not too many, or two were not swapped."""
    places = range(len(word)) if _LEAST_MISSPELT <= len(word) <= _LONGEST_COMPARED else range(0)
    swapped = [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in places[:-1]]
    return [*swapped, *(word[:at] + word[at + 1 :] for at in places)]
