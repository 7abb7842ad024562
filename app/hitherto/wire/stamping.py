"""Making every request for one end user, as a client's handle and a bound MCP server do."""

from collections.abc import Mapping
from typing import Any

from hitherto.wire.base import ForUser, Json, check_id
from hitherto.wire.errors import Code


def stamped(request: type, body: Mapping[str, Any], user: str | None) -> Json:
    """The body with `user` as its `user_id`, if the request has one. A body that reaches for another is refused."""
    if user is None or not issubclass(request, ForUser):
        return dict(body)
    check_id("user_id", user)
    records = body.get("records")
    for part in (body, *(records if isinstance(records, list) else ())):
        if isinstance(part, Mapping) and part.get("user_id") not in (None, user):
            raise Code.FORBIDDEN.at("user_id", "every call here is for one user, and this names another; leave it out")
    if body.get("all_users"):
        raise Code.FORBIDDEN.at("all_users", "every call here is for one user; leave it out")
    return {**body, "user_id": user}
