"""A cautious count of the tokens in a text, with no tokenizer."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

MOST_CHARACTERS_A_TOKEN = 10  # the cheapest text is words of eleven letters and a space, at 1.2 each
_LONGEST_CACHED = 32
_PIECES = re.compile(
    r"""(?P<word>[A-Za-z]++(?![0-9])) | (?P<date>\d{4}-\d\d-\d\d) | (?P<number>[0-9]++(?![A-Za-z]))
      | (?P<hex>[0-9a-f]{8,}+(?![A-Za-z])) | [A-Za-z0-9]+ | [^ ]""",
    re.VERBOSE | re.ASCII,
)
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNSAYABLE = re.compile(r"[^aeiouy]{4}|[aeiou]{3}|[qzj](?![aeiou])|^[^aeiouy]{2,3}$")
_ENGLISH_ENDING = re.compile(
    r"([ts]ion|ment|ing|ed|ly|[ae]nce|it(y|ie)|ure|ive|[ai]ble|[cnrt]al|ous|ful|ness|ght|ter|ate)s?$"
)


class _Price(NamedTuple):
    tokens: float
    margin: float = 0  # how many more it may take


def estimate_tokens(text: str) -> int:
    """Meant never to fall short of a subword tokenizer's count; docs/recall.md says what was measured.

    What reads like a word is priced by its length. Anything else is priced by the byte, which is the worst that a
    byte-level tokenizer can do. Names and ids vary most, but hardly all for the worse at once: so their margins add up
    as errors do, by their squares.
    """
    prices = [(_price_short if len(run) <= _LONGEST_CACHED else _price_run)(run) for run in text.split(" ")]
    return int(sum(_together(prices))) + 2  # one for rounding, and one for the end of the line


def _together(prices: list[_Price]) -> _Price:
    tokens, margins = zip(*prices, strict=True)
    return _Price(sum(tokens), math.hypot(*margins))


def _price_run(run: str) -> _Price:
    """Of what stands between two spaces. A space is free before anything but another space."""
    prices: list[_Price] = []
    for piece in _PIECES.finditer(run):
        kind, length = piece.lastgroup, len(piece[0])
        if kind == "word":
            prices += map(_price_word, _PARTS.findall(piece[0]))
        elif kind == "hex":
            prices.append(_Price(length * 0.75, length**0.5))
        elif kind == "date":
            prices.append(_Price(7))
        elif kind == "number":
            prices.append(_Price(length * 0.6 + 0.6))
        else:
            prices.append(_Price(len(piece[0].encode())))
    return _together(prices or [_Price(1)])


_price_short = lru_cache(maxsize=2**15)(_price_run)


def _price_word(word: str) -> _Price:
    if word.isupper():
        return _Price(0.6 + len(word) * 0.55)
    if len(word) > 4 and _ENGLISH_ENDING.search(word):
        return _Price(1.2 + 0.5 * word[0].isupper() + 0.3 * max(len(word) - 11, 0))
    if _UNSAYABLE.search(word.lower()):
        return _Price(0.5 + len(word) * 0.55)
    if word[0].isupper():
        return _Price(max(1.1, len(word) * 0.3), len(word) * 0.16)
    return _Price(max(1.2, 1.2 + (len(word) - 6) * 0.25))
