"""How costs grow with a space: `python -m tests.bench.growth SMALL LARGE`."""

import sys
import time
from random import Random

from tests.bench.measure import Wire, filled, medians, report, running, synthetic, words
from tests.support.api import observation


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


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
