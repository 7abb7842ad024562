"""What an action is. actions.py has the table of them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from hitherto.wire.base import Strict
from hitherto.wire.spaces import MAX_INPUT_BYTES

Request = TypeVar("Request", bound=Strict)
Response = TypeVar("Response")

SPACE = "/memory/v1/spaces/{space}"
ACTIONS: dict[str, "Action[Any, Any]"] = {}


@dataclass
class Download:
    """A response that is streamed."""

    chunks: AsyncIterator[bytes]
    media_type: str | None = None  # by default the action's


@dataclass(frozen=True, eq=False)
class Action(Generic[Request, Response]):
    name: str
    routes: str  # "METHOD path", the usual one first, parted by commas; "~" stands for the space
    request: type[Request]
    response: type[Response]
    grants: str  # any one of these will do, and admin always does; "operator" is the operator's key
    summary: str
    status: int = 200
    keyed: bool = False  # takes an Idempotency-Key, and needs one if it answers with a receipt
    destructive: bool = False
    max_body: int = MAX_INPUT_BYTES
    upload: str | None = None  # the media type of a streamed body; the request is then in the query
    download: str | None = None  # the media types of a streamed response, the usual one first

    def __post_init__(self) -> None:
        ACTIONS[self.name] = self

    @property
    def endpoints(self) -> list[tuple[str, str]]:
        pairs = (route.split() for route in self.routes.split(", "))
        return [(method, path.replace("~", SPACE)) for method, path in pairs]

    @property
    def reads_only(self) -> bool:
        return self.routes.startswith("GET") or self.grants.startswith("read")

    def in_query(self, method: str) -> bool:
        return method in ("GET", "DELETE") or self.upload is not None
