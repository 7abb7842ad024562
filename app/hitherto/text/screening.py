"""Keeping secrets out of memory. It takes linear time, and what it has redacted passes it again."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import compress
from typing import Any, TypeVar

import msgspec

from hitherto.text.secrets import is_secret_field, may_hold_secret, suspects
from hitherto.text.stand_ins import REDACTED, is_placeholder
from hitherto.wire.errors import Code
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.spaces import Screening

T = TypeVar("T")

# Redacting one of these would change what the item is, so a secret in it is always refused.
_NAMING_FIELDS = frozenset(
    """id subject predicate scope task environment source_id thread_id task_id producer data_subjects
    supersedes depends_on motivates rejected_in_favor_of used_memory_ids user_id aliases source to
    entity_id distinct_from""".split()
)
_NOT_STORED_AS_TEXT = ("embedding", "delete")
_PASSES = 4
_ALPHABETS = {"alphanumeric": "A-Za-z0-9", "base64url": r"A-Za-z0-9_\-", "base64": "A-Za-z0-9+/=", "hex": "0-9a-fA-F"}


def screen(request: T, policy: Screening, counts: ScreeningCounts, at: str = "") -> T:
    """The request with its secrets redacted and counted. If the policy is to reject, it is refused instead."""
    counts.policy_version = policy.version
    if policy.mode == "off":
        return request
    screened: T = _Screener(policy, counts).visit(request, at.rstrip("."), naming=False)
    return screened


def redacted(value: T, policy: Screening | None = None, counts: ScreeningCounts | None = None) -> T:
    """For a client to do, so that a secret never leaves its machine. One in the name of a field cannot be redacted."""
    policy = policy or Screening()
    lenient = policy if policy.mode == "off" else msgspec.structs.replace(policy, mode="redact")
    return screen(value, lenient, counts or ScreeningCounts())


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
        return bool(self.custom) or may_hold_secret(text)

    def _member(self, key: str, value: Any, path: str) -> Any:
        if isinstance(value, str) and is_secret_field(key, value) and not self._is_allowed(value):
            self._count("sensitive_fields", path, naming=False)
            return REDACTED
        return self.visit(value, path, naming=False)

    def _text(self, text: str, path: str, naming: bool) -> str:
        """A redaction changes what its neighbours look like. Text that is built to go on doing so is dropped whole."""
        for _ in range(_PASSES):
            if not self._may_hold_secret(text) or (redacted := self._redact(text, path, naming)) == text:
                return text
            text = redacted
        return REDACTED

    def _redact(self, text: str, path: str, naming: bool) -> str:
        pieces, copied = [], 0
        for start, end, category in sorted(self._suspects(text), key=lambda found: (found[0], -found[1])):
            if end > copied and not self._is_allowed(text[start:end]):
                self._count(category, path, naming)
                pieces += [text[copied:start], REDACTED] if start >= copied else []
                copied = end
        return "".join([*pieces, text[copied:]]) if copied else text

    def _suspects(self, text: str) -> Iterator[tuple[int, int, str]]:
        yield from suspects(text)
        for pattern in self.custom:
            yield from ((*found.span(), "custom") for found in pattern.finditer(text) if not is_placeholder(found[0]))

    def _is_allowed(self, value: str) -> bool:
        return bool(self.allowed) and sha256(value.encode()).hexdigest() in self.allowed

    def _count(self, category: str, path: str, naming: bool) -> None:
        if naming or self.policy.mode == "reject":
            what = category.removesuffix("s").replace("_", " ")
            advice = "remove it" if naming else 'remove it, or set intake_screening.mode to "redact"'
            raise Code.SECRET_DETECTED.at(path, f"looks like a secret ({what}); {advice}")
        self.counts.redactions += 1
        setattr(self.counts, category, getattr(self.counts, category) + 1)
