"""Which end user a call is for. It is settled once, here, and every scope then obeys it."""

from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.wire.base import AcrossUsers, ForUser, check_id
from hitherto.wire.errors import Code


def narrow_to_user(call: Call, request: ForUser) -> None:
    """A read that names no user sees none. A write that names none may still name any user's claim by its id."""
    check_id("user_id", request.user_id)
    everyone = request.all_users if isinstance(request, AcrossUsers) else request.user_id is None
    if bound := call.caller.bound_to:
        if request.user_id not in (None, bound) or getattr(request, "all_users", False):
            raise Code.FORBIDDEN.error("this key acts for one user, and cannot name another or all_users")
        request.user_id, everyone = bound, False
    if everyone and request.user_id is not None:
        raise Code.INVALID_REQUEST.at("all_users", "cannot go with user_id; give only one")
    if not everyone:
        call.caller = replace(call.caller, user_key=call.user_key(request.user_id))


def adopt(part: ForUser, user_id: str | None, at: str = "") -> None:
    """Make a line or a record that of the user whom the whole request is for, if it is for one."""
    if user_id is not None:
        if part.user_id not in (None, user_id):
            raise Code.FORBIDDEN.at(f"{at}user_id", "names another user than the request is for")
        part.user_id = user_id
