"""Long-term memory for AI agents. Importing this loads the client, and none of the server."""

from hitherto.client.connection import Client, connect, connect_async
from hitherto.client.space import Branch, Space
from hitherto.errors import AccessError, ConflictError, HithertoError, InvalidError, NotFoundError, UnavailableError

__all__ = [
    "AccessError",
    "Branch",
    "Client",
    "ConflictError",
    "HithertoError",
    "InvalidError",
    "NotFoundError",
    "Space",
    "UnavailableError",
    "connect",
    "connect_async",
]
