"""The fields of Antfly's API that mean nothing here, kept so that its programs and generated clients work.

A reply gives these constants. A request may send them too, and is refused if it asks for the feature behind one.
/docs and the MCP schemas leave them out.
"""

from operator import attrgetter
from typing import Annotated, Any, TypeVar, cast

from msgspec import Meta, Struct, defstruct

from hitherto.wire.base import Json, Strict
from hitherto.wire.errors import Code

S = TypeVar("S", bound=type[Struct])


_ANY, _LIST, _NULL, _TRUE, _FALSE = (Any, None), (list[Any], list[Any]()), (None, None), (bool, True), (bool, False)
_SHARE = Annotated[float, Meta(gt=0, le=1)]
_FIELDS: dict[str, dict[str, tuple[Any, Any]]] = {  # by struct, each with its type and its default
    "Evidence": {"resource": _ANY, "resource_selector": _ANY},
    "Observation": {"origin": _ANY, "context_evidence_ids": _LIST}
    | {"scoped_evidence_ids": _FALSE},  # says that the client made up the ids, which needs no other handling
    "Graph": {  # these tune PageRank, and a walk here is guided by the question instead
        "iterations": (Annotated[int, Meta(ge=1, le=64)], 24),
        "restart_probability": (_SHARE, 0.15),
        "relation_weight": (_SHARE, 0.5),
        "provisional_weight": (_SHARE, 0.5),
    },
    "Walked": {"algorithm": (str, "personalized_pagerank")},
    "ListClaims": {"query": (str, "")},
    "Features": {"lineage": _TRUE, "summaries": _FALSE},
    "Config": {
        "version": (Annotated[int, Meta(ge=1, le=1)], 1),
        "ontology_version": (str, "memory/v1"),
        "policy_version": (str, "memory/v1"),
    },
    "StoredEvidence": {"forgotten": _FALSE, "context_only": _FALSE, "materialization": _NULL},
    "Receipt": {"evaluation_id": _NULL},
    "Lineage": {"complete": _TRUE, "cursor": _NULL},
    "Explanation": {"schema_version": (int, 1), "justification": (str, "recorded")},
    "SpaceState": {"database": (str, "default"), "namespace": (str, "public")},
    "Capabilities": {"native": _TRUE, "model_free": _TRUE, "embedder_available": _TRUE},
    "Utility": {"complete": _TRUE},
}
_UNUSED = Meta(extra_json_schema={"x-unused": True})


def extended(kind: S) -> S:
    """The struct with its unused fields after its own. The type checker does not see them, so no code can use one."""
    fields: Any = [(name, Annotated[of, _UNUSED], default) for name, (of, default) in _FIELDS[kind.__name__].items()]
    described = {"__doc__": kind.__doc__, "__module__": kind.__module__}
    return cast(S, defstruct(kind.__name__, fields, bases=(kind,), namespace=described, kw_only=True))


def in_use(properties: Json) -> Json:
    """Of the properties in a JSON Schema."""
    return {name: schema for name, schema in properties.items() if "x-unused" not in schema}


def refuse_unoffered(request: Strict, at: str, *fields: str) -> None:
    for name in fields:
        if attrgetter(name)(request) not in (None, False, []):
            raise Code.CAPABILITY_UNAVAILABLE.at(at + name, "Hitherto does not offer this; leave it out")
