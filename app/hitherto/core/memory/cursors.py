"""Cursors pin the branch, revision and "now" of a first page, so that later pages agree with it."""

import binascii
import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

import msgspec

from hitherto.core.memory.scope import Scope, branch_by_id, require_open
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Strict
from hitherto.wire.codec import canonical, encode, given_fields
from hitherto.wire.errors import Code

PAST_ALL = 2**31 - 1  # in the feed, a position behind every change of a revision
_SIGNATURE_BYTES = 12
_FREE_TO_CHANGE = ("cursor", "limit", "token_budget", "debug", "count")


def seal(hasher: Hasher, purpose: bytes, contents: object) -> str:
    payload = encode(contents)
    return urlsafe_b64encode(hasher.digest(purpose, payload)[:_SIGNATURE_BYTES] + payload).decode().rstrip("=")


def unseal(hasher: Hasher, purpose: bytes, cursor: str) -> Any:
    try:
        raw = urlsafe_b64decode(cursor + "==")
    except (binascii.Error, ValueError):
        raw = b""
    signature, payload = raw[:_SIGNATURE_BYTES], raw[_SIGNATURE_BYTES:]
    if not hmac.compare_digest(signature, hasher.digest(purpose, payload)[:_SIGNATURE_BYTES]):
        raise Code.INVALID_CURSOR.at("cursor", "send the next_cursor of the page before, with the same filters")
    return msgspec.json.decode(payload)


def feed_purpose(branch_id: int) -> bytes:
    """A cursor of the feed holds a revision and a position in it, and serves any reader of that branch."""
    return b"changes %d" % branch_id


def _purpose(scope: Scope, request: Strict) -> bytes:
    fields = {name: value for name, value in given_fields(request).items() if name not in _FREE_TO_CHANGE}
    return canonical([scope.call.action, fields])


def next_cursor(scope: Scope, request: Strict, position: object) -> str:
    return seal(scope.hasher, _purpose(scope, request), [scope.branch.branch_id, scope.revision, scope.now, position])


async def resume(scope: Scope, request: Strict, cursor: str | None, start: Any) -> tuple[Scope, Any]:
    """The view and position that a cursor stands for; with none, this view and `start`."""
    if not cursor:
        return scope, start
    branch_id, revision, now, position = unseal(scope.hasher, _purpose(scope, request), cursor)
    if branch_id != scope.branch.branch_id:
        if scope.call.branch:
            raise Code.INVALID_CURSOR.at("cursor", "belongs to another branch")
        branch = await branch_by_id(scope, scope.space, branch_id)
        require_open(branch, scope.now)
        scope.caller.require_sight(branch.audience, "cursor")
        scope = scope.at(scope.revision, branch)
    scope = scope.at_known(revision)
    scope.now = now
    return scope, position
