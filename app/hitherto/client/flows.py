"""What the client does, written once as generators that yield requests and pauses to either transport."""

import random
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from hitherto.wire.actions import DISMISS, Action
from hitherto.wire.base import Json
from hitherto.wire.codec import encode, to_json
from hitherto.wire.errors import Code, HithertoError, error
from hitherto.wire.receipts import UNFINISHED
from hitherto.wire.stamping import stamped
from hitherto.wire.times import format_time

T = TypeVar("T")
_TAIL_BYTES = 4096


@dataclass
class Exchange:
    method: str
    url: str
    params: dict[str, str] = field(default_factory=dict)
    headers: dict[str, bytes] = field(default_factory=dict)
    content: bytes | Iterable[bytes] | None = None
    sink: Callable[[bytes], object] | None = None  # takes a successful response's body as it arrives
    tail: bytes | None = None  # the end of what has arrived for the sink

    def receive(self, chunk: bytes) -> None:
        assert self.sink
        self.sink(chunk)
        self.tail = ((self.tail or b"") + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]


Flow = Generator[Exchange | float, Any, T]  # a float asks for a pause of that many seconds


@dataclass(frozen=True)
class Target:
    """Where an action applies."""

    space: str = ""
    branch: str = ""
    tenant: str = ""
    user: str | None = None  # the end user that every request is for


def call(
    action: Action[Any, Any],
    target: Target,
    body: Mapping[str, Any],
    *,
    patience: float,
    key: str | None = None,
    wait: bool = True,
    wait_for_change: int = 0,
    upload: Callable[[], Iterable[bytes]] | None = None,
    sink: Callable[[bytes], object] | None = None,
    on_progress: Callable[[Json], None] | None = None,
) -> Flow[Any]:
    """Perform an action and return its JSON. With `wait`, a job is followed to its end."""
    exchange = _exchange(action, target, body)
    exchange.sink = sink
    if action.keyed:
        exchange.headers["Idempotency-Key"] = (key or uuid.uuid4().hex).encode()  # one for all the retries
    if not wait or on_progress:
        exchange.headers["Prefer"] = b"wait=0" if wait else b"respond-async"
    if wait_for_change:
        exchange.headers["Prefer"] = b"wait=%d" % wait_for_change
    repeatable = not sink and (action.keyed or action.reads_only)
    answer = yield from _send(exchange, patience, repeatable, upload)
    if exchange.method == "GET" or action is DISMISS or not wait or not isinstance(answer, dict):
        return answer
    pause, hopeful_at = 0.02, time.monotonic()
    while answer.get("phase") in UNFINISHED:
        if on_progress:
            on_progress(answer)
        if answer.get("error_code") != Code.MODEL_UNAVAILABLE:
            hopeful_at = time.monotonic()
        elif time.monotonic() > hopeful_at + patience:  # the job waits for its model for as long as it takes
            message = f"{answer['error_message']}; the request is stored, and its job keeps trying"
            raise Code.MODEL_UNAVAILABLE.error(message, operation_id=answer["id"])
        yield (pause := min(pause * 1.5, 0.5))
        answer = yield from _send(Exchange("GET", exchange.url), patience, repeatable=True)
    if answer.get("phase") in ("failed", "cancelled"):
        details = {**(answer.get("result") or {}), "operation_id": answer["id"]}
        raise error(
            answer["error_code"] or Code.NOT_FOUND, answer["error_message"] or "the job was cancelled", **details
        )
    return answer


def _exchange(action: Action[Any, Any], target: Target, body: Mapping[str, Any]) -> Exchange:
    fields = stamped(action.request, body, target.user)
    endpoints = [(method, path) for method, path in action.endpoints if "{id}" not in path or fields.get("id")]
    if not endpoints:
        raise Code.MISSING_FIELD.at("id", "is required")
    method, path = endpoints[0]
    parts = {"space": target.space, "tenant": target.tenant, "id": fields.pop("id") if "{id}" in path else ""}
    # Dots are escaped too, or an id such as ".." would be taken for a step up the path.
    url = path.format(**{name: quote(str(part), safe="").replace(".", "%2E") for name, part in parts.items()})
    exchange = Exchange(method, url, {"branch": target.branch} if target.branch else {})
    if action.in_query(method):
        given = {name: value for name, value in to_json(fields).items() if value is not None}
        exchange.params |= {name: _query_text(name, value) for name, value in given.items()}
    else:
        exchange.content = encode(fields)
    exchange.headers["Content-Type"] = (action.upload or "application/json").encode()
    return exchange


def _query_text(name: str, value: object) -> str:
    if isinstance(value, int) and name.endswith("_at"):
        return format_time(value)  # in a query, four digits would be read as a year
    return value if isinstance(value, str) else encode(value).decode()


def _send(
    exchange: Exchange, patience: float, repeatable: bool, upload: Callable[[], Iterable[bytes]] | None = None
) -> Flow[Any]:
    """Send until there is an answer, or `patience` seconds have passed. A 202 moves `exchange` to its job."""
    deadline, backoff = time.monotonic() + patience, 0.05
    while True:
        exchange.content = upload() if upload else exchange.content
        response: httpx.Response | httpx.TransportError = yield exchange
        if isinstance(response, httpx.TransportError) and exchange.tail is not None:
            raise _told(exchange.tail.rstrip().rpartition(b"\n")[2]) or Code.UNAVAILABLE.error(
                f"the download broke off: {response}"
            )
        if isinstance(response, httpx.TransportError):
            failure = Code.UNAVAILABLE.error(
                f"cannot reach the server at {response.request.url.netloc.decode()}: {response}"
            )
            again = repeatable or isinstance(response, httpx.ConnectError)
        elif response.is_success:
            exchange.url = response.headers.get("location", exchange.url)
            return None if exchange.sink else msgspec.json.decode(response.content)
        else:
            failure = _refusal(response)
            again = failure.retryable and "operation_id" not in failure.details
        backoff = min(backoff * 2, 4)
        pause = max(failure.retry_after or 0, backoff * random.uniform(0.5, 1))
        if not again or time.monotonic() + pause > deadline:
            raise failure
        yield pause


def _told(body: bytes, retry_after: float | None = None) -> HithertoError | None:
    """The error that these bytes tell of, if they are one of Hitherto's."""
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
        code, message, _ = fields.pop("code"), fields.pop("error"), fields.pop("retryable", None)
    except (msgspec.DecodeError, KeyError):
        return None
    return error(code, message, **fields | {"retry_after": retry_after})


def _refusal(response: httpx.Response) -> HithertoError:
    asked = response.headers.get("retry-after", "")
    retry_after = float(asked) if asked.isdecimal() else None
    code = Code.UNAVAILABLE if response.status_code in (429, 502, 503, 504) else Code.INTERNAL
    foreign = f"the server answered {response.status_code}, and not as Hitherto does"  # a proxy, or another service
    return _told(response.content, retry_after) or code.error(foreign, retry_after=retry_after)


def ping() -> Flow[None]:
    yield from _send(Exchange("GET", "/healthz"), patience=0, repeatable=True)
