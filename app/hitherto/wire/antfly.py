"""The fields of Antfly's API that mean nothing here, kept so that its programs and generated clients work.

Each class is the base of the struct with its name. A reply gives these constants. A request may send them too, and is
refused if it asks for the feature behind one. /docs and the MCP schemas leave them out.
"""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, field

from hitherto.wire.base import Json, Strict
from hitherto.wire.errors import Code

T = TypeVar("T")
Unused = Annotated[T, Meta(extra_json_schema={"x-unused": True})]


def in_use(properties: Json) -> Json:
    """Of the properties in a JSON Schema."""
    return {name: schema for name, schema in properties.items() if "x-unused" not in schema}


def refuse_unoffered(request: Strict, at: str, *fields: str) -> None:
    for name in fields:
        if getattr(request, name) not in (None, False, []):
            raise Code.CAPABILITY_UNAVAILABLE.at(at + name, "Hitherto does not offer this; leave it out")


class Evidence(Strict, kw_only=True):
    resource: Unused[Any] = None
    resource_selector: Unused[Any] = None


class Observation(Strict, kw_only=True):
    scoped_evidence_ids: Unused[bool] = False  # the client made up the ids, which needs no other handling
    entities: Unused[list[Any]] = []
    mentions: Unused[list[Any]] = []
    origin: Unused[Any] = None
    context_evidence_ids: Unused[list[Any]] = []


class Features(Strict, kw_only=True):
    lineage: Unused[bool] = True
    entity_extraction: Unused[bool] = False
    summaries: Unused[bool] = False


class Predicate(Strict, kw_only=True):
    subject_type: Unused[str | None] = None
    object_type: Unused[str | None] = None


class SemanticDiscovery(Strict, kw_only=True):
    enabled: bool = False
    name_threshold: float = 0.8
    view_threshold: float = 0.85
    neighbors: int = 32


class Config(Strict, kw_only=True):
    version: Unused[Annotated[int, Meta(ge=1, le=1)]] = 1
    ontology_version: Unused[str] = "memory/v1"
    policy_version: Unused[str] = "memory/v1"
    ontology_pack: Unused[Literal["none", "software_team_v1"]] = "none"
    semantic_discovery: Unused[SemanticDiscovery] = field(default_factory=SemanticDiscovery)


class StoredEvidence(Struct, kw_only=True):
    forgotten: Unused[bool] = False
    context_only: Unused[bool] = False
    materialization: Unused[None] = None


class Recollection(Struct, kw_only=True):
    entities: Unused[list[Any]] = []
    episodes: Unused[list[Any]] = []
    graph: Unused[None] = None


class Receipt(Struct, kw_only=True):
    proposal_id: Unused[None] = None
    evaluation_id: Unused[None] = None


class Lineage(Struct, kw_only=True):
    complete: Unused[bool] = True
    cursor: Unused[None] = None


class Explanation(Struct, kw_only=True):
    schema_version: Unused[int] = 1
    justification: Unused[str] = "recorded"


class SpaceState(Struct, kw_only=True):
    database: Unused[str] = "default"
    namespace: Unused[str] = "public"


class Capabilities(Struct, kw_only=True):
    native: Unused[bool] = True
    model_free: Unused[bool] = True
    embedder_available: Unused[bool] = True
