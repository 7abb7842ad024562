"""Long-term memory for AI agents. The client is loaded when it is first used, and none of the server ever is."""

from importlib import import_module
from typing import TYPE_CHECKING

from hitherto.wire.errors import (
    AccessError,
    ConflictError,
    HithertoError,
    InvalidError,
    NotFoundError,
    UnavailableError,
)

if TYPE_CHECKING:
    from hitherto.client.connection import Client, connect, connect_async, create
    from hitherto.client.space import Branch, Space
    from hitherto.integrations.agent_branch import BranchConflictError, BranchError
    from hitherto.integrations.agent_memory import AgentMemory
else:
    _HOMES = ("client.connection", "client.space", "integrations.agent_branch", "integrations.agent_memory")

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"hitherto.{home}"), name, None):
                return found
        raise AttributeError(f"module 'hitherto' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = [
    "AccessError",
    "AgentMemory",
    "Branch",
    "BranchConflictError",
    "BranchError",
    "Client",
    "ConflictError",
    "HithertoError",
    "InvalidError",
    "NotFoundError",
    "Space",
    "UnavailableError",
    "connect",
    "connect_async",
    "create",
]
