"""ChronoVec's native index, in memory, probing the fewest pages that reach the recall asked for."""

from bisect import bisect_left

import chronovec
import numpy
from peer_common import answer, share_found, timed


def measure(path, queries, nearest, least):
    vectors, queries = numpy.load(path), numpy.array(queries, dtype=numpy.float32)
    index = chronovec.Index(vectors.shape[1], metric="cosine")
    index.insert_many(numpy.arange(len(vectors)), vectors)

    def run(nprobe):
        ms, results = timed(lambda query: index.search(query, 10, nprobe=nprobe), queries)
        return {"ms": ms, "nprobe": nprobe, "recall": share_found([[r.id for r in some] for some in results], nearest)}

    most = 1
    while most < 4096 and run(most)["recall"] < least:
        most *= 2
    return run(bisect_left(range(most), True, most // 2 + 1, key=lambda nprobe: run(nprobe)["recall"] >= least))


if __name__ == "__main__":
    answer(measure)
