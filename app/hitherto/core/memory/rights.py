"""Whether a change to stored items is allowed. The reconciler asks before it writes any state, whatever led to it."""

from collections.abc import Mapping
from typing import NamedTuple

from hitherto.core.caller import Audience
from hitherto.core.memory.scope import Scope


class _Ownership(NamedTuple):
    owner: str
    audience: Audience


async def require_rights(scope: Scope, authors: Mapping[int, str | None], path: str) -> None:
    """`authors` says who made the change to each item, or None if the caller did.

    Anyone may carry over what an owner did to their own item. Every other change takes the caller's own right to it.
    """
    if not authors or (scope.caller.has("admin") and scope.caller.user_key is None):
        return
    for item_id, owner, private, user_key in await scope.fetch("owners_of", ids=list(authors)):
        if authors[item_id] != owner:
            scope.caller.require_change(_Ownership(owner, Audience(owner if private else None, user_key)), path)
