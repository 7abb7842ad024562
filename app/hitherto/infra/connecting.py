"""Opening a connection to PostgreSQL from a URL as providers hand it out, which is written for libpq."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg

from hitherto.infra.pool import Connection
from hitherto.wire.errors import setup_error

_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_NEED_A_ROOT_FILE = ("sslcert", "sslcrl", "ssl_min_protocol_version", "ssl_max_protocol_version")


async def open_connection(url: str, seconds: float, cached_statements: int = 0) -> Connection:
    """Options that the driver does not know go to the server as settings. One that neither knows is named."""
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    arguments: dict[str, Any] = {"timeout": _take_timeout(options, seconds)} | _take_tls(options)
    try:
        return await asyncpg.connect(
            f"{address}?{urlencode(options)}",
            statement_cache_size=cached_statements,
            max_cached_statement_lifetime=0,
            connection_class=Connection,
            **arguments,
        )
    except asyncpg.UndefinedObjectError as failure:
        if unknown := next((name for name in options if f'"{name}"' in failure.args[0]), None):
            raise setup_error(
                f"the database's URL has the option {unknown}, which is not supported; remove it"
            ) from None
        raise


def _take_timeout(options: dict[str, str], default: float) -> float | None:
    if (given := options.pop("connect_timeout", None)) is None:
        return default
    if not given.isdecimal():
        raise setup_error("connect_timeout in the database's URL must be a whole number of seconds")
    return int(given) or None


def _take_tls(options: dict[str, str]) -> dict[str, Any]:
    if options.get("gssencmode") in ("disable", "prefer"):
        del options["gssencmode"]
    binding = options.pop("channel_binding", "prefer")
    if binding not in ("require", "prefer", "disable"):
        raise setup_error("channel_binding in the database's URL must be require, prefer or disable")
    if binding == "require":
        # The driver cannot bind a login to its channel. A verified certificate keeps out the same impostor.
        options["sslmode"] = "verify-full"
        options.setdefault("sslrootcert", "system")
    if options.get("sslrootcert") == "system":
        if options.pop("sslmode", "verify-full") != "verify-full":
            raise setup_error("sslrootcert=system in the database's URL needs sslmode=verify-full")
        if other := next((name for name in _NEED_A_ROOT_FILE if name in options), None):
            raise setup_error(f"{other} in the database's URL needs sslrootcert to name a file")
        del options["sslrootcert"]
        return {"ssl": True}
    for name in _FILES:
        if name in options and not Path(options[name]).is_file():
            raise setup_error(f"{name} in the database's URL names {options[name]}, which is no file")
    return {}
