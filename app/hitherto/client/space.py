"""A space, or one of its branches."""

import math
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from datetime import date
from typing import Any, Generic, Literal, Self, TypeVar, cast

from msgspec import Struct

from hitherto.client import flows
from hitherto.client.binding import Over, Page, pages, runs
from hitherto.client.flows import Flow, Target
from hitherto.client.transport import AsyncTransport, Transport
from hitherto.wire import actions
from hitherto.wire.actions import Action
from hitherto.wire.base import check_id
from hitherto.wire.branches import Diff, Strategy
from hitherto.wire.changes import Change, Changes
from hitherto.wire.claims import Claim, Evidence, LifecycleName, Memory
from hitherto.wire.codec import convert
from hitherto.wire.entities import Candidates, FoundNames, Resolution, StoredEntity
from hitherto.wire.errors import ConflictError, NotFoundError
from hitherto.wire.explain import Explanation
from hitherto.wire.learning import Brief
from hitherto.wire.recall import Recollection
from hitherto.wire.receipts import Receipt

T = TypeVar("T")
When = date | str | int  # a date, an aware datetime, ISO 8601 text, "now", "today", or epoch milliseconds


class Similar(Struct):
    """A standing claim that a new one may outdate."""

    id: str
    statement: str
    recorded_at: int


class MemoryId(str):
    """A new claim's id. It has `similar` if `remember` was asked for that."""

    similar: list[Similar]


class Handle(Generic[Over]):
    def __init__(self, transport: Over, target: Target, patience: float) -> None:
        self._transport: Over = transport
        self._target = target
        self._patience = patience

    def _call(self, action: Action[Any, T], /, **body: Any) -> Flow[T]:
        idempotency_key = body.pop("idempotency_key", None)
        seconds = body.pop("wait_for_change", 0)
        given = {name: value for name, value in body.items() if value is not None}
        answer = yield from flows.call(
            action, self._target, given, patience=self._patience, key=idempotency_key, wait_for_change=seconds
        )
        response: T = convert(answer, action.response)
        return response

    def _pages(self, action: Action[Any, Any], /, **body: Any) -> Page[Any]:
        def page(cursor: str | None) -> Flow[tuple[Sequence[Any], str | None]]:
            found = yield from self._call(action, **{"limit": 256, **body, "cursor": cursor})
            return found.items, found.next_cursor

        return page


