"""Whether a sentence denies something."""

import re

_NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
# Part of a stored key. Migration 0010 has the same pattern, so it uses only what PostgreSQL reads alike in any locale.
_LATIN = r"""(?<![a-zà-ÿ])(?:
        (?<!,[ ])(?<!but[ ])not(?![ ](?:only|just))|no(?![.][ ]?[0-9]|,)|never|cannot|neither|none|nobody
      | hardly|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)nt|[a-z]*n['’]t
      | dislikes?|disliked|hates?|hated|stopped|quit|ceased|refuses?|refused|denies|denied|avoids?|gave[ ]up
      | (?<!is[ ])(?<!are[ ])(?<!be[ ])used[ ]to|formerly|false|untrue
      | nicht|kein(?:e[mnrs]?)?|nie|niet|geen|pas|jamais|nunca|n[ãÃ]o|non(?!-)|inte|ikke
    )(?![a-zà-ÿ])"""
_OTHER_SCRIPTS = r"(?<![а-яА-Я])[нН](?:е|ет)(?![а-я])|[不没沒않]|ない|ません|(?<![가-힣])[안못][ ]"
_DENIAL = re.compile(f"{_LATIN}|{_OTHER_SCRIPTS}", re.IGNORECASE | re.VERBOSE)
_LOWER_ASCII_DENIAL = re.compile(_LATIN, re.VERBOSE)  # several times quicker


def is_negated(text: str) -> bool:
    """In English."""
    return bool(_NEGATION.search(text))


def count_denials(text: str) -> int:
    """Counted, so that "likes Dr No" and "does not like Dr No" differ. "Tea, not coffee" denies nothing of tea."""
    return len(_LOWER_ASCII_DENIAL.findall(text.lower()) if text.isascii() else _DENIAL.findall(text))
