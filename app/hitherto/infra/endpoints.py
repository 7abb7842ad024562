"""The OpenAI-compatible endpoints that the operator has named. A tenant can pick one, never give a URL."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx
import msgspec

from hitherto.settings import Endpoint
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.spaces import Model

_MAX_ANSWER_BYTES = 64 * 2**20


class Endpoints:
    def __init__(self, named: Mapping[str, Endpoint]) -> None:
        self.named = named

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient()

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

    async def post(self, name: str, path: str, body: Mapping[str, Any]) -> Any:
        """The JSON of a successful answer. An error repeats nothing of the answer, which may quote the request."""
        if not (endpoint := self.named.get(name)):
            raise _failure(name, "is no longer configured")
        headers = {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
        url, content = f"{endpoint.url.rstrip('/')}/{path}", bytearray()
        try:
            async with self._client.stream("POST", url, json=body, headers=headers, timeout=endpoint.timeout) as answer:
                if not answer.is_success:
                    failure = _failure(name, f"answered {answer.status_code}", _retry_after(answer))
                    failure.details["endpoint_status"] = answer.status_code
                    raise failure
                async for chunk in answer.aiter_bytes():
                    content += chunk
                    if len(content) > _MAX_ANSWER_BYTES:
                        raise _failure(name, "gave too long an answer")
            return msgspec.json.decode(content)
        except httpx.TimeoutException:
            raise _failure(name, f"did not answer within {endpoint.timeout:g} s") from None
        except httpx.HTTPError as failure:
            raise _failure(name, f"could not be reached ({type(failure).__name__})") from None
        except (ValueError, RecursionError):
            raise _failure(name, "did not answer with JSON") from None


def _failure(name: str, what: str, retry_after: float | None = None) -> HithertoError:
    return Code.MODEL_UNAVAILABLE.error(f"the endpoint {name} {what}", retry_after=retry_after)


def _retry_after(answer: httpx.Response) -> float | None:
    asked = answer.headers.get("retry-after", "")
    try:
        seconds = float(asked) if asked[:1].isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 0), 3600)
