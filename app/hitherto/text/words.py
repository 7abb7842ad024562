"""From text to the terms that are indexed and searched.

What this returns is stored, as hashes. A change to it therefore needs every space indexed again.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache

import Stemmer

NO_LANGUAGE = "none"
LANGUAGES = sorted({*Stemmer.algorithms(), NO_LANGUAGE})

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, and Korean joins its particles to the word.
UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af{_HAN}"
INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not letters to `re`
_RUNS = re.compile(f"([{UNSPACED}]+)|((?:[^\\W_{UNSPACED}]|[{INDIC}])+)")
_ASCII_WORDS = re.compile("[a-z0-9]+")
_IS_HAN = re.compile(f"[{_HAN}]")
_ACCENTS = re.compile("(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})

_ENGLISH_STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can could d did
    do does doing don during each for from had has have having he her here hers herself him himself his how i
    if in into is it its itself just ll m me more most my myself no nor not of on or other our ours re s she
    should so some such t than that the their theirs them themselves then there these they this those through
    to too ve very was we were what when where which while who whom why will with would you your yours""".split()
)


def fold(text: str) -> str:
    """Without case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold()))
    return unicodedata.normalize("NFC", bare).translate(_LETTERS)


def words(text: str) -> list[str]:
    """Folded words. A script without spaces gives its pairs of characters, and each Han character too."""
    text = fold(text)
    return _ASCII_WORDS.findall(text) if text.isascii() else list(_mixed_words(text))


def _mixed_words(text: str) -> Iterator[str]:
    for unspaced, word in _RUNS.findall(text):
        if word or len(unspaced) == 1:
            yield word or unspaced
        else:
            yield from (unspaced[index : index + 2] for index in range(len(unspaced) - 1))
            yield from _IS_HAN.findall(unspaced)


def phrase(text: str) -> str:
    """A form in which a name is found inside a longer text by `in`, as whole words where there are spaces."""
    text = fold(text)
    runs = _ASCII_WORDS.findall(text) if text.isascii() else [" ".join(run) or w for run, w in _RUNS.findall(text)]
    return f" {' '.join(runs)} "


@cache
def _stemmer(language: str, _thread: int) -> Stemmer.Stemmer:
    """One for each thread, as a stemmer has state. Its own cache of words costs more than it saves."""
    return Stemmer.Stemmer(language, 0)


def is_stop_word(word: str, language: str) -> bool:
    return language == "english" and word in _ENGLISH_STOP_WORDS


def stems(folded: list[str], language: str) -> list[str]:
    return folded if language == NO_LANGUAGE else list(_stemmer(language, threading.get_ident()).stemWords(folded))


def terms(text: str, language: str, *, keep_stop_words: bool = False) -> list[str]:
    found = words(text)
    if language == "english" and not keep_stop_words:
        found = [word for word in found if word not in _ENGLISH_STOP_WORDS]
    return stems(found, language)
