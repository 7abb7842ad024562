"""The vector of a question, which a model may take long to give."""

import asyncio
from contextlib import AsyncExitStack

from hitherto.core.call import Service
from hitherto.core.embedders import embed
from hitherto.core.memory.scope import Scope, reading_again
from hitherto.core.memory.vectors import embeds_on_server
from hitherto.wire.errors import HithertoError
from hitherto.wire.spaces import Model

_HOLD_SECONDS = 0.02  # enough for the built-in model, unless it has a queue
_EMBED_SECONDS = 15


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
    working = asyncio.create_task(_embed(scope.call.service, embedding.model, text, warnings))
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


async def _embed(service: Service, model: Model, text: str, warnings: list[str]) -> list[float] | None:
    """None if the model fails, for words alone are a better answer than an error."""
    try:
        async with asyncio.timeout(_EMBED_SECONDS):
            [parts] = await embed(service, model, [text])
    except (HithertoError, TimeoutError) as failure:
        cause = failure.message if isinstance(failure, HithertoError) else "the embedder was too slow"
        warnings.append(f"searched by words only: {cause}")
        return None
    return parts[0] if len(parts) == 1 else [sum(numbers) for numbers in zip(*parts, strict=True)]
