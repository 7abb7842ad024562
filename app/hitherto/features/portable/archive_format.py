"""The archive: JSON Lines, from a header through these rows to a manifest. docs/files.md describes it.

Ids count from the start of their space. Keyed hashes are left out, as another server has another key; only
tombstones, which cannot be made again, are kept.
"""

from typing import Annotated, Any, Literal
from uuid import UUID

from msgspec import Meta, Struct

from hitherto.core.memory.identity import Meant
from hitherto.core.memory.model import ID_BITS
from hitherto.wire.spaces import Config
from hitherto_sql.names import ChangeKind, Kind, Lifecycle, Relation, Rule

FORMAT, VERSION = "hitherto-archive", 2
READ_VERSIONS = (1, 2)  # the first has no `note` and no hints

Id = Annotated[int, Meta(ge=0, lt=2**ID_BITS)]
Small = Annotated[int, Meta(ge=0, le=32_767)]
Offset = Annotated[int, Meta(ge=0, lt=2**31)] | None
Big = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Line(Struct, tag=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Space(Line, kw_only=True):
    uid: UUID
    salt: Annotated[bytes, Meta(min_length=16, max_length=16)]
    key_fingerprint: bytes
    owner: str
    created_at: Big
    config: Config
    revision: Big
    revised_at: Big
    last_id: Id
    purged_revision: Big
    purged_at: Big
    dimensions: int | None
    judged_to: Id | None = 0  # the claims after it have no hints yet


class Configuration(Line, kw_only=True):
    generation: Big
    config: Config
    settled_revision: Big | None


class Branch(Line, kw_only=True):
    branch_id: Id
    name: str
    ancestors: Annotated[list[Id], Meta(min_length=1)]
    caps: list[Big]
    generation: Big
    owner: str
    private: bool
    status: Literal["open", "merged", "discarded"]
    created_revision: Big
    created_at: Big
    expires_at: Big | None


class Checkpoint(Line, kw_only=True):
    name: str
    branch_id: Id
    revision: Big
    owner: str
    created_at: Big


class State(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    branch_id: Id
    origin_id: Id
    correction_id: Id | None
    successor_id: Id | None
    known_from: Big
    known_to: Big
    recorded_from: Big
    recorded_at: Big
    generation: Big
    valid_from: Big
    holds_from: Big
    valid_to: Big
    lifecycle: Lifecycle
    rule: Rule
    dependent: bool
    competes: bool
    provisional: bool
    meant: Meant | None = None  # for a claim whose names were not taken as they are written
    slot_at: tuple[Id, Id, Big] | None = None  # for an end mark: a claim, branch and revision that have its slot


class Item(Line, kw_only=True):
    item_id: Id
    uid: UUID
    kind: Kind
    name: str
    owner: str
    private: bool
    revision: Big
    created_at: Big
    digest: bytes
    body: dict[str, Any]
    threaded: bool
    note: bool | None = None  # of its first link
    slot_of: Id | None = None  # in version 1, for an end mark: a claim in its slot. Marks come after all claims.
    links: list[tuple[Relation, Id | None, Small, Offset, Offset]]
    states: list[State]
    vectors: list[list[float]]
    pins: list[tuple[Id, Big, str | None]]  # branch, revision, reason
    accesses: list[tuple[Id, str, Big, Big]]  # branch, principal, recalls, last time
    hints: list[tuple[Id, Id, Annotated[float, Meta(ge=0, le=1)]]] = []  # older, newer, score; with earlier items


class Revision(Line, kw_only=True):
    branch_id: Id
    revision: Big
    created_at: Big
    operation_id: bytes | None
    action: str
    principal: str
    change_kinds: list[ChangeKind]
    change_items: list[Id]  # 0 for none


class Unsettled(Line, kw_only=True):
    revision: Big
    slot_of: Id


class Tombstones(Line, kw_only=True):
    keys: list[Big]


class Manifest(Line, kw_only=True):
    version: int
    lines: dict[str, int]
    sha256: str  # of every byte before this line


AnyLine = Space | Configuration | Branch | Checkpoint | Item | Revision | Unsettled | Tombstones | Manifest
