"""ChronoVec's native index, in memory, probing the fewest pages that reach the recall asked for."""

from bisect import bisect_left
from contextlib import contextmanager

import chronovec
import numpy
from peer_common import serve, share_found


@contextmanager
def prepare(path, queries, nearest, least):
    vectors, queries = numpy.load(path), numpy.array(queries, dtype=numpy.float32)
    index = chronovec.Index(vectors.shape[1], metric="cosine")
    index.insert_many(numpy.arange(len(vectors)), vectors)

    def search(number, nprobe):
        return [int(found.id) for found in index.search(queries[number], 10, nprobe=nprobe)]

    def is_enough(nprobe):
        return share_found([search(number, nprobe) for number in range(len(queries))], nearest) >= least

    most = 1
    while most < 4096 and not is_enough(most):
        most *= 2
    fewest = bisect_left(range(most), True, most // 2 + 1, key=is_enough)
    yield {"search": lambda number: search(number, fewest)}


if __name__ == "__main__":
    serve(prepare)
