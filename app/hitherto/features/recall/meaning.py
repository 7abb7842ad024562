"""The vector of a question, which a model may take long to give."""

import asyncio
import time
from contextlib import AsyncExitStack

from hitherto.core.embedders import Parts, embed
from hitherto.core.memory.scope import Scope, reading_again
from hitherto.core.memory.vectors import embeds_on_server
from hitherto.infra.endpoints import ModelError
from hitherto.wire.errors import HithertoError
from hitherto.wire.spaces import Model

_HOLD_SECONDS = 0.02  # enough for the built-in model, unless it has a queue
_EMBED_SECONDS = 15
_LONG_SECONDS, _REST_SECONDS = 5, 30

_resting: dict[tuple[int, str, str], tuple[float, str]] = {}  # by tenant and model: until when, and why


async def embed_question(
    transaction: AsyncExitStack, scope: Scope, text: str, warnings: list[str]
) -> tuple[Scope, list[float] | None]:
    """The scope to go on with, and the vector if the server can make one.

    A slow model must not hold a connection. So after a moment `transaction`, in which `scope` was opened, is
    closed, and the same view is opened in it again once the model has answered.
    """
    embedding = scope.space.vectors.active
    if not (embedding.model and embeds_on_server(embedding)):
        return scope, None
    working = asyncio.create_task(_embed(scope, embedding.model, text, warnings))
    try:
        await asyncio.wait([working], timeout=_HOLD_SECONDS)
        if working.done():
            return scope, working.result()
        await transaction.aclose()
        vector = await working
    finally:
        working.cancel()
    later = await transaction.enter_async_context(reading_again(scope))
    return later, vector if later.space.vectors.active.generation == embedding.generation else None


async def _embed(scope: Scope, model: Model, text: str, warnings: list[str]) -> list[float] | None:
    """None if the model fails, for words alone are a better answer than an error."""
    try:
        parts = await _parts(scope, model, text)
    except HithertoError as failure:
        warnings.append(f"searched by words only: {failure.message}")
        return None
    return parts[0] if len(parts) == 1 else [sum(numbers) for numbers in zip(*parts, strict=True)]


async def _parts(scope: Scope, model: Model, text: str) -> Parts:
    """A model that has kept one question waiting in vain is left alone for a while."""
    key, started = (scope.caller.tenant_id, model.provider, model.model), time.monotonic()
    if (rest := _resting.get(key)) and started < rest[0]:
        raise ModelError(rest[1])
    try:
        async with asyncio.timeout(_EMBED_SECONDS):
            [parts] = await embed(scope.call.service, model, [text], hurried=True)
    except (HithertoError, TimeoutError) as failure:
        slow = f"the embedder {model.model} of {model.provider} did not answer within {_EMBED_SECONDS} s"
        cause = failure.message if isinstance(failure, HithertoError) else slow
        if time.monotonic() - started > _LONG_SECONDS:
            _resting[key] = time.monotonic() + _REST_SECONDS, cause
        raise ModelError(cause) from None
    if not parts:
        raise ModelError(f"the endpoint {model.provider} refused the question")
    return parts
