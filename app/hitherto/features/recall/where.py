"""Compiles conditions on an item's body to one SQL/JSON path, which travels as a bound parameter."""

import json
from typing import Any

from hitherto.wire.errors import Code

_COMPARISONS = {"$eq": "==", "$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_UNDER_A_FIELD = (*_COMPARISONS, "$ne", "$in", "$nin", "$exists")
MAX_TERMS = 1000


def equals(field: str, value: str, default: str | None = None, *, or_unset: bool = False) -> str:
    """A body leaves out a field that has its default."""
    unset, same = f"!exists($.{field})", f"exists($.{field} ? (@ == {json.dumps(value)}))"
    return unset if value == default else f"({same} || {unset})" if or_unset else same


def compile_where(where: dict[str, Any]) -> str:
    return _Compiler().all_of(where, "$.metadata")


def _join(operator: str, parts: list[str]) -> str:
    return f"({f' {operator} '.join(parts)})" if parts else "(1 == 1)" if operator == "&&" else "(1 == 0)"


def _refuse_bare_operator(key: str, value: Any, path: str) -> None:
    """It would be taken for a field, and match nothing."""
    compares = f"${key}" in _UNDER_A_FIELD and path != "$.metadata" and not isinstance(value, dict)
    if compares or (key in ("and", "or") and isinstance(value, list)):
        problem = f'{key} needs its $: write ${key}, or for a field of that name {{"{key}": {{"$eq": ...}}}}'
        raise Code.INVALID_REQUEST.at("where", problem)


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
            _refuse_bare_operator(key, value, path)
            inner = f"{path}.{json.dumps(key)}"
            return self.all_of(value if isinstance(value, dict) else {"$eq": value}, inner)
        if key in ("$and", "$or", "$in", "$nin") and not isinstance(value, list):
            raise Code.INVALID_REQUEST.at("where", f"{key} takes a list")
        if key in ("$and", "$or"):
            self._count(len(value))
            return _join("&&" if key == "$and" else "||", [self.all_of(member, path) for member in value])
        if key not in _UNDER_A_FIELD or path == "$.metadata":
            known = "$eq, $ne, $gt, $gte, $lt, $lte, $in, $nin and $exists under a field, and $and and $or anywhere"
            raise Code.INVALID_REQUEST.at("where", f"{key[:40]} is no operator here; there are {known}")
        if key == "$exists":
            if not isinstance(value, bool):
                raise Code.INVALID_REQUEST.at("where", "$exists takes true or false")
            return f"{'' if value else '!'}exists({path})"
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
