"""Webhooks: where a tenant wants to hear of changes, what it is told, and how each delivery went."""

from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from hitherto.wire.base import Ids, Page, Strict
from hitherto.wire.errors import Code
from hitherto.wire.spaces import check_space_names

EventType = Literal["claim.added", "claim.ended", "claim.disputed", "branch.merged", "erasure.succeeded", "job.failed"]
EVENT_TYPES: list[EventType] = [*get_args(EventType)]
MAX_WEBHOOKS = 16  # of one tenant


class CreateWebhook(Strict, kw_only=True):
    url: Annotated[str, Meta(max_length=2048)]
    events: Annotated[list[EventType], Meta(min_length=1, max_length=64, description="By default all.")] | None = None
    spaces: Annotated[Ids, Meta(description="By default all that the key may use.")] | None = None

    def check(self, at: str = "") -> None:
        check_space_names(self.spaces)
        try:
            url = urlsplit(self.url)
            is_whole = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_whole = False
        if not is_whole or not self.url.isprintable() or " " in self.url:
            raise Code.INVALID_REQUEST.at("url", "must be a whole URL that begins with https:// or http://")
        if "@" in url.netloc:
            raise Code.INVALID_REQUEST.at("url", "cannot hold a user or a password; check the signature instead")


class NewWebhook(Struct):
    id: str
    secret: str


class Webhook(Struct, kw_only=True):
    id: str
    url: str
    events: list[EventType]
    spaces: list[str] | None
    created_at: int


class Webhooks(Struct):
    items: list[Webhook]


class EventData(Struct, kw_only=True, omit_defaults=True):
    """Where to look. The first three are null if the event is about no space that still exists."""

    space: str | None
    revision: int | None
    cursor: str | None  # into the feed, from just before the event
    branch: str | None = None  # whose feed that is, unless it is main's
    merged_branch: str | None = None
    erasure_id: str | None = None
    operation_id: str | None = None
    error_code: str | None = None


class Event(Struct, kw_only=True):
    """The body that a webhook's URL is sent."""

    type: EventType
    timestamp: str  # ISO 8601, as the Standard Webhooks specification asks
    data: EventData


class ListDeliveries(Page, kw_only=True):
    id: str = ""


class Delivery(Struct, kw_only=True):
    id: str  # the header webhook-id, which is the same on each attempt
    event: Event
    phase: Literal["pending", "succeeded", "failed"]
    attempts: int
    created_at: int
    attempted_at: int | None
    next_retry_at: int | None
    status: int | None  # of the receiver's last answer
    error: str | None


class Deliveries(Struct, kw_only=True):
    items: list[Delivery]
    next_cursor: str | None
