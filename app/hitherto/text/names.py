"""When two spellings are one name. Stored keys are made from these, so a change needs them made again."""

import re
from functools import lru_cache
from unicodedata import normalize

_SEPARATORS = r"\s_\-‐‑"
# Between digits a separator stays, as "room 1-2" is not "room 12".
_PARTING = re.compile(rf"(?<=\d)([{_SEPARATORS}]+)(?=\d)|[{_SEPARATORS}]+")
_DIGIT, _SPACE = re.compile(r"\d"), re.compile(r"\s")


def composed(text: str) -> str:
    return text if text.isascii() else normalize("NFC", text)


def _may_be_opaque(name: str) -> bool:
    return bool(_DIGIT.search(name)) and not _SPACE.search(name)


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """Without its Unicode form, letter case, spaces, `_` and `-`. What may be an id loses only its Unicode form."""
    if _may_be_opaque(name):
        return composed(name)
    lower = name.lower() if name.isascii() else normalize("NFKC", normalize("NFKC", name).casefold())
    return _PARTING.sub(lambda found: "-" if found[1] else "", lower) or name


def spelling_pattern(name: str) -> str:
    """A regular expression, in the syntax that SQL/JSON paths take, for the spellings that fold to what `name` does."""

    def either(*texts: str) -> str:
        forms = {normalize(form, text) for text in texts for form in ("NFC", "NFD")}
        return "(" + "|".join(re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", form) for form in sorted(forms)) + ")"

    gap, folded = "[ _-]*", fold(name)
    loose = gap.join("[ _-]" if letter == "-" else either(letter, letter.upper()) for letter in folded)
    # A spelling with a digit folds only if it has a space.
    folding = f"(?=.* ){gap}{loose}{gap}" if _DIGIT.search(name) else f"{gap}{loose}{gap}"
    return f"^({either(name, folded)}|{folding})$" if fold(f"{folded} ") == folded else f"^{either(name)}$"
