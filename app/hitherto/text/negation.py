"""Whether an English sentence denies something."""

import re

# Part of a stored key. Migration 0012 has the same pattern.
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))
