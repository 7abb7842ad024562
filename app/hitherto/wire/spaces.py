"""Spaces and their configuration."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hitherto.wire import antfly
from hitherto.wire.antfly import refuse_unoffered
from hitherto.wire.base import Duration, Json, Revision, Strict, check_id
from hitherto.wire.errors import Code

MAX_INPUT_BYTES = 4 * 2**20
# The config of a space that is created in passing. Its notes will be asked for in other words than they were put in.
IN_PASSING: Json = {"features": {"semantic_recall": True}}


@antfly.extended
class Features(Strict, kw_only=True):
    reconciliation: Literal["explicit", "deterministic", "model"] = "deterministic"
    semantic_recall: bool = False
    # A config that was stored without it does not fold.
    fold_names: Annotated[bool, Meta(description='"Billing" is "billing". On unless you say false.')] | None = None
    assertion_distillation: bool = False
    entity_extraction: bool = False
    outdated_hints: bool = True


class Predicate(Strict, kw_only=True):
    name: str
    cardinality: Literal["one", "many"] = "many"
    subject_type: Annotated[str, Meta(description="The subject must be a declared entity of this type.")] | None = None
    object_type: Annotated[str, Meta(description="So must the value, which makes it a relationship.")] | None = None


_PACK = [
    Predicate(name=n, subject_type="concept", object_type="concept") for n in ("is_a", "part_of", "alternative_to")
]


class SemanticDiscovery(Strict, kw_only=True):
    """How alike two entities must be to be candidates. A space's vectors are used whether or not it is `enabled`."""

    enabled: Annotated[bool, Meta(description="Insist on an embedder.")] = False
    name_threshold: float = 0.8
    view_threshold: float = 0.85
    neighbors: int = 32


class SourceRule(Strict, kw_only=True):
    source_id: str
    principal: str | None = None
    producer: str | None = None
    authority: Annotated[int, Meta(ge=0, le=65_535)] = 0


class Model(Strict, kw_only=True):
    provider: str
    model: str
    revision: str = ""
    dimensions: Annotated[int, Meta(ge=1, le=3072)] | None = None


class Models(Strict, kw_only=True):
    embedder: Model | None = None
    extractor: Model | None = None
    generator: Model | None = None
    decider: Model | None = None


class ScreeningRule(Strict, kw_only=True):
    """A secret of the tenant's own: `prefix`, then characters from `alphabet`. Lengths count both."""

    id: str
    prefix: Annotated[str, Meta(min_length=2, max_length=64)]
    min_length: Annotated[int, Meta(ge=1, le=4096)] = 16
    max_length: Annotated[int, Meta(ge=1, le=4096)] = 256
    alphabet: Literal["alphanumeric", "base64url", "base64", "hex"] = "base64url"


