"""Keeping secrets out of memory. Every pattern is bounded, so screening takes linear time."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import compress
from typing import Any, TypeVar

import msgspec

from hitherto.wire.errors import Code
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.spaces import Screening

T = TypeVar("T")

REDACTED = "[REDACTED]"

# Redacting one of these would change what the item is, so a secret in it is always refused.
_NAMING_FIELDS = frozenset(
    """id subject predicate scope task environment source_id thread_id task_id producer data_subjects
    supersedes depends_on motivates rejected_in_favor_of used_memory_ids user_id aliases source to
    entity_id distinct_from""".split()
)
_NOT_STORED_AS_TEXT = ("embedding", "delete")
_SECRET_NAME = (
    r"(?:password|passwd|passphrase|secret|api[_-]?key|(?:access|secret|private)[_-]?key"
    r"|(?:access|auth|refresh|api|bearer|session)[_-]?token)"
)
_SECRET_STEMS = re.compile("pass|secret|key|token")  # each of those names has one
_SENSITIVE_KEY = re.compile(_SECRET_NAME + "$", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    _SECRET_NAME + r"""(?:\\?["'])?[ \t]{0,8}(?P<sign>=(?!=)|:=?)[ \t]{0,8}"""
    r"""(?:\\?"(?P<double>[^"\n]{1,4096}?)\\?"|'(?P<single>[^'\n]{1,4096})'|(?P<bare>[^\s,;&"'\\]++))""",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9_-])(?:gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{22,}+|glpat-[\w-]{20,}+"
    r"|A[KS]IA[0-9A-Z]{16}\b|sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}+|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}+"
    r"|whsec_[A-Za-z0-9]{20,}+|xox[abprs]-[\w-]{10,}+|hf_[A-Za-z0-9]{20,}+|AIza[\w-]{30,}+"
    r"|npm_[A-Za-z0-9]{30,}+|hitherto_[0-9a-f]{48}|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+)",
    re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----.*?(?:-----END [A-Z ]{0,48}-----|\Z)", re.S
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,256}:([^\s/@]{1,1024})@")
_PLACEHOLDER = re.compile(
    r"\$\{.*|\$[A-Z_][A-Z0-9_]*|\{\{.*|<.*|%\w+%|\[REDACTED].*|[*x.…]+|os\.environ.*|process\.env.*"
)
_PLAIN_ANSWERS = frozenset(
    """required optional none null true false yes no unknown empty unset changed expired reset hidden
    redacted missing disabled enabled string str""".split()
)
_NEXT_WORD = re.compile(r",? +\w")
_ALPHABETS = {"alphanumeric": "A-Za-z0-9", "base64url": r"A-Za-z0-9_\-", "base64": "A-Za-z0-9+/=", "hex": "0-9a-fA-F"}


def screen(request: T, policy: Screening, counts: ScreeningCounts, at: str = "") -> T:
    """The request with its secrets redacted and counted. If the policy is to reject, it is refused instead."""
    counts.policy_version = policy.version
    if policy.mode == "off":
        return request
    screened: T = _Screener(policy, counts).visit(request, at.rstrip("."), naming=False)
    return screened


def holds_secret(text: str, policy: Screening) -> bool:
    lenient = msgspec.structs.replace(policy, mode="redact")
    return policy.mode != "off" and screen(text, lenient, ScreeningCounts()) != text


def moved_by_redaction(encoded: bytes, end: int) -> bool:
    """Whether a span with this end reaches text that is no longer where its writer saw it."""
    return 0 <= encoded.find(REDACTED.encode()) < end


