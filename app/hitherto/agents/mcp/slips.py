"""Mends the ordinary slips of a model, by the type that each field should have.

What cannot be mended is passed on as it is, so that the request's own checks refuse it by name.
"""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from hitherto.wire.base import Json
from hitherto.wire.codec import encode, plain_type

_MILLISECONDS = re.compile(r"-?\d{5,18}(\.0*)?")  # four digits are a year
_EMPTY_HAS_MEANING = ("scope",)  # as a filter, it selects the claims with no scope


def mend(arguments: Json, request: type) -> Json:
    mended: Json = _mended(arguments, _type_of(request))
    return mended


@cache
def _type_of(request: type) -> inspect.Type:
    return inspect.type_info(request)


def _mended(value: Any, kind: inspect.Type) -> Any:
    if isinstance(value, float) and value.is_integer() and isinstance(kind, inspect.IntType | inspect.CustomType):
        return int(value)
    match kind, value:
        case inspect.StrType(), bool() | int() | float():
            return encode(value).decode()
        case inspect.LiteralType(), str():
            return re.sub("[ -]", "_", value.strip().lower())
        case inspect.CustomType(), str():
            return int(value.partition(".")[0]) if _MILLISECONDS.fullmatch(value.strip()) else value.strip()
        case inspect.StrType() | inspect.AnyType(), _:
            return value
        case inspect.ListType(item_type=item), _:
            return [_mended(member, plain_type(item)) for member in _listed(value)]
        case inspect.BoolType(), str():
            return _parsed(value.lower())
        case _, str() if not isinstance(parsed := _parsed(value), str):
            return _mended(parsed, kind)
        case inspect.StructType(), dict():
            return _mended_fields(value, kind)
        case inspect.StructType(fields=fields), str() if [f.name for f in fields if f.required] == ["id"]:
            return {"id": value}
    return value


def _mended_fields(given: Json, struct: inspect.StructType) -> Json:
    fields = {field.encode_name: field for field in struct.fields}
    mended = {}
    for name, value in given.items():
        if value is None:
            continue
        if not (field := fields.get(name)):
            mended[name] = value
        elif field.required or name in _EMPTY_HAS_MEANING or not _is_absent(value, plain_type(field.type)):
            mended[name] = _mended(value, plain_type(field.type))
    return mended


def _is_absent(value: Any, kind: inspect.Type) -> bool:
    """An empty list stays where a list is wanted: an erasure in no spaces must not become one in all."""
    if isinstance(value, str):
        return not value.strip() or (value == "null" and not isinstance(kind, inspect.StrType))
    return bool(value == {} or (value == [] and not isinstance(kind, inspect.ListType)))


def _parsed(text: str) -> Any:
    """Clients often send a list, an object or a number as JSON inside a string."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    return text


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str) and isinstance(parsed := _parsed(value), list | dict):
        value = parsed
    return value if isinstance(value, list) else [] if value in ("", {}) else [value]
