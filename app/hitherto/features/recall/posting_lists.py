"""Each term's postings, from what the process has kept and what has been stored since."""

from collections.abc import Collection

from hitherto.core.memory.scope import Scope
from hitherto.features.recall.bm25 import NO_POSTINGS, Postings
from hitherto.features.recall.kept import WEIGHT_A_BYTE, keep, kept


async def postings_of(scope: Scope, terms: Collection[int], corpora: list[int] | None) -> dict[int, Postings]:
    """Of the items in these corpora, or in all. Their ids count from the start of the space."""
    space, readers = scope.space, tuple(corpora or ())
    known = {term: kept(scope, (readers, term), NO_POSTINGS) for term in terms}
    found = {term: postings.up_to(space.last_id - space.main_id) for term, (postings, _) in known.items()}
    if behind := {term: read_to for term, (_, read_to) in known.items() if read_to < space.last_id}:
        values = {"terms": list(behind), "afters": list(behind.values()), "last_id": space.last_id}
        rows = await scope.fetch("postings_after", corpora=corpora, **values)
        for term, packed in rows:
            found[term] = found[term].followed_by(packed)
            committed = found[term].up_to(space.committed_id - space.main_id)
            keep(scope, (readers, term), committed, space.committed_id, committed.packed.nbytes)
        scope.weigh(int(sum(len(packed or b"") for _, packed in rows) * WEIGHT_A_BYTE))
    return found