class Space(Handle[Over]):
    """Keyword arguments that a method does not name are the fields of its route, and `idempotency_key`."""

    @runs
    def remember(
        self,
        /,
        text: str,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        value: str | None = None,
        valid_from: When | None = None,
        replaces: str | Sequence[str] = (),
        **fields: Any,
    ) -> Flow[MemoryId]:
        """Store a text as evidence and as a claim. Returns the claim's id."""
        slot = {"subject": subject, "predicate": predicate, "value": value, "valid_from": valid_from}
        ended = [replaces] if isinstance(replaces, str) else list(replaces)
        receipt = yield from self._call(actions.REMEMBER, text=text, replaces=ended or None, **slot | fields)
        result = receipt.result or {}
        if not fields.get("similar"):  # plain text, as some encoders refuse a subclass
            return cast(MemoryId, result["memory_id"])
        id = MemoryId(result["memory_id"])
        id.similar = convert(result.get("similar", []), list[Similar])
        return id

    @runs
    def replace(self, /, id: str, *replaces: str, **fields: Any) -> Flow[Receipt]:
        """Say that the claim `id` ends the others, where it starts."""
        return self._call(actions.REPLACE, id=id, **{"replaces": replaces} | fields)

    @runs
    def observe(
        self,
        /,
        evidence: Sequence[Evidence | Mapping[str, Any]],
        assertions: Sequence[Claim | Mapping[str, Any]] = (),
        **fields: Any,
    ) -> Flow[Receipt]:
        return self._call(actions.OBSERVE, evidence=evidence, assertions=assertions, **fields)

    @runs
    def recall(
        self,
        /,
        query: str = "",
        *,
        subject: str | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
        hops: int | Literal["auto"] | None = None,
        **fields: Any,
    ) -> Flow[Recollection]:
        """What is true now, or was at `valid_at`. Its `context` is ready for a prompt. `hops` follows links."""
        fields |= {"hops": hops} if hops is not None else {}
        return self._call(actions.RECALL, query=query, subject=subject, valid_at=valid_at, known_at=known_at, **fields)

    @runs
    def brief(self, /, **fields: Any) -> Flow[Brief]:
        return self._call(actions.BRIEF, **fields)

    @pages
    def memories(self, /, **filters: Any) -> Page[Memory]:
        """Every claim that matches, in order of id."""
        return self._pages(actions.LIST, **filters)

    @runs
    def changes(
        self,
        /,
        since: When | None = None,
        *,
        cursor: str | None = None,
        wait: float = 0,
        limit: int = 10_000,
        **fields: Any,
    ) -> Flow[Changes]:
        """What has changed since a time or after a cursor, with the statements of the claims.

        If nothing has, it waits for up to `wait` seconds, at most 60. With neither time nor cursor it gives all that
        the feed keeps, or if it waits, what comes next.
        """
        start = "beginning" if since is None and not wait else None
        asked = {"since": since, "cursor": cursor, "start": start, "expand": True, **fields}
        items: list[Change] = []
        while True:
            size, seconds = min(limit - len(items), 256), 0 if items else math.ceil(wait)
            page = yield from self._call(actions.CHANGES, limit=size, wait_for_change=seconds, **asked)
            items += page.items
            if page.caught_up or len(items) >= limit:
                page.items = items
                return page
            asked["cursor"] = page.next_cursor

    @runs
    def get(self, /, id: str, **fields: Any) -> Flow[Memory]:
        return self._call(actions.GET, id=id, **fields)

    @runs
    def explain(self, /, id: str, **fields: Any) -> Flow[Explanation]:
        return self._call(actions.EXPLAIN, id=id, **fields)

    @runs
    def correct(
        self, /, id: str, lifecycle: LifecycleName, reason: str, *, expected_revision: int | None = None, **fields: Any
    ) -> Flow[Receipt]:
        """Without `expected_revision`, it applies to the claim as it is now."""
        user = fields.get("user_id")
        expected = expected_revision or (yield from self._call(actions.GET, id=id, user_id=user)).revision
        body = {"id": id, "lifecycle": lifecycle, "reason": reason, "expected_revision": expected}
        return (yield from self._call(actions.CORRECT, **body | fields))

    @runs
    def settle(self, /, id: str, reason: str, **fields: Any) -> Flow[Receipt]:
        """Say that the disputed claim `id` is right. Its rivals give up the time that they share with it."""
        return self._call(actions.SETTLE, id=id, reason=reason, **fields)

    @runs
    def outcome(
        self, /, task_id: str, *, success: bool, used_memory_ids: Sequence[str], **fields: Any
    ) -> Flow[Receipt]:
        made_up = {"id": fields.get("idempotency_key") or uuid.uuid4().hex}
        return self._call(
            actions.OUTCOME, task_id=task_id, success=success, used_memory_ids=used_memory_ids, **made_up | fields
        )

    @runs
    def forget(self, /, *assertion_ids: str, **fields: Any) -> Flow[Receipt]:
        return self._call(actions.FORGET, **{"assertion_ids": assertion_ids} | fields)

    @runs
    def entity(self, /, name: str, **fields: Any) -> Flow[Resolution]:
        """The entity that a name means."""
        return self._call(actions.ENTITY, id=name, **fields)

    @runs
    def names(self, /, query: str, **fields: Any) -> Flow[FoundNames]:
        """The entities with a name that starts like this, or is spelt much like it."""
        return self._call(actions.NAMES, query=query, **fields)

    @pages
    def entities(self, /, **fields: Any) -> Page[StoredEntity]:
        """Those that were declared, and every subject."""
        return self._pages(actions.ENTITIES, **fields)

    @runs
    def alias(self, /, subject: str, *aliases: str, **fields: Any) -> Flow[Receipt]:
        """Say that the other names mean `subject`."""
        return self._call(actions.ALIAS, subject=subject, **{"aliases": aliases} | fields)

    @runs
    def merge_entity(self, /, name: str, into: str, **fields: Any) -> Flow[Receipt]:
        """Make one entity of two. On a branch, `merge` is the branch's own."""
        return self._call(actions.CORRECT_ENTITY, action="merge", to=into, **{"from": name} | fields)

    @runs
    def unmerge(self, /, name: str, **fields: Any) -> Flow[Receipt]:
        """Part a name from the entity that it was merged into, or is an alias of."""
        return self._call(actions.CORRECT_ENTITY, action="unmerge", **{"from": name} | fields)

    @runs
    def distinct(self, /, name: str, other: str, **fields: Any) -> Flow[Receipt]:
        """Say that two names are never to be merged."""
        return self._call(actions.CORRECT_ENTITY, action="distinct", to=other, **{"from": name} | fields)

    @runs
    def candidates(self, /, name: str, **fields: Any) -> Flow[Candidates]:
        """The entities that may be the same as this one, likeliest first."""
        return self._call(actions.ENTITY_CANDIDATES, id=name, **fields)

    @runs
    def configure(self, /, **config: Any) -> Flow[Receipt]:
        return self._call(actions.CONFIGURE, config=config)

    @runs
    def revision(self) -> Flow[int]:
        """The present revision, for `as_of` or for a fork."""
        return (yield from self._call(actions.INSPECT)).state.revision

    def on(self, branch: str) -> "Space[Over]":
        """A branch that exists already."""
        return Space(self._transport, changed(self._target, branch=branch), self._patience)

    def user(self, user_id: str) -> "Space[Over]":
        """The same space or branch, with every read and write made for this end user."""
        check_id("user_id", user_id or "")  # None would make a handle for nobody
        return Space(self._transport, changed(self._target, user=user_id), self._patience)

    def branch(self, name: str | None = None, **fields: Any) -> "Branch[Over]":
        """A context manager that forks on entry, and discards on exit unless `merge` or `keep` was called."""
        return Branch(self, name or f"scratch-{uuid.uuid4().hex[:12]}", fields)