class Screening(Strict, kw_only=True):
    version: Annotated[int, Meta(ge=1, lt=2**31)] = 1
    mode: Literal["reject", "redact", "off"] = "reject"
    custom_rules: Annotated[list[ScreeningRule], Meta(max_length=64)] = []
    allow_fingerprints: Annotated[list[Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")]], Meta(max_length=1024)] = []


@antfly.extended
class Config(Strict, kw_only=True):
    features: Features = field(default_factory=Features)
    predicates: Annotated[list[Predicate], Meta(max_length=4096)] = []
    ontology_pack: Literal["none", "software_team_v1"] = "none"
    semantic_discovery: SemanticDiscovery = field(default_factory=SemanticDiscovery)
    source_rules: Annotated[list[SourceRule], Meta(max_length=1024)] = []
    processing: Literal["external", "managed", "hybrid"] = "external"
    models: Models = field(default_factory=Models)
    intake_screening: Screening = field(default_factory=Screening)
    language: Annotated[str, Meta(description='For stemming: "english", "german", ... or "none".')] = "english"
    max_input_bytes: Annotated[int, Meta(ge=1, le=MAX_INPUT_BYTES)] = 262_144
    max_output_items: Annotated[int, Meta(ge=1, le=256)] = 128
    max_recall_tokens: Annotated[int, Meta(ge=1, le=65_536)] = 8192
    apply_verdicts: Annotated[bool, Meta(description="Apply a model's proposals without review.")] = False
    max_attempts: Annotated[int, Meta(ge=1, le=32)] = 3
    retention_ms: Duration | None = None
    history_retention_ms: Duration | None = None
    change_retention_ms: Duration = 604_800_000
    generation: Revision = 1
    embedding_generation: Revision = 1

    @property
    def typed_predicates(self) -> list[Predicate]:
        packed = _PACK if self.ontology_pack != "none" else []
        return [*packed, *(one for one in self.predicates if one.subject_type or one.object_type)]

    def check(self, at: str = "") -> None:
        self._check_rules(at)
        self._check_extraction(at)
        refuse_unoffered(self.features, f"{at}features.", "summaries")
        embedder = self.models.embedder
        embeds = embedder.provider != "external" if embedder else self.features.semantic_recall
        if self.semantic_discovery.enabled and not embeds:
            raise Code.MODEL_REQUIRED.at(f"{at}semantic_discovery.enabled", "needs an embedder that is not external")
        for index, rule in enumerate(self.intake_screening.custom_rules):
            if not max(rule.min_length, len(rule.prefix) + 1) <= rule.max_length:
                where = f"{at}intake_screening.custom_rules[{index}].max_length"
                raise Code.INVALID_CONFIG.at(where, "must reach min_length and exceed the prefix")
        if self.apply_verdicts and self.features.reconciliation != "model":
            raise Code.INVALID_CONFIG.at(f"{at}apply_verdicts", 'needs features.reconciliation "model"')
        if self.features.reconciliation == "model" and not (self.models.decider or self.models.generator):
            raise Code.MODEL_REQUIRED.at(f"{at}features.reconciliation", "needs models.decider")

    def _check_extraction(self, at: str) -> None:
        wanted = [name for name in ("assertion_distillation", "entity_extraction") if getattr(self.features, name)]
        if self.processing != "external" and not wanted:
            raise Code.INVALID_CONFIG.at(f"{at}processing", "needs features.assertion_distillation")
        if wanted and not (self.models.extractor or self.models.generator):
            raise Code.MODEL_REQUIRED.at(f"{at}features.{wanted[0]}", "needs models.generator")
        if wanted and self.processing == "external":
            raise Code.INVALID_CONFIG.at(f"{at}processing", 'must be "managed" or "hybrid" for extraction')

    def _check_rules(self, at: str) -> None:
        names = set()
        for index, predicate in enumerate(self.predicates):
            check_id(f"{at}predicates[{index}].name", predicate.name)
            check_id(f"{at}predicates[{index}].subject_type", predicate.subject_type)
            check_id(f"{at}predicates[{index}].object_type", predicate.object_type)
            if predicate.name in names:
                raise Code.INVALID_CONFIG.at(f"{at}predicates[{index}].name", "declared twice; keep one")
            names.add(predicate.name)
        for index, rule in enumerate(self.source_rules):
            check_id(f"{at}source_rules[{index}].source_id", rule.source_id)
            if rule.authority and rule.principal is None:
                where = f"{at}source_rules[{index}].principal"
                raise Code.INVALID_CONFIG.at(where, "is required for an authority above 0")


def check_space_name(path: str, name: str) -> None:
    if not re.fullmatch(r"[^/.\x00-\x1f\x7f]{1,128}", name):
        raise Code.INVALID_ID.at(path, "must be 1 to 128 characters without '/', '.' or controls")


def check_space_names(names: list[str] | None) -> None:
    """Of the spaces that a key or a webhook is limited to."""
    if names == []:
        raise Code.INVALID_REQUEST.at("spaces", "must name a space; leave it out to allow all")
    for index, name in enumerate(names or ()):
        check_space_name(f"spaces[{index}]", name)


class CreateSpace(Strict, kw_only=True):
    space: str
    config: Config = field(default_factory=Config)

    def check(self, at: str = "") -> None:
        check_space_name("space", self.space)
        self.config.check("config.")


class Configure(Strict, kw_only=True):
    config: Annotated[Json, Meta(description="A JSON Merge Patch on the present config.")]
    expected_revision: Revision | None = None


@antfly.extended
class SpaceState(Struct, kw_only=True):
    table_id: int
    space: str
    config: Config
    pending_config: Config | None
    revision: int
    purged_revision: int
    owner: str
    created_at: int


@antfly.extended
class Capabilities(Struct, kw_only=True):
    generator_available: bool


class Inspection(Struct, kw_only=True):
    state: SpaceState
    capabilities: Capabilities
    warnings: list[str] = []


class SpaceSummary(Struct, kw_only=True):
    space: str
    revision: int
    owner: str
    created_at: int


class Spaces(Struct, kw_only=True):
    items: list[SpaceSummary]
    next_cursor: str | None
    total: int = 0
