"""The rows of the memory, as the operations see them."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple, Self
from uuid import UUID

import msgspec
from msgspec import Struct

from hitherto.core.caller import TEAM, Audience
from hitherto.core.reconcile.rules import FOREVER, UNDATED, Verdict
from hitherto.infra.database import Row
from hitherto.text.names import fold
from hitherto.wire.spaces import Config, Model
from hitherto_sql.names import GROUNDS, SEARCHED, Kind, Lifecycle, Relation, Rule

ID_BITS = 36


class Link(NamedTuple):
    relation: int
    target_id: int | None  # None once the target is erased
    name: str | None  # the target's
    ground: int = 0
    span_start: int | None = None
    span_end: int | None = None
    note: bool = False  # the claim is this evidence's text, and they go together


class Item(Struct):
    item_id: int
    kind: int
    name: str
    owner: str
    private: bool
    revision: int
    created_at: int
    digest: bytes
    body: dict[str, Any]
    links: list[Link]
    uid: UUID | None = None  # given when it is stored
    thread_key: int | None = None
    position: int | None = None
    author_key: int | None = None
    corpus: int = 0
    user_key: int = 0

    @classmethod
    def from_row(cls, row: Row, start: int = 0) -> Self:
        item = cls(*row[start : start + len(cls.__struct_fields__)])
        item.links = [Link(*link) for link in item.links or ()]
        return item

    @property
    def audience(self) -> Audience:
        """A correction has none of its own: only the state of what it corrects leads to it."""
        return Audience(self.owner if self.private and self.kind != Kind.CORRECTION else None, self.user_key)

    @property
    def user_id(self) -> str | None:
        return self.body.get("user_id")

    @property
    def sent(self) -> dict[str, Any]:
        """The body less its user, which is a field of the request around it."""
        return {name: value for name, value in self.body.items() if name != "user_id"} if self.user_key else self.body

    @property
    def is_searched(self) -> bool:
        return self.kind in SEARCHED

    def targets(self, relation: Relation) -> list[int]:
        return [link.target_id for link in self.links if link.relation == relation and link.target_id]

    def has_whole_ground(self) -> bool:
        return any(all(link.target_id for link in links) for links in _all_grounds(self.links))

    def grounds(self) -> list[list[Link]]:
        return grounds_among(self.links)


def _all_grounds(links: list[Link]) -> list[list[Link]]:
    sets: dict[int, list[Link]] = {}
    for link in links:
        if link.relation in GROUNDS:
            sets.setdefault(link.ground, []).append(link)
    return list(sets.values())


def grounds_among(own: list[Link]) -> list[list[Link]]:
    """The sets of evidence and premises that an item stands on: those left whole by erasure, if any are."""
    sets = _all_grounds(own)
    whole = [links for links in sets if all(link.target_id for link in links)]
    return whole or [[link for link in links if link.target_id] for links in sets] or [[]]


class State(Struct, gc=False):
    """The columns of the `state` table, in the order of the query `state_columns`."""

    item_id: int
    kind: int
    name: str
    reader: str | None
    origin_id: int
    recorded_from: int
    branch_id: int = 0
    known_from: int = 0
    recorded_at: int = 0
    generation: int = 0
    subject_key: int | None = None
    slot: int | None = None
    value_key: int | None = None
    fact_key: int | None = None
    valid_from: int = UNDATED
    dependent: bool = False
    correction_id: int | None = None
    holds_from: int = UNDATED
    valid_to: int = FOREVER
    successor_id: int | None = None
    lifecycle: int = Lifecycle.ACTIVE
    rule: int = Rule.NONE
    competes: bool = False
    provisional: bool = False
    user_key: int = 0
    object_key: int | None = None

    @classmethod
    def from_row(cls, row: Row) -> Self:
        return cls(*row[: len(cls.__struct_fields__)])

    @property
    def audience(self) -> Audience:
        return Audience(self.reader, self.user_key)

    @property
    def verdict(self) -> Verdict:
        lifecycle, rule = Lifecycle(self.lifecycle), Rule(self.rule)
        return Verdict(lifecycle, self.holds_from, self.valid_to, self.competes, self.successor_id, rule)

    def holds_at(self, time: int) -> bool:
        return self.lifecycle != Lifecycle.RETRACTED and self.holds_from <= time < self.valid_to


class Draft(NamedTuple):
    item: Item
    state: State
    vector: list[float] | None = None


def state_and_item(row: Row) -> tuple[State, Item]:
    """From a row that begins with the query block `state_and_item`."""
    return State.from_row(row), Item.from_row(row, len(State.__struct_fields__))


class Rules(NamedTuple):
    """The part of a config that reconciliation depends on."""

    single_valued: frozenset[str]  # folded, if the space folds
    authorities: dict[tuple[str, str, str | None], int]  # by source, principal and producer

    folds: bool

    def is_single_valued(self, predicate: str) -> bool:
        return (fold(predicate) if self.folds else predicate) in self.single_valued

    def authority(self, source_id: str, owner: str, producer: str) -> int:
        return max(self.authorities.get((source_id, owner, match), 0) for match in (producer, None))


@lru_cache(maxsize=2048)
def parse_config(text: str) -> tuple[Config, Rules]:
    """Shared between requests, so neither may be changed."""
    config = msgspec.json.decode(text, type=Config)
    acts = config.features.reconciliation != "explicit"
    folds = config.features.fold_names = bool(config.features.fold_names)
    names = (p.name for p in config.predicates if acts and p.cardinality == "one")
    single_valued = frozenset(map(fold, names) if folds else names)
    ranked = sorted((rule for rule in config.source_rules if rule.authority), key=lambda rule: rule.authority)
    authorities = {(r.source_id, r.principal or "", r.producer): r.authority for r in ranked}
    return config, Rules(single_valued, authorities, folds)


class Regrouped(Struct, array_like=True):
    """The revisions of a branch at which a job had regrouped only some of its claims."""

    job_id: int
    branch_id: int
    since: int
    until: int = FOREVER


class Usage(Struct, kw_only=True):
    items: int = 0
    bytes: int = 0
    branches: int = 0  # that are open
    forks: int = 0  # ever made
    documents: int = 0  # claims and records, on any branch
    user_documents: int = 0  # those of them that belong to an end user
    words: int = 0  # the sum of their lengths, for BM25
    removals: int = 0  # counts the steps that deleted rows, so that an export can notice one
    reposts: int = 0  # and those that changed the postings of stored items
    exports: dict[str, int] = {}  # until when each running export wants nothing removed
    has_tombstones: bool = False
    has_hints: bool = False
    judged_to: int | None = None  # the claims after this id wait for a job to give them hints
    has_replacements: bool = False
    has_suppressions: bool = False
    regroups: bool = False  # it has had an entity or an alias, or has changed whether it folds names
    regrouped: list[Regrouped] = []
    expire_at: int | None = None  # when the job that forgets expired evidence is due
    retained_after: int = 0  # retention has dealt with the evidence up to this id
    old_languages: list[str] = []  # some postings are still in these, or lack the folded names or the finer terms


class Embedding(Struct, kw_only=True):
    """One generation of a space's vectors."""

    generation: int = 1
    model: Model | None = None
    dimensions: int | None = None  # with no model, those of the first record's vector
    waiting: int = 0  # about how many items lack one; above 0 exactly while a job is at work
    done_to: int = 0  # every item up to this id has one, or was refused
    refused: int = 0  # texts that the model would not take


