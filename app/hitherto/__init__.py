"""Long-term memory for AI agents. Importing this loads the client, and none of the server."""

from hitherto.client.connection import Client, connect, connect_async, create
from hitherto.client.space import Branch, Space
from hitherto.integrations.agent_branch import BranchConflictError, BranchError
from hitherto.integrations.agent_memory import AgentMemory
from hitherto.wire.errors import (
    AccessError,
    ConflictError,
    HithertoError,
    InvalidError,
    NotFoundError,
    UnavailableError,
)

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
