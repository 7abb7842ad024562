"""The terms that cutting a text into words loses: "C#", "3.2.1", the parts of "fetchTotal", "Will", "차" of "차는".

They only add to those of `words.terms`, so an item that was posted without them is still found by its words. What this
returns is stored, as hashes. A change to it needs a migration, as at the end of 0010_recall.sql.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from unicodedata import normalize

from hitherto.text.words import UNSPACED, fold, is_stop_word, stems

_LONGEST_COMPOUND = 200  # a longer one is data, and no name
_LETTER, _JOINER = rf"[^\W_{UNSPACED}]", r"[-‐._/\\:@]"
_COMPOUND = re.compile(
    rf"(?<!{_LETTER})(?={_LETTER}++{_JOINER}++{_LETTER}|[A-Za-z][a-z0-9]*+[A-Z]){_LETTER}++(?:{_JOINER}++{_LETTER}++)*+"
)
_HYPHENATED = re.compile(r"[A-Za-z][a-z]*(?:[-‐/][A-Za-z][a-z]*)+")
_JOINERS = re.compile(f"{_JOINER}+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_VERSION_MARK = re.compile(r"(?<![A-Za-z0-9])[vV](?=\d+\.\d)")
_BRAND = re.compile(r"[a-z][A-Z][a-z]+|[A-Z][a-z]+[A-Z](?:[a-z]+|[A-Z]+)")  # iPhone, GitHub, MySQL
_WITH_SIGN = re.compile(rf"(?<!{_LETTER})[A-Za-z]++(?:\+\+(?![A-Za-z])|[+#](?!{_LETTER}))|(?<![\w.)\]])\.[A-Za-z]++")

_CAPITALISED = re.compile(rf"[A-Z](?<!{_LETTER}.)(?<!\w['’].)[A-Za-z]*+(?!{_LETTER}|[+#]|['’]t\b)")
_WITHIN_A_SENTENCE = re.compile(r"(?<=[\w,] )|(?<=\w [\"“'‘(])")
_INITIAL = re.compile(r"[A-Z]\. ?[A-Z]")
_GIVEN_NAMES = ("Will", "Don", "Can")
_SUBJECT_FOLLOWS = re.compile(r" (?:I|you|he|she|it|we|they|the|an?|this|that|there|my|our|your|be|do)\b")

_PARTICLES = """은 는 이 가 을 를 의 에 도 만 와 과 로 랑 나 들 께 서 에게 한테 으로 까지 부터 처럼 보다
    하고 마다 밖에 조차 마저 라도 라고 라는 이다 입니다 예요 이에요 이야 였다 이었다""".split()
_KOREAN_SYLLABLE = re.compile(f"(?<![가-힣])([가-힣])(?:{'|'.join(_PARTICLES)}){{1,3}}(?![가-힣])")
_ARABIC_WORD, _HEBREW_WORD = re.compile("[ء-ي]{3,}"), re.compile("[א-ת]{4,}")
# "And", a preposition and the article are written as part of the next word.
_ARABIC_CLITICS = re.compile("[وف]?(?:[بك]?ال|لل|[بلك])?")
_HEBREW_CLITICS = re.compile("ו?ש?[בכלמ]?ה?")
_LEAST_STEM = 3


def finer_terms(text: str, language: str, *, asked: bool = False) -> set[str]:
    """If the text is `asked`, a name such as "MySQL" stays whole, as it does not ask for "PostgreSQL"."""
    found: set[str] = set()
    if not text.isascii():
        text = normalize("NFKC", text)
        found.update(_KOREAN_SYLLABLE.findall(text), _without_clitics(fold(text)))
    marked = " ".join([run for run in text.split() if not (run.isalnum() and run.islower())])  # most words are plain
    pieces = [
        piece
        for compound in _COMPOUND.findall(marked)
        if len(compound) <= _LONGEST_COMPOUND and not (asked and _BRAND.fullmatch(compound))
        for piece in _pieces(compound)
        if not is_stop_word(piece, language)
    ]
    names = [] if asked and text.isupper() and len(text.split()) > 3 else list(_names(text, language, asked))
    found.update(stems([*pieces, *(name.lower() for name in names)], language))
    found.update(name for name in names if len(name) == 1)  # in upper case, which tells "C" from "C++"
    return found | {word.lower() for word in _WITH_SIGN.findall(marked)}


def hyphenated(text: str) -> str:
    """Its ordinary words such as "dairy-free", which mean little more than their parts do."""
    return " ".join(compound for compound in _COMPOUND.findall(text) if _HYPHENATED.fullmatch(compound))


def _pieces(compound: str) -> list[str]:
    """Its parts, each two that are neighbours, and the whole. The pairs find a file's name within a path."""
    joined = _JOINERS.split(_VERSION_MARK.sub("", compound))
    parts = [fold(part) for word in joined for part in _HUMP.split(word)]
    if len(parts) == 1:
        return []
    return [*parts, *(_joined(*pair) for pair in pairwise(parts)), _joined(*parts)]


def _joined(*parts: str) -> str:
    """So that `max_size` is `maxSize`, while 1.2 is not 12."""
    gaps = ("." if one[-1:].isdigit() and other[:1].isdigit() else "" for one, other in pairwise(parts))
    return parts[0] + "".join(gap + part for gap, part in zip(gaps, parts[1:], strict=True))


def _names(text: str, language: str, asked: bool) -> Iterator[str]:
    """The stop words and single letters that their capitals show to be names."""
    for found in _CAPITALISED.finditer(text):
        word = found[0]
        if word in ("I", "The") or not (len(word) == 1 or is_stop_word(word.lower(), language)):
            continue
        if asked and _INITIAL.match(text, found.start()):  # it is a word already, and tells too little to count twice
            continue
        given_name = word in _GIVEN_NAMES and not _SUBJECT_FOLLOWS.match(text, found.end())
        if given_name or (word.isupper() and word != "A") or _WITHIN_A_SENTENCE.match(text, found.start()):
            yield word


def _without_clitics(text: str) -> Iterator[str]:
    """A first letter may or may not be one, so each reading is given. These scripts show their own language."""
    for word in _ARABIC_WORD.findall(text):
        readings = _readings(word, _ARABIC_CLITICS)
        yield from (*readings, *stems(readings, "arabic"))
    for word in _HEBREW_WORD.findall(text):
        yield from _readings(word, _HEBREW_CLITICS)


def _readings(word: str, clitics: re.Pattern[str]) -> list[str]:
    return [word[cut:] for cut in range(min(len(word) - _LEAST_STEM, 4) + 1) if clitics.fullmatch(word, 0, cut)]
