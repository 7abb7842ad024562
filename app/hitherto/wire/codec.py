"""JSON in and out, with errors that name the field."""

import json
import re
from collections.abc import Iterable
from datetime import date, datetime
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from hitherto.wire.base import Strict, Time
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.moments import WORDS, Moment
from hitherto.wire.times import format_time, looks_like_seconds, parse_time

T = TypeVar("T", bound=Strict)
Known = TypeVar("Known")

MAX_DEPTH = 32
_LONG_LIST = 16
_LONG_BODY = 2**22  # searching more than this in one call would hold up other threads
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LOCATED = re.compile(r"(.*) - at `\$\.?([\w.\[\]]*)`", re.DOTALL)
_FIELD = re.compile(r"Object (contains unknown|missing required) field `(.*)`", re.DOTALL)


def _enc_hook(value: object) -> object:
    if isinstance(value, Time):
        return value.word if isinstance(value, Moment) else int(value)
    if isinstance(value, str):  # of a subclass, as the client's ids are
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _dec_hook(kind: type, value: object) -> object:
    if isinstance(value, str) and value.lower() in WORDS:
        return Moment.of(value.lower())
    return Time(parse_time(value.isoformat() if isinstance(value, date | datetime) else value))


def _request_hook(kind: type, value: object) -> object:
    """What is stored or answered may be any time. In a request, some integers are far more likely a slip."""
    if type(value) is int and looks_like_seconds(value):
        meant = f"{value * 1000} in milliseconds, or {format_time(value * 1000)} in ISO 8601"
        raise ValueError(f"{value} looks like epoch seconds; write {meant}")
    return _dec_hook(kind, value)


def _stored_hook(value: object) -> object:
    return int(value) if isinstance(value, Time) else _enc_hook(value)


encode = msgspec.json.Encoder(enc_hook=_enc_hook).encode
# For the database, where "now" is the time that it meant. Everywhere else it stays the word that was said.
encode_stored = msgspec.json.Encoder(enc_hook=_stored_hook).encode
# Equal values give equal bytes, whatever their key order and spacing were.
canonical = msgspec.json.Encoder(enc_hook=_enc_hook, order="sorted").encode


def encode_in_pieces(response: msgspec.Struct) -> bytes:
    """As `encode`, but other threads can run between the members of its long lists."""
    aside = _LongLists()
    fields = msgspec.structs.asdict(response).items()
    marks = {name: aside.add(encode(member) for member in value) for name, value in fields if _is_long(value)}
    return aside.put_into(encode(msgspec.structs.replace(response, **marks)))


def to_hash(*parts: object) -> bytes:
    """Requests as bytes whose hash is stored. Defaults are left out, so that a field added later changes no hash."""
    aside = _LongLists()
    return aside.put_into(canonical([_without_defaults(part, aside) for part in parts]))


def _without_defaults(value: object, aside: "_LongLists") -> object:
    if isinstance(value, msgspec.Struct):
        return {name: _without_defaults(member, aside) for name, member in given_fields(value).items()}
    if isinstance(value, list) and value and isinstance(value[0], msgspec.Struct):
        if _is_long(value):
            return aside.add(to_hash(member)[1:-1] for member in value)
        return [_without_defaults(member, aside) for member in value]
    return value


def _is_long(value: object) -> bool:
    return isinstance(value, list) and len(value) > _LONG_LIST


class _LongLists(list[list[bytes]]):
    """Lists whose members are encoded one by one, since one call into C for them all would stop every thread.

    A mark stands for each while the rest is encoded. It is set off by NULs, which JSON never holds.
    """

    def add(self, members: Iterable[bytes]) -> msgspec.Raw:
        """`members` must be a generator: Python lets other threads run only in its own code, and so not in `map`."""
        self.append([*members])
        return msgspec.Raw(b"[\0%d\0]" % (len(self) - 1))

    def put_into(self, text: bytes) -> bytes:
        if not self:
            return text
        pieces = text.split(b"\0")
        pieces[1::2] = [b",".join(self[int(number)]) for number in pieces[1::2]]
        return b"".join(pieces)  # which, unlike the encoder's own copying, lets other threads run


def given_fields(struct: msgspec.Struct) -> dict[str, Any]:
    """Those that differ from their defaults."""
    fields = zip(struct.__struct_fields__, msgspec.structs.astuple(struct), _defaults(type(struct)), strict=True)
    return {name: value for name, value, default in fields if value != default}


@cache
def _defaults(kind: type[msgspec.Struct]) -> list[Any]:
    fields = msgspec.structs.fields(kind)
    return [f.default if f.default_factory is msgspec.NODEFAULT else f.default_factory() for f in fields]


def to_json(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=_enc_hook)


def convert(value: object, kind: Any) -> Any:
    """Build a struct from JSON that is known to be right, such as a stored body or a response."""
    return msgspec.convert(value, kind, dec_hook=_dec_hook)


@cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind, dec_hook=_request_hook)


def read(text: bytes, kind: type[Known]) -> Known:
    """As `convert`, from JSON that is still text."""
    return msgspec.json.decode(text, type=kind, dec_hook=_dec_hook)


