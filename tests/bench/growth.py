"""How costs grow with a space: `python -m tests.bench.growth SMALL LARGE`."""

import asyncio
import sys
import time
from random import Random
from statistics import mean
from unittest.mock import patch

from hitherto.features.recall import arms
from tests.bench.measure import Wire, filled, medians, report, running, synthetic, words
from tests.support.api import observation
from tests.support.tracing import tracing


async def share_best_first(deployment, space):
    """How often the shortcut for common words leaves the best match first. Half of the questions quote a claim."""
    right = []
    async with tracing(deployment, space) as trace:

        async def found(query, limit):
            ran = await trace("recall", {"query": query, "limit": limit})
            return [statement for statement in ran if statement.name == "best_by_words"][-1].rows

        for turn in range(200):
            quoted = Random(turn).sample(words(Random(turn * 7919 % 2000 * 5 + 4), 8).split(), 3)
            query = words(Random(turn), 3) if turn % 2 else " ".join(quoted)
            with patch.object(arms, "_SMALL", 2**62):
                exact = {row["item_id"]: row["score"] for row in await found(query, 256)}
            if exact:
                right.append(exact.get((await found(query, 10))[0]["item_id"], 0) >= 0.999 * max(exact.values()))
    return mean(right)


def main(small=10_000, large=100_000):
    # Apart, so that the small space does not share the large one's indexes.
    with running() as first, running() as second:
        wires = {}
        for service, size in [(first, small), (second, large)]:
            started = time.perf_counter()
            wires[size] = Wire(filled(*service, size))
            rate = size / (time.perf_counter() - started)
            stored = service[0].sql("SELECT pg_database_size(current_database())")[0][0] / 2**20
            print(f"{size} claims: made, loaded and vacuumed at {rate:.0f} a second, {stored:.0f} MB", flush=True)

        def compare(what, path, body, most):
            works = [lambda turn, size=size: wires[size].post(path, body(turn, size)) for size in wires]
            report(f"{what}, {small} -> {large} claims", *medians(*works), most if large == 10 * small else None)

        def some(turn, size):
            return turn * 7919 % size

        def newer(turn, size):
            return observation(
                synthetic(
                    some(turn, size),
                    id=f"n{turn}",
                    value="new",
                    valid_from=2 * 10**12 + turn,
                    evidence=[{"id": f"ev-n{turn}"}],
                )
            )

        compare("Subject recall", "/recall", lambda turn, size: {"subject": f"service{some(turn, size) // 5}"}, 1.3)
        compare("Recall by words", "/recall", lambda turn, _: {"query": words(Random(turn), 4), "limit": 10}, 4)
        compare("Explain", "/explain", lambda turn, size: {"id": f"c{some(turn, size)}"}, 1.3)
        compare("Observe", "/observations", newer, 1.3)
        for (deployment, _), size in [(first, small), (second, large)]:
            share = asyncio.run(share_best_first(deployment, wires[size].api))
            print(f"Recall by words, {size} claims: the best match of a full scoring is first in {share:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
