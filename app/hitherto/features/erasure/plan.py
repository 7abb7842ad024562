"""What the jobs of an erasure have to do, and how far they have come. None of it is content."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID, uuid4

import msgspec

from hitherto.core.memory.regrouping import Keys
from hitherto.core.queue import JobCursor


class Term(NamedTuple):
    """The key of an exact selector, and the audience to whose items it is limited."""

    key: int
    reader: str | None = None
    user_key: int = 0


class Removing(JobCursor, kw_only=True):
    gives_up, filtered = False, False
    erasure: UUID = msgspec.field(default_factory=uuid4)
    spaces: list[int] = []  # still to do
    shards: list[int] = []  # to scrub afterwards
    counts: dict[str, int] = {}
    # Webhooks are told of each space that was changed, with its revision before that, or else of those that were named.
    changed: list[tuple[int, int]] = []
    named: list[int] = []

    def count(self, counts: Mapping[str, int]) -> None:
        self.counts = dict(Counter(self.counts) + Counter(counts))


class Deleting(Removing, kw_only=True, tag="delete_spaces"):
    tenant: bool = False  # the tenant's own rows are still to go


class Erasing(Removing, kw_only=True, tag="erase"):
    # What to find.
    selects: bool = False  # by the erasure's row in `selector`
    ids: list[int] = []
    terms: list[int] = []
    all_until: int = 0
    ledger: str | None = None  # by the ledger, if set
    source_uid: UUID | None = None  # that of the space which an archive was made from, and not the space's own
    since: int | None = None  # and by every erasure that was asked for since that restore began
    cascades: bool = False  # to the claims that rest on what is found
    keys: bool = False  # it has taken a user's id off an API key
    unsifted: list[int] = []  # spaces that join `spaces` only if they may hold something
    # Where it is in the first of `spaces`.
    other_names: list[Term] = []
    regrouped: Keys = msgspec.field(default_factory=Keys)  # by the entities and aliases that have gone
    stage: str = "begin"
    position: list[int] = []
    passes: int = msgspec.field(default=1, name="pass")
    found: int = 0  # in this pass
    at: int | None = None  # the revision under which the slots to reconcile are listed
