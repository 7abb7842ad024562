"""The bodies that an archive may hold of the items about entities. Any other would fail each time that it is read."""

from typing import Any, Literal

from msgspec import Struct

from hitherto.core.memory.model import Item
from hitherto.features.identity.entity_proposals import change_of
from hitherto.wire.base import Json, check_ids
from hitherto.wire.claims import Claim
from hitherto.wire.codec import convert
from hitherto.wire.entities import Curation
from hitherto.wire.entity_proposals import Standing
from hitherto_sql.names import Kind


class _Named(Struct, kw_only=True, forbid_unknown_fields=True):
    entity: str
    reason: str = ""


class _Entity(_Named, kw_only=True):
    name: str
    type: str


class _Alias(_Named, kw_only=True):
    how: Literal["alias", "merge", "distinct"]
    name: str
    is_name: bool = False


class _Opened(Struct):
    revision: int
    at: int


class _Review(Struct):
    principal: str
    reason: str
    actor: str | None
    model: str | None


class _Proposal(Struct, kw_only=True, forbid_unknown_fields=True):
    name: str
    state: Standing
    generation: int
    opened: _Opened
    actor: str | None
    fingerprints: list[str] = []
    review: _Review | None = None


class _EntityProposal(_Proposal, kw_only=True):
    action: Curation
    options: Json
    entity: str | None = None
    model: str | None = None


class _RelationshipProposal(_Proposal, kw_only=True):
    entity: str
    claim: Claim
    data_subjects: list[str]


_BODIES: dict[int, type] = {
    Kind.ENTITY: _Entity,
    Kind.ALIAS: _Alias,
    Kind.MENTION: _Named,
    Kind.SUPPRESSION: _Named,
    Kind.ENTITY_PROPOSAL: _EntityProposal,
    Kind.RELATIONSHIP_PROPOSAL: _RelationshipProposal,
}


def check_body(item: Item) -> None:
    body: Any = convert(item.sent, _BODIES[item.kind])
    names = [item.body[field] for field in ("name", "entity") if field in item.body]
    check_ids("a name in the archive", names)
    if item.kind == Kind.ENTITY_PROPOSAL:
        change_of(item).check()
    if isinstance(body, _Proposal) and (
        len(body.fingerprints) not in (0, len(names)) or (body.state != "open" and not body.review)
    ):
        raise ValueError
