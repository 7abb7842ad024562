"""What a space holds, for a person who has just opened it."""

from msgspec import Struct

from hitherto.wire.base import PageSize, Read
from hitherto.wire.claims import Memory
from hitherto.wire.learning import Count


class AskOverview(Read, kw_only=True):
    limit: PageSize = 10
    cursor: str | None = None


class Overview(Struct, kw_only=True):
    claims: int
    holding: int  # now
    disputed: int
    evidence: int
    records: int
    subjects: list[Count]  # those with the most claims
    subjects_total: int
    users: list[Count]  # likewise
    users_total: int
    items: list[Memory]  # the claims, those that changed last first
    next_cursor: str | None
    revision: int