class Branch(Space[Over]):
    def __init__(self, parent: Space[Over], name: str, fork: Mapping[str, Any]) -> None:
        super().__init__(parent._transport, changed(parent._target, branch=name), parent._patience)
        self.name = name
        self._parent: Space[Over] = parent
        self._fork = fork
        self._kept = False

    def keep(self) -> None:
        """Leave the branch open on exit."""
        self._kept = True

    @runs
    def diff(self, /, **fields: Any) -> Flow[Diff]:
        return self._parent._call(actions.DIFF, id=self.name, **fields)

    @runs
    def merge(self, /, strategy: Strategy = "fail_on_conflict", *, shown_revision: int | None = None) -> Flow[Receipt]:
        """With the `revision` of a diff as `shown_revision`, it merges what that diff showed, or nothing."""
        body = {"id": self.name, "strategy": strategy, "shown_revision": shown_revision}
        receipt = yield from self._parent._call(actions.MERGE, **body)
        self.keep()
        return receipt

    def _enter(self) -> Flow[Self]:
        yield from self._parent._call(actions.FORK, id=self.name, **self._fork)
        return self

    def _exit(self) -> Flow[None]:
        if not self._kept:
            with suppress(NotFoundError, ConflictError):  # it has expired, or was closed some other way
                yield from self._parent._call(actions.DISCARD, id=self.name)

    def __enter__(self: "Branch[Transport]") -> "Branch[Transport]":
        return self._transport.run(self._enter())

    def __exit__(self: "Branch[Transport]", *_: object) -> None:
        self._transport.run(self._exit())

    async def __aenter__(self: "Branch[AsyncTransport]") -> "Branch[AsyncTransport]":
        return await self._transport.run(self._enter())

    async def __aexit__(self: "Branch[AsyncTransport]", *_: object) -> None:
        await self._transport.run(self._exit())
