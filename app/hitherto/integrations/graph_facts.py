"""A summary of an item's value that `where` can test, so that the server sends only what may pass a filter.

Each field has a digest of its value, and its number if it has one. The conditions never leave out an item that passes,
and what they cannot say, such as a pattern inside a list, is left to `graph_matching`.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import Any

from hitherto.wire.base import Json

_MOST_FIELDS = 1000  # a value with more has no summary, and is always sent
_MOST_CONDITIONS = 40  # they travel in a URL
_Path = tuple[str, ...]


def _alike(value: Any) -> Any:
    """One form for what Python holds equal, such as True, 1 and 1.0."""
    match value:
        case dict():
            return {name: _alike(member) for name, member in value.items()}
        case list() | tuple():
            return list(map(_alike, value))
    return int(value) if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()) else value


def _digest(value: Any) -> str:
    return sha256(json.dumps(_alike(value), sort_keys=True).encode()).hexdigest()[:16]


def _fields(value: Json, above: _Path) -> Iterator[tuple[_Path, Any]]:
    for name, member in value.items():
        if isinstance(member, dict):
            yield from _fields(member, (*above, name))
        elif member is not None:
            yield (*above, name), member


def _number(value: Any) -> float | None:
    """Infinities become the largest numbers, which keeps their order."""
    with suppress(TypeError, ValueError, OverflowError):
        return None if math.isnan(number := float(value)) else min(max(number, -1e300), 1e300)
    return None


def facts_of(value: Json) -> Json | None:
    fields = list(islice(_fields(json.loads(json.dumps(value)), ()), _MOST_FIELDS + 1))
    facts = {_digest(path): {"is": _digest(member), "number": _number(member)} for path, member in fields}
    return facts if len(fields) <= _MOST_FIELDS else None


def conditions_for(wanted: Json | None) -> Json:
    if not (conditions := list(islice(_conditions(wanted or {}, ()), _MOST_CONDITIONS))):
        return {}
    return {"$or": [{"facts": {"$exists": False}}, {"facts": {"$and": conditions}}]}


def _conditions(wanted: Json, above: _Path) -> Iterator[Json]:
    for name, pattern in wanted.items():
        path = (*above, name)
        if isinstance(pattern, dict) and not any(key.startswith("$") for key in pattern):
            yield from _conditions(pattern, path)
            continue
        for operator, operand in pattern.items() if isinstance(pattern, dict) else [("$eq", pattern)]:
            if condition := _condition(operator, operand):
                yield {_digest(path): condition}


def _condition(operator: str, operand: Any) -> Json | None:
    if operator in ("$gt", "$gte", "$lt", "$lte") and (bound := _number(operand)) is not None:
        return {"number": {f"{operator[:3]}e": bound}}
    if operator == "$eq" and operand is None:
        return {"$exists": False}
    members = operand if isinstance(operand, list) else [operand]
    if operator in ("$eq", "$ne") and all(isinstance(member, str | int | float) for member in members):
        return {"is": {operator: _digest(operand)}}
    return None
