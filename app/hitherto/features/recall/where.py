"""Compiles conditions on an item's body to one SQL/JSON path, which travels as a bound parameter."""

import json
from typing import Any

from hitherto.wire.errors import Code

_COMPARISONS = {"$eq": "==", "$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
MAX_TERMS = 1000


def equals(field: str, value: str, default: str | None = None, *, or_unset: bool = False) -> str:
    """A body leaves out a field that has its default."""
    unset, same = f"!exists($.{field})", f"exists($.{field} ? (@ == {json.dumps(value)}))"
    return unset if value == default else f"({same} || {unset})" if or_unset else same


def compile_where(where: dict[str, Any]) -> str:
    return _Compiler().all_of(where, "$.metadata")


def _join(operator: str, parts: list[str]) -> str:
    return f"({f' {operator} '.join(parts)})" if parts else "(1 == 1)" if operator == "&&" else "(1 == 0)"


class _Compiler:
    def __init__(self) -> None:
        self.terms = 0

    def all_of(self, conditions: Any, path: str) -> str:
        if not isinstance(conditions, dict):
            raise Code.INVALID_REQUEST.at("where", "$and and $or take a list of objects")
        return _join("&&", [self._condition(key, value, path) for key, value in conditions.items()])

    def _condition(self, key: str, value: Any, path: str) -> str:
        self._count(1)
        if not key.startswith("$"):
            inner = f"{path}.{json.dumps(key)}"
            return self.all_of(value if isinstance(value, dict) else {"$eq": value}, inner)
        if key in ("$and", "$or", "$in", "$nin") and not isinstance(value, list):
            raise Code.INVALID_REQUEST.at("where", f"{key} takes a list")
        if key in ("$and", "$or"):
            self._count(len(value))
            return _join("&&" if key == "$and" else "||", [self.all_of(member, path) for member in value])
        if key not in (*_COMPARISONS, "$ne", "$in", "$nin") or path == "$.metadata":
            known = "$eq, $ne, $gt, $gte, $lt, $lte, $in and $nin under a field, and $and and $or anywhere"
            raise Code.INVALID_REQUEST.at("where", f"{key[:40]} is no operator here; there are {known}")
        values = value if key in ("$in", "$nin") else [value]
        self._count(len(values) - 1)
        if any(isinstance(member, list | dict) for member in values):
            raise Code.INVALID_REQUEST.at("where", "compare with text, a number, a boolean or null; for a list use $in")
        tests = _join("||", [f"@ {_COMPARISONS.get(key, '==')} {json.dumps(member)}" for member in values])
        return f"{'!' if key in ('$ne', '$nin') else ''}exists({path} ? {tests})"

    def _count(self, terms: int) -> None:
        self.terms += terms
        if self.terms > MAX_TERMS:
            raise Code.INPUT_TOO_LARGE.at("where", f"has more than {MAX_TERMS} terms")
