"""Judging the claims of a small write inside it, so that their hints hold as soon as it is answered."""

import asyncio
import time
from collections.abc import Sequence

from hitherto.core.call import Service
from hitherto.core.embedders import BUILTIN, embed
from hitherto.core.memory.model import Draft
from hitherto.core.memory.vectors import embeds_on_server, insert_vectors
from hitherto.core.memory.write import NotReadyError, Write
from hitherto.features.hints.job import judge_later
from hitherto.features.hints.judge import POSSIBLE
from hitherto.features.hints.rivals import hints_among, judge_claim, needs_judging, store_hints
from hitherto.wire.errors import HithertoError
from hitherto_sql.names import Kind

_MOST_CLAIMS = 64
_MOST_EMBEDDED = 16_384  # characters
_HOLD_SECONDS = 0.05  # enough for a sentence, once the model is loaded
_WAIT_SECONDS = 10
_REST_SECONDS = 60  # after the model has failed, so that not every write waits for it


async def follow_up(write: Write) -> None:
    """It runs before the embedding's follow-up, which then finds the vectors made."""
    config = write.config
    if write.old_config and config.features.outdated_hints and not write.old_config.features.outdated_hints:
        await judge_later(write, write.space.main_id)
    claims = [draft for draft in write.stored if draft.item.kind == Kind.CLAIM]
    claims = [draft for draft in claims if write.similar or needs_judging(config, draft.item)]
    if not claims:
        return None
    before = claims[0].item.item_id - 1
    if len(claims) > _MOST_CLAIMS:
        return await judge_later(write, before)
    embedding = write.space.vectors.active
    if embedding.model == BUILTIN:
        claims = await _embedded(write, claims)
    states = await write.unfiltered.states(draft.item.item_id for draft in claims)  # as reconciled
    hints = []
    for item, _, vector in claims:
        judged = await judge_claim(write, states[item.item_id], item, vector)
        hints += hints_among(judged) if needs_judging(config, item) else []
        if write.similar and write.report.result:
            older = [one.older.item_id for one in judged if one.score >= POSSIBLE]
            write.report.result["similar_ids"] = [i for i in older if i != item.item_id][: write.similar]
    await store_hints(write, hints)
    lacks_vectors = embedding.waiting or not all(draft.vector for draft in claims)
    if embeds_on_server(embedding) and lacks_vectors and config.features.outdated_hints:
        await judge_later(write, before)


class _Embedder:
    """The built-in model of this process, which has to be loaded, and the first time fetched."""

    rests_until = 0.0

    async def make(self, service: Service, texts: Sequence[str]) -> dict[str, list[list[float]]]:
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                return dict(zip(texts, await embed(service, BUILTIN, texts), strict=True))
        except (HithertoError, TimeoutError):
            self.rests_until = time.monotonic() + _REST_SECONDS
            return {}


_embedder = _Embedder()


async def _embedded(write: Write, claims: list[Draft]) -> list[Draft]:
    """The claims with their vectors, which are stored too. Those that the model fails on are left to a worker."""
    call, texts = write.call, [draft.item.body["statement"] for draft in claims if not draft.vector]
    if call.vectors is not None:
        made = call.vectors
    elif not texts or sum(map(len, texts)) > _MOST_EMBEDDED or time.monotonic() < _embedder.rests_until:
        return claims
    else:
        making = asyncio.create_task(_embedder.make(call.service, texts))
        await asyncio.wait([making], timeout=_HOLD_SECONDS)
        if write.request_hash and not making.done():  # a job's step cannot be done again, and keeps no caller waiting
            raise NotReadyError(making)
        made = await making
    parts = {d.item.item_id: found for d in claims if not d.vector and (found := made.get(d.item.body["statement"]))}
    await insert_vectors(write, write.space.vectors.active.generation, parts, within_quota=False)

    def with_vector(draft: Draft) -> Draft:
        return draft._replace(vector=parts[draft.item.item_id][0]) if draft.item.item_id in parts else draft

    write.stored = list(map(with_vector, write.stored))
    return list(map(with_vector, claims))