class _Screener:
    def __init__(self, policy: Screening, counts: ScreeningCounts) -> None:
        self.policy = policy
        self.counts = counts
        self.allowed = {fingerprint.lower() for fingerprint in policy.allow_fingerprints}
        self.custom = [
            re.compile(
                f"{re.escape(rule.prefix)}[{_ALPHABETS[rule.alphabet]}]"
                f"{{{max(rule.min_length - len(rule.prefix), 1)},{rule.max_length - len(rule.prefix)}}}"
            )
            for rule in policy.custom_rules
        ]

    def visit(self, value: Any, path: str, naming: bool) -> Any:
        if isinstance(value, str):
            return self._text(value, path, naming) if self._may_hold_secret(value) else value
        if isinstance(value, list):
            return [self.visit(member, f"{path}[{index}]", naming) for index, member in enumerate(value)]
        if isinstance(value, dict):
            return {self._text(key, path, naming=True): self._member(key, value[key], path) for key in value}
        if not hasattr(value, "__struct_fields__"):
            return value
        changes, olds = {}, msgspec.structs.astuple(value)
        for name, old in compress(zip(value.__struct_fields__, olds, strict=True), olds):
            if name not in _NOT_STORED_AS_TEXT and (type(old) is not str or self._may_hold_secret(old)):
                new = self.visit(old, f"{path}.{name}" if path else name, name in _NAMING_FIELDS)
                if new is not old and new != old:
                    changes[name] = new
        return msgspec.structs.replace(value, **changes) if changes else value

    def _may_hold_secret(self, text: str) -> bool:
        """A quick look, which spares most text the closer one of `_suspects`."""
        if len(text) < 8 or self.custom:
            return bool(self.custom)
        return (
            "://" in text or "-----BEGIN" in text or _may_assign(text) or bool(len(text) >= 15 and _TOKEN.search(text))
        )

    def _member(self, key: str, value: Any, path: str) -> Any:
        if isinstance(value, str) and _SENSITIVE_KEY.search(key) and self._is_secret(value):
            self._count("sensitive_fields", path, naming=False)
            return REDACTED
        return self.visit(value, path, naming=False)

    def _text(self, text: str, path: str, naming: bool) -> str:
        pieces, copied = [], 0
        for start, end, category in sorted(self._suspects(text), key=lambda found: (found[0], -found[1])):
            if end > copied and self._is_secret(text[start:end]):
                self._count(category, path, naming)
                pieces += [text[copied:start], REDACTED] if start >= copied else []
                copied = end
        return "".join([*pieces, text[copied:]]) if copied else text

    def _suspects(self, text: str) -> Iterator[tuple[int, int, str]]:
        if len(text) >= 15:
            yield from ((*found.span(), "known_tokens") for found in _TOKEN.finditer(text))
        if "-----BEGIN" in text:
            yield from ((*found.span(), "private_keys") for found in _PRIVATE_KEY.finditer(text))
        if "://" in text:
            yield from ((*found.span(1), "credential_urls") for found in _URL_PASSWORD.finditer(text))
        if _may_assign(text):
            for found in _ASSIGNMENT.finditer(text):
                if not _is_prose(found):
                    yield *found.span(found.lastgroup or 0), "credential_assignments"
        for pattern in self.custom:
            yield from ((*found.span(), "custom") for found in pattern.finditer(text))

    def _is_secret(self, value: str) -> bool:
        harmless = not value or _PLACEHOLDER.fullmatch(value) or value.lower().rstrip(".") in _PLAIN_ANSWERS
        return not harmless and sha256(value.encode()).hexdigest() not in self.allowed

    def _count(self, category: str, path: str, naming: bool) -> None:
        if naming or self.policy.mode == "reject":
            what = category.removesuffix("s").replace("_", " ")
            advice = "remove it" if naming else 'remove it, or set intake_screening.mode to "redact"'
            raise Code.SECRET_DETECTED.at(path, f"looks like a secret ({what}); {advice}")
        self.counts.redactions += 1
        setattr(self.counts, category, getattr(self.counts, category) + 1)


def _may_assign(text: str) -> bool:
    return (":" in text or "=" in text) and bool(_SECRET_STEMS.search(text.casefold()))


def _is_prose(assignment: re.Match[str]) -> bool:
    """After a colon, an ordinary word with more words behind it is a sentence, not a value."""
    word = assignment["bare"]
    if assignment["sign"] != ":" or not word:
        return False
    ordinary = re.sub("[’-]", "", word).isalpha() and (len(word) == 1 or word[1:] == word[1:].lower())
    goes_on = _NEXT_WORD.match(assignment.string, assignment.end()) or assignment.string.startswith(
        "'", assignment.end()
    )
    return (ordinary or (word.isdigit() and len(word) < 4)) and bool(goes_on)
