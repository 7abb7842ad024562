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

# The best score of all, and that of the claim $3. The fifth version of each subject is the one that holds.
FULL_SCORING = """
    WITH totals AS (
        SELECT (usage -> 'documents')::float8 AS items, (usage -> 'words')::float8 AS words
        FROM space WHERE space_id = $2
    ), matches AS (
        SELECT *, count(*) OVER (PARTITION BY term)::float8 AS with_term FROM posting WHERE term = ANY ($1)
    ), best AS (
        SELECT item_id, sum(ln(1 + (items - with_term + 0.5) / (with_term + 0.5))
                            * count * 2.2 / (count + 0.84 + 0.36 * length * items / words)) AS score
        FROM matches, totals GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT 2000
    )
    SELECT max(score), max(score) FILTER (WHERE name = $3) FROM best JOIN item USING (item_id) WHERE name ~ '[49]$'"""


async def share_best_first(deployment, space, count=40):
    """How often the first match is the best of a full scoring in SQL. Half of the questions quote a claim."""
    right = []
    async with tracing(deployment, space) as trace:
        for turn in range(count):
            quoted = Random(turn).sample(words(Random(turn * 7919 % 2000 * 5 + 4), 8).split(), 3)
            query = words(Random(turn), 3) if turn % 2 else " ".join(quoted)
            with patch.object(arms, "postings_of", wraps=arms.postings_of) as asked:
                await trace("recall", {"query": query, "limit": 10})
            scope, terms, _ = asked.call_args.args
            if items := trace.answer["items"]:
                first = items[0]["memory"]["assertion"]["id"]
                [(best, found)] = await asyncio.to_thread(
                    deployment.sql, FULL_SCORING, terms, scope.space.space_id, first
                )
                right.append(found >= best * (1 - 1e-9))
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
            report(f"{what}, {small} -> {large} claims", *medians(*works), most)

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
        compare("Recall by words", "/recall", lambda turn, _: {"query": words(Random(turn), 4), "limit": 10}, 3)
        compare("Brief", "/brief", lambda *_: {}, 2)
        compare("Recall with no question", "/recall", lambda *_: {"limit": 10}, 2)
        compare("Explain", "/explain", lambda turn, size: {"id": f"c{some(turn, size)}"}, 1.3)
        for (deployment, _), size in [(first, small), (second, large)]:
            share = asyncio.run(share_best_first(deployment, wires[size].api))
            print(f"Recall by words, {size} claims: the best match of a full scoring is first in {share:.1%}")
        wires = {size: Wire(wire.api) for size, wire in wires.items()}  # the server has closed the idle connections
        compare("Observe", "/observations", newer, 1.3)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
