"""The OpenAI-compatible endpoints that the operator has named. A tenant can pick one, never give a URL."""

import asyncio
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, Literal

import httpx
import msgspec

from hitherto.settings import Endpoint
from hitherto.wire.errors import Code, UnavailableError
from hitherto.wire.spaces import Model

_MAX_ANSWER_BYTES = 64 * 2**20
_LEAST_PAUSE, _MOST_PAUSE = 1, 60  # seconds, for an endpoint that does not say when it will be back
_BUSY = (408, 409, 425, 429, 502, 503, 504, 529)
_ADVICE = {
    401: "check its api_key",
    402: "check the account's credit",
    403: "check what its api_key may use",
    404: "check its url and the model's name",
}
_TOO_LONG = re.compile(rb"context[ _](length|size|window)|(prompt|input) is too long", re.IGNORECASE)
_RETRY_DELAY = re.compile(rb'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')

# An outage passes by itself. A lasting fault needs a person. Of a chance fault, only another attempt can tell.
Fault = Literal["outage", "lasting", "chance"]


class ModelError(UnavailableError):
    """A model gave nothing of use. The message repeats nothing of its answer, which may quote the request."""

    answered: int | None = None  # the HTTP status
    too_long = False  # it said that the input does not fit

    def __init__(self, message: str, fault: Fault = "chance", retry_after: float | None = None) -> None:
        super().__init__(Code.MODEL_UNAVAILABLE, message, retry_after=retry_after)
        self.fault = fault


class Endpoints:
    def __init__(self, named: Mapping[str, Endpoint]) -> None:
        self.named = named
        self._out_since: dict[tuple[str, str | None], float] = {}  # by endpoint and model

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        # A limit on connections would let one slow endpoint take those of the others.
        return httpx.AsyncClient(timeout=None, limits=httpx.Limits(max_keepalive_connections=20))

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    def check(self, model: Model, path: str) -> None:
        if not (endpoint := self.named.get(model.provider)):
            offered = ", ".join(self.named) or "none"
            problem = f"must name an endpoint that the operator has configured; these are: {offered}"
            raise Code.CAPABILITY_UNAVAILABLE.at(f"{path}.provider", problem)
        if endpoint.models is not None and model.model not in endpoint.models:
            raise Code.CAPABILITY_UNAVAILABLE.at(f"{path}.model", f"must be one of {', '.join(endpoint.models)}")

    def get(self, name: str) -> Endpoint:
        if not (endpoint := self.named.get(name)):
            raise ModelError(f"the endpoint {name} is no longer configured")
        return endpoint

    async def ask(self, name: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """The JSON of a successful answer to a POST, or with no body to a GET."""
        key = name, body["model"] if body else None
        try:
            answer = await self._exchange(name, path, body)
        except ModelError as failure:
            if failure.fault == "outage":  # the longer it has lasted, the longer the pause
                lasted = time.monotonic() - self._out_since.setdefault(key, time.monotonic())
                failure.retry_after = failure.retry_after or min(max(lasted / 2, _LEAST_PAUSE), _MOST_PAUSE)
            raise
        self._out_since.pop(key, None)
        return answer

    async def _exchange(self, name: str, path: str, body: Mapping[str, Any] | None) -> Any:
        endpoint, content = self.get(name), bytearray()
        try:
            async with (
                asyncio.timeout(endpoint.timeout),  # for the whole call, as some keep it open with blank lines
                self._client.stream(**_request(endpoint, path, body)) as answer,
            ):
                async for chunk in answer.aiter_bytes():
                    content += chunk
                    if len(content) > _MAX_ANSWER_BYTES:
                        raise ModelError(f"the endpoint {name} gave too long an answer")
        except TimeoutError:
            raise ModelError(f"the endpoint {name} did not answer within {endpoint.timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as failure:
            is_out = isinstance(failure, httpx.NetworkError | httpx.RemoteProtocolError | httpx.ProxyError)
            message = f"the endpoint {name} could not be reached ({type(failure).__name__})"
            raise ModelError(message, "outage" if is_out else "chance") from None
        if not answer.is_success:
            raise _refusal(name, answer, content)
        try:
            return msgspec.json.decode(content)
        except (ValueError, RecursionError):
            raise ModelError(f"the endpoint {name} did not answer with JSON") from None


def _request(endpoint: Endpoint, path: str, body: Mapping[str, Any] | None) -> dict[str, Any]:
    base, mark, query = endpoint.url.partition("?")
    headers = httpx.Headers({"Authorization": f"Bearer {endpoint.api_key.strip()}"} if endpoint.api_key else {})
    headers.update(endpoint.headers)
    request = {"method": "GET", "url": f"{base.rstrip('/')}/{path}{mark}{query}", "headers": headers}
    if body is None:
        return request
    fields = {name: value for name, value in {**body, **endpoint.body}.items() if value is not None}
    return request | {"method": "POST", "json": fields}


def _refusal(name: str, answer: httpx.Response, content: bytearray) -> ModelError:
    status = answer.status_code
    fault: Fault = "outage" if status in _BUSY else "chance" if status >= 500 and status != 501 else "lasting"
    advice = f"; {_ADVICE[status]}" if status in _ADVICE else ""
    failure = ModelError(f"the endpoint {name} answered {status}{advice}", fault, _retry_after(answer, content))
    failure.answered, failure.too_long = status, status == 413 or bool(_TOO_LONG.search(content))
    return failure


def _retry_after(answer: httpx.Response, content: bytearray) -> float | None:
    """Google's APIs say it in the body."""
    in_body = _RETRY_DELAY.search(content)
    asked = answer.headers.get("retry-after", in_body[1].decode() if in_body else "")
    try:
        seconds = float(asked) if asked[:1].isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 0), 3600)
