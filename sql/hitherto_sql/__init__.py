"""The schema's migrations and every query, read from the `.sql` files beside this module.

A query file holds blocks that begin with `-- name: x`. In a block, `:name` is a bound parameter and
`{other}` includes the block of that name. `{name?other}` includes it only if the parameter `name` is set, as
even a subquery that never runs costs time to start; `{name?other|third}` includes `third` if it is not.
`:shard` and `#name` are integers written into the text, and `@Kind.CLAIM` or `@SEARCHED` those of names.py.

All of it runs with only the schema `hitherto` on the search path. A query that runs outside a transaction has no such
path, and names that schema itself.
"""

import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from operator import attrgetter
from typing import Any, NamedTuple

from hitherto_sql import names

_BLOCK = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
_COMMENT = re.compile(r"^\s*--.*\n", re.MULTILINE)
_INCLUDE = re.compile(r"\{(?:([a-z_]+)\?)?([a-z_]+)(?:\|([a-z_]+))?\}")
_LITERAL = re.compile(r"(?:#|:(?=shard\b))([a-z_]+)")
_NAME = re.compile(r"@([A-Z][\w.]*)")
_OF_PGVECTOR = re.compile(r"\b(?:halfvec(?:_cosine_ops)?|vector_dims|binary_quantize|halfvec_sub|avg(?=\(vector\)))\b")
_PARAMETER = re.compile(r"(?<![:\w]):([a-z_]+)")


class Migration(NamedTuple):
    name: str
    sql: str

    @property
    def additive(self) -> bool:
        """Whether older processes can go on serving after it. One that stops them has the line `-- additive: no`."""
        return "-- additive: no" not in self.sql.splitlines()


class Query(NamedTuple):
    sql: str
    parameters: tuple[str, ...]


def _read(folder: str) -> dict[str, str]:
    entries = sorted((files(__name__) / folder).iterdir(), key=lambda entry: entry.name)
    return {entry.name.removesuffix(".sql"): entry.read_text("utf-8") for entry in entries}


@cache
def migrations() -> list[Migration]:
    return [Migration(name, sql) for name, sql in _read("migrations").items()]


@cache
def blocks() -> dict[str, str]:
    found: dict[str, str] = {}
    for text in _read("queries").values():
        parts = _BLOCK.split(text)
        for name, body in zip(parts[1::2], parts[2::2], strict=True):
            if name in found:
                raise ValueError(f"two queries are named {name}")
            found[name] = _NAME.sub(_numbers, _COMMENT.sub("", body)).strip().removesuffix(";")
    return found


def _numbers(name: re.Match[str]) -> str:
    named = attrgetter(name[1])(names)
    return ", ".join(f"{member:d}" for member in (sorted(named) if isinstance(named, frozenset) else [named]))


def expand(name: str, left_out: Collection[str] = ()) -> str:
    def include(found: re.Match[str]) -> str:
        chosen = found[3] if found[1] in left_out else found[2]
        return expand(chosen, left_out) if chosen else ""

    return _INCLUDE.sub(include, blocks()[name])


@cache
def _variables(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parameters that change a query's text: those that it has optional blocks for, and its literals."""
    optional, literals = set(), set(_LITERAL.findall(blocks()[name]))
    for condition, *choices in _INCLUDE.findall(blocks()[name]):
        optional.add(condition)
        for inner in filter(None, choices):
            optional.update(_variables(inner)[0])
            literals.update(_variables(inner)[1])
    return tuple(sorted(optional - {""})), tuple(sorted(literals))


def query(name: str, values: Mapping[str, Any]) -> Query:
    """The query with numbered parameters, and their names in order.

    With the shard in its text, PostgreSQL can keep one generic plan that locks one partition. Bound, the shard
    would need planning on every call, or a lock on every partition.
    """
    optional, literals = _variables(name)
    return _compile(name, tuple([key for key in optional if not values[key]]), tuple([values[key] for key in literals]))


@lru_cache(maxsize=8192)
def _compile(name: str, left_out: tuple[str, ...], numbers: tuple[int, ...]) -> Query:
    literals, used = dict(zip(_variables(name)[1], numbers, strict=True)), dict[str, int]()
    text = _LITERAL.sub(lambda literal: f"{literals[literal[1]]:d}", expand(name, left_out))
    return Query(_PARAMETER.sub(lambda found: f"${used.setdefault(found[1], len(used) + 1)}", text), tuple(used))


@lru_cache(maxsize=8192)
def locate_pgvector(sql: str, schema: str) -> str:
    """The text with pgvector's names qualified. On the path, its schema would let others' functions pass for ours."""
    return _OF_PGVECTOR.sub(lambda name: f"{schema}.{name[0]}", sql).replace("<=>", f"OPERATOR({schema}.<=>)")
