"""The schema's migrations and every query, read from the `.sql` files beside this module.

A query file holds blocks that begin with `-- name: x`. In a block, `:name` is a bound parameter and
`{other}` includes the block of that name.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

_BLOCK = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
_COMMENT = re.compile(r"^\s*--.*\n", re.MULTILINE)
_INCLUDE = re.compile(r"\{([a-z_]+)\}")
_PARAMETER = re.compile(r"(?<![:\w]):([a-z_]+)")


class Migration(NamedTuple):
    name: str
    sql: str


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
            found[name] = _COMMENT.sub("", body).strip().removesuffix(";")
    return found


def expand(name: str) -> str:
    return _INCLUDE.sub(lambda include: expand(include[1]), blocks()[name])


@lru_cache(maxsize=8192)
def query(name: str, shard: int) -> Query:
    """The query with numbered parameters, and their names in order.

    `:shard` alone is written into the text. PostgreSQL can then keep one generic plan that locks one
    partition; bound, it would need planning on every call or a lock on every shard.
    """
    names: list[str] = []

    def number(parameter: re.Match[str]) -> str:
        if parameter[1] == "shard":
            return f"{shard:d}"
        if parameter[1] not in names:
            names.append(parameter[1])
        return f"${names.index(parameter[1]) + 1}"

    return Query(_PARAMETER.sub(number, expand(name)), tuple(names))