class Vectors(Struct, kw_only=True):
    active: Embedding = msgspec.field(default_factory=Embedding)
    next: Embedding | None = None


class Space(Struct, kw_only=True):
    space_id: int
    shard: int
    other_shard: int | None  # while it moves
    uid: UUID
    name: str | None
    salt: bytes
    owner: str
    created_at: int
    config_text: str
    generation: int
    settled: bool
    revision: int
    revised_at: int
    last_id: int
    purged_revision: int
    purged_at: int
    usage: Usage
    vectors: Vectors
    erasing: bool  # an erasure of the tenant is still finding rows
    now: int  # the database's clock when the row was read
    incarnation: int  # changes when the database is restored or fails over, after which ids may be used again
    has_webhooks: bool = False  # its tenant has; known only if the row was locked
    committed_version: Hashable = None  # `index_version` when the row was read
    committed_id: int = 0  # and `last_id`

    @classmethod
    def from_row(cls, row: Row) -> Self:
        fields: dict[str, Any] = {**row, "usage": msgspec.convert(row["usage"], Usage)}
        fields["vectors"] = msgspec.convert(row["vectors"], Vectors)
        space = cls(**fields)
        space.committed_version, space.committed_id = space.index_version, space.last_id
        return space

    @property
    def index_version(self) -> Hashable:
        """While this stays the same, postings and vectors are only added, each with a higher id than those before."""
        return self.incarnation, self.usage.removals, self.usage.reposts

    @property
    def is_being_exported(self) -> bool:
        return any(until > self.now for until in self.usage.exports.values())

    @property
    def config(self) -> Config:
        return parse_config(self.config_text)[0]

    @property
    def shards(self) -> list[int]:
        """All that may hold bytes of it. Only `shard` is read and written."""
        return [self.shard] if self.other_shard is None else [self.shard, self.other_shard]

    @property
    def main_id(self) -> int:
        """The id of the main branch, and the least id in the space."""
        return self.space_id << ID_BITS

    @property
    def main(self) -> "Branch":
        return Branch(
            branch_id=self.main_id,
            generation=self.generation,
            config_text=self.config_text,
            owner=self.owner,
            created_at=self.created_at,
        )


class Branch(Struct, kw_only=True):
    branch_id: int
    name: str = ""
    ancestors: list[int] = []
    caps: list[int] = []
    generation: int
    config_text: str
    owner: str
    private: bool = False
    status: str = "open"
    created_revision: int = 0
    created_at: int
    expires_at: int | None = None

    @property
    def audience(self) -> Audience:
        return Audience(self.owner) if self.private else TEAM

    @property
    def rules(self) -> Rules:
        return parse_config(self.config_text)[1]

    def status_at(self, now: int) -> str:
        expired = self.status == "open" and self.expires_at is not None and self.expires_at <= now
        return "expired" if expired else self.status