def decode(body: bytes, kind: type[T]) -> T:
    """The request in `body`, not yet checked. An empty body is an empty object."""
    try:
        request: T = _decoder(kind).decode(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except msgspec.ValidationError as invalid:
        try:
            raise _describe(str(invalid), kind) from None
        except (AssertionError, StopIteration):  # the name of an unknown field mimics a path
            raise Code.UNKNOWN_FIELD.error("the body: has a field that does not exist; remove it") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as broken:
        raise _describe_broken(body, broken) from None
    except RecursionError:
        raise Code.INVALID_REQUEST.error(f"the body nests deeper than {MAX_DEPTH} levels") from None
    if len(body) > _LONG_BODY or b"\\u0000" in body or body.count(b"{") + body.count(b"[") > MAX_DEPTH:
        _check_storable(request, "", 0)
    return request


def decode_query(pairs: Iterable[tuple[str, str]], kind: type[T]) -> T:
    """The request in a query string, where text stands bare and everything else is JSON."""
    fields = {field.encode_name: field.type for field in _struct_type(inspect.type_info(kind)).fields}
    values: dict[str, Any] = {}
    for name, text in pairs:
        if name in values:
            raise Code.INVALID_REQUEST.at(name, "given twice; give it once")
        values[name] = _from_query(text, plain_type(fields[name])) if name in fields else text
    return decode(json.dumps(values).encode(), kind)


def _from_query(text: str, kind: inspect.Type) -> object:
    if isinstance(kind, inspect.CustomType):
        text = re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", text)  # an offset's plus sign, left unescaped
    is_year = isinstance(kind, inspect.CustomType) and re.fullmatch(r"-?\d{4}", text)
    if is_year or isinstance(kind, inspect.StrType | inspect.LiteralType):
        return text
    try:
        return msgspec.json.decode(text.lower() if isinstance(kind, inspect.BoolType) else text)
    except (ValueError, RecursionError):
        return text


def _check_storable(value: object, path: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Code.INVALID_REQUEST.at(path, f"nests deeper than {MAX_DEPTH} levels; flatten it")
    if isinstance(value, msgspec.Struct):
        value = dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            what = "a NUL character" if found[0] == "\0" else "half of a surrogate pair"
            raise Code.INVALID_CHARACTER.at(path or "the body", f"contains {what}; remove it")
    elif isinstance(value, dict):
        for key, member in value.items():
            _check_storable(key, path, depth)
            # The keys inside metadata are content, which a message must not repeat.
            inner = path if path.endswith("metadata") else f"{path}.{key}".lstrip(".")
            _check_storable(member, inner, depth + 1)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            if type(member) is not float:
                _check_storable(member, path if path.endswith("metadata") else f"{path}[{index}]", depth + 1)


def _describe_broken(body: bytes, cause: Exception) -> HithertoError:
    """Python's own parser is more lenient, so it can find the field that msgspec stopped at."""
    try:
        text = body.decode(errors="surrogateescape")
        # The hook is there to let other threads run.
        _check_storable(json.loads(text, parse_constant=_refuse_constant, object_hook=lambda found: found), "", 0)
    except HithertoError as named:
        return named if body.decode(errors="ignore").encode() == body else _not_utf8(named.field or "the body")
    except (ValueError, RecursionError):
        pass
    if isinstance(cause, UnicodeDecodeError):
        return _not_utf8("the body")
    return Code.UNEXPECTED_TOKEN.error(f"the body is not valid JSON: {str(cause).removeprefix('JSON is malformed: ')}")


def _not_utf8(path: str) -> HithertoError:
    return Code.INVALID_CHARACTER.at(path, "is not valid UTF-8; encode the body as UTF-8")


def _refuse_constant(name: str) -> None:
    raise Code.INVALID_NUMBER.error(f"the body contains {name}, which JSON does not allow; send finite numbers")


def _describe(message: str, root: type) -> HithertoError:
    located = _LOCATED.fullmatch(message)
    problem, path = located.groups() if located else (message, "")
    if field := _FIELD.fullmatch(problem):
        name = f"{path}.{field[2][:80]}".lstrip(".")
        if field[1] == "missing required":
            return Code.MISSING_FIELD.at(name, "is required")
        known = ", ".join(field.encode_name for field in _struct_type(_type_at(root, path)).fields)
        return Code.UNKNOWN_FIELD.at(name, f"no such field; the fields here are {known or 'none'}")
    path = path or "the body"
    if problem.startswith("Invalid enum value"):
        literal = _type_at(root, path)
        assert isinstance(literal, inspect.LiteralType)
        return Code.INVALID_ENUM_TAG.at(path, f"must be one of {', '.join(map(str, literal.values))}")
    problem = problem[0].lower() + problem[1:].replace("`", "")
    if ", got " in problem or "a time is" in problem:
        return Code.UNEXPECTED_TOKEN.at(path, problem)
    code = Code.INVALID_CONFIG if path.startswith("config.") or root.__name__ == "Config" else Code.INVALID_REQUEST
    return (Code.INVALID_NUMBER if "out of range" in problem else code).at(path, problem)


def plain_type(kind: inspect.Type) -> inspect.Type:
    """The type without its description or its `None`."""
    if isinstance(kind, inspect.Metadata):
        return plain_type(kind.type)
    if isinstance(kind, inspect.UnionType):
        return plain_type(next(member for member in kind.types if not isinstance(member, inspect.NoneType)))
    return kind


def _struct_type(kind: inspect.Type) -> inspect.StructType:
    assert isinstance(kind, inspect.StructType)
    return kind


def _type_at(root: type, path: str) -> inspect.Type:
    kind = inspect.type_info(root)
    for step in re.findall(r"\[[^]]*]|[^.[]+", path):
        if isinstance(kind, inspect.CollectionType):
            kind = plain_type(kind.item_type)
        else:
            kind = plain_type(next(field.type for field in _struct_type(kind).fields if field.encode_name == step))
    return kind


def time_schema(_kind: type) -> dict[str, Any]:
    """The JSON Schema of `Time`, the only type that msgspec does not know."""
    return {
        "anyOf": [
            {"type": "integer", "title": "epoch milliseconds"},
            {"type": "string", "title": "ISO 8601, now or today"},
        ]
    }
