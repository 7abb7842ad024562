"""From a tool's arguments to the actions that answer it. It supplies what a model cannot be expected to know."""

import re
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from hitherto.agents.mcp.offered import AnyAction, needs_space
from hitherto.agents.mcp.slips import mend
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.codec import canonical
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.spaces import IN_PASSING
from hitherto.wire.stamping import stamped

# What a route requires and its tool does not.
FILLED_IN: dict[AnyAction, tuple[str, ...]] = {
    actions.CORRECT: ("expected_revision",),
    actions.OUTCOME: ("id", "task_id", "used_memory_ids"),
}
NO_MEMORY_YET: Json = {"context": "", "omitted": 0}

_SIMILAR = 3
_RACES = 4
_EARLIER_REVISIONS = 16
_BRACKETED = re.compile(r"\s*\[(.+)]\s*")
_CLAIM_IDS = ("replaces", "assertion_ids", "used_memory_ids", "memory_ids", "memory_id", "target_id")
_ID_IS_A_CLAIMS = ("get", "explain", "history", "usage", "correct", "replace", "pin")


class ToolCall(NamedTuple):
    action: AnyAction
    space: str
    branch: str
    key: str
    body: Json

    def reading(self, action: AnyAction, **body: Any) -> "ToolCall":
        """A read of the same memory."""
        user = {"user_id": self.body["user_id"]} if "user_id" in self.body else {}
        return self._replace(action=action, body=body | user)


Perform = Callable[[ToolCall], Awaitable[Any]]  # gives JSON or text


def read_call(action: AnyAction, arguments: Json, default_space: str | None, user: str | None) -> ToolCall:
    given, taken = dict(arguments), {}
    for name in ("space", "branch") * needs_space(action) + ("idempotency_key",) * action.keyed:
        value = given.pop(name, None)
        taken[name] = str(value) if type(value) is int else value or ""
        if not isinstance(taken[name], str):
            raise Code.UNEXPECTED_TOKEN.at(name, "must be text")
    space = taken.get("space") or default_space or ""
    if needs_space(action) and not space:
        raise Code.MISSING_FIELD.at("space", "is required; give the name of the memory to use")
    key = taken.get("idempotency_key") or uuid.uuid4().hex
    body = stamped(action.request, mend(given, action.request), user)
    body = {name: value for name, value in body.items() if value != "" or name not in FILLED_IN.get(action, ())}
    return ToolCall(action, space, taken.get("branch", ""), key, _defaults(action, body, key) | body)


def _defaults(action: AnyAction, body: Json, key: str) -> Json:
    """None depends on the clock or on chance, so a retry under the same key is the same request."""
    if action is actions.REMEMBER:
        return {"similar": _SIMILAR}
    if action is actions.RECALL and not body.get("graph"):
        return {"hops": "auto"}
    if action is actions.CORRECT and body.get("lifecycle") == "superseded":
        return {"ended_at": "now"}
    if action is actions.OUTCOME:
        name = "o" + sha256(canonical([key, body])).hexdigest()[:14]
        return {"id": name, "task_id": name, "used_memory_ids": []}
    return {}


async def without_brackets(perform: Perform, call: ToolCall) -> ToolCall:
    """A line of context shows an id as `[id]`. An id may have brackets of its own, so that is looked for first."""

    async def bare(id: Any) -> Any:
        if isinstance(id, list):
            return [await bare(member) for member in id] if all(isinstance(member, str) for member in id) else id
        if not (isinstance(id, str) and (found := _BRACKETED.fullmatch(id))):
            return id
        try:
            await perform(call.reading(actions.GET, id=id))
        except HithertoError as failure:
            if failure.retryable:
                raise
            return found[1]
        return id

    names = (*_CLAIM_IDS, *["id"] * (call.action.name in _ID_IS_A_CLAIMS))
    return call._replace(body=call.body | {name: await bare(call.body[name]) for name in names if name in call.body})


async def answer(perform: Perform, call: ToolCall) -> Any:
    if call.action is actions.CORRECT and "expected_revision" not in call.body and "id" in call.body:
        return await _correct_as_it_is(perform, call)
    try:
        return await perform(call)
    except HithertoError as failure:
        if failure.code != Code.SPACE_NOT_FOUND or call.branch:
            raise
        if call.action in (actions.RECALL, actions.BRIEF):
            return NO_MEMORY_YET
        if call.action not in (actions.REMEMBER, actions.OBSERVE, actions.OUTCOME):
            raise
    with suppress(HithertoError):  # an agent has no tool to create a space, so its first write does, if its key may
        await perform(ToolCall(actions.CREATE, "", "", uuid.uuid4().hex, {"space": call.space, "config": IN_PASSING}))
    return await perform(call)


async def _correct_as_it_is(perform: Perform, call: ToolCall) -> Any:
    races = 0
    while True:
        memory = await perform(call.reading(actions.GET, id=call.body["id"]))
        try:
            return await perform(_expecting(call, memory))
        except HithertoError as failure:
            if failure.code == Code.IDEMPOTENCY_CONFLICT and (receipt := await _replayed(perform, call)):
                return receipt
            if failure.code != Code.REVISION_CONFLICT or (races := races + 1) > _RACES:
                raise


async def _replayed(perform: Perform, call: ToolCall) -> Any:
    """If this is a retry, the first try expected an earlier revision. The key is used, so none of these can write."""
    states: list[Json] = []
    page: Json = {"next_cursor": None}
    while not states or page["next_cursor"]:
        page = await perform(call.reading(actions.HISTORY, id=call.body["id"], limit=256, cursor=page["next_cursor"]))
        states = [*states, *page["items"]][-_EARLIER_REVISIONS:]
    for state in reversed(states):
        try:
            return await perform(_expecting(call, state))
        except HithertoError as failure:
            if failure.code != Code.IDEMPOTENCY_CONFLICT:
                raise
    return None


def _expecting(call: ToolCall, memory: Json) -> ToolCall:
    return call._replace(body=call.body | {"expected_revision": memory["revision"]})
