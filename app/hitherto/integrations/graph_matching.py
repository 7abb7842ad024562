"""LangGraph's filters. They differ from `where`, for which a list matches if any member does."""

import operator
from typing import Any

from langgraph.store.base import MatchCondition

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: dict[str, Any], wanted: dict[str, Any] | None) -> bool:
    return all(_fits(value.get(field), pattern) for field, pattern in (wanted or {}).items())


def _fits(value: Any, pattern: Any) -> bool:
    match pattern:
        case dict() if any(name.startswith("$") for name in pattern):
            return all(_holds(value, name, operand) for name, operand in pattern.items())
        case dict():
            return isinstance(value, dict) and passes(value, pattern)
        case list() | tuple():
            return isinstance(value, list) and len(value) == len(pattern) and all(map(_fits, value, pattern))
    return bool(value == pattern)


def _holds(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"filter: {name} is not one of $eq, $ne, {', '.join(_ORDERINGS)}")
    bound = float(operand)
    try:
        return bool(_ORDERINGS[name](float(value), bound))
    except (TypeError, ValueError):  # one item without a number should not fail the search
        return False


def meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError("match_type: must be prefix or suffix")
    spare = len(namespace) - len(condition.path)
    labels = namespace[spare:] if condition.match_type == "suffix" else namespace
    return spare >= 0 and all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=False))
