"""The graph that explains a claim."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from hitherto.wire import antfly
from hitherto.wire.base import ReadOne, Revision, Strict, Time
from hitherto.wire.errors import Code


class Resource(Strict, kw_only=True):
    database: str = "default"
    namespace: str = "public"
    table: str = ""
    table_id: int = 0
    storage_name: str = ""
    kind: str = "assertion"
    id: str
    revision: Revision | None = None
    digest: str | None = None


class Explain(ReadOne, kw_only=True):
    max_nodes: Annotated[int, Meta(ge=1, le=1024)] = 64
    max_depth: Annotated[int, Meta(ge=0, le=64)] = 8
    max_bytes: Annotated[int, Meta(ge=1024, le=2**22)] = 65_536
    revision: Annotated[Revision, Meta(description="The same as `as_of`.")] | None = None
    valid_at: Annotated[Time, Meta(description="The time at which premises are judged.")] | None = None
    resource: Annotated[Resource, Meta(description="A node's resource, in place of `id`.")] | None = None

    def check(self, at: str = "") -> None:
        super().check()
        if self.revision is not None and (self.as_of is not None or self.known_at is not None):
            raise Code.INVALID_REQUEST.error("revision, as_of and known_at each choose a revision; give one")
        if not self.id and not self.resource:
            raise Code.MISSING_FIELD.at("id", "is required, unless resource names what to explain")
        if self.resource and self.resource.kind not in ("assertion", "evidence"):
            raise Code.INVALID_REQUEST.at("resource.kind", "must be assertion or evidence")
        if self.resource and self.id not in ("", self.resource.id):
            raise Code.INVALID_REQUEST.at("resource.id", "differs from id; give only one")


class Edge(Struct):
    relation: str
    target: Resource | None
    status: str


class Node(Struct, kw_only=True):
    resource: Resource
    record: Any
    payload_truncated: bool = False
    premises_truncated: Annotated[
        bool, Meta(description="Its premises go on beyond those that were judged, so it may be stale; `get` knows.")
    ] = False
    links: list[Edge]


class Decision(Struct, kw_only=True):
    """What one write made of a claim, and why."""

    memory_id: str
    rule: str
    reason: str
    lifecycle: str
    valid_to: int | None
    action: str | None
    principal: str | None
    branch: str
    revision: int
    recorded_at: int


@antfly.extended
class Explanation(Struct, kw_only=True):
    nodes: list[Node]
    complete: bool
    truncated: bool
    missing_evidence: bool
    incomplete_history: bool
