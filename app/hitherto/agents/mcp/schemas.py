"""What a model is told of each tool."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from mcp import types

from hitherto.agents.mcp.calls import FILLED_IN
from hitherto.agents.mcp.offered import LISTED, AnyAction, needs_space
from hitherto.wire import antfly
from hitherto.wire.base import Json
from hitherto.wire.codec import time_schema

_KEPT_WHEN_SHORT = ("type", "enum", "description", "anyOf", "items", "properties", "required")
_MOST_BYTES = 5000  # Codex strips every description from a larger schema
# What a schema that is too large gives up, in this order. The server still checks it all, and says what is wrong.
_SPARED = ("additionalProperties minLength maxLength minItems maxItems minimum maximum", "default pattern")


def describe(action: AnyAction, default_space: str | None, *, short: bool, bound: bool) -> types.Tool:
    schema = _inlined(action.request)
    required = [*["id"] * ("{id}" in action.endpoints[0][1] and (short or len(action.endpoints) == 1))]
    required += schema["required"]
    if short:
        schema = _shortened(schema, [*LISTED[action].split(), "user_id"])
        schema.pop("description", None)
    properties = schema["properties"]
    if needs_space(action):
        default = {"default": default_space} if default_space else {}
        properties = {"space": {"type": "string", "description": "Which memory.", **default}, **properties}
        required += [] if default_space else ["space"]
    if needs_space(action) and not short:
        properties["branch"] = {"type": "string", "description": "A branch other than main."}
    if action.keyed and not short:
        properties["idempotency_key"] = {"type": "string", "description": "Send the same one to retry safely."}
    schema["properties"] = {k: v for k, v in properties.items() if not (bound and k in ("user_id", "all_users"))}
    schema["required"] = [name for name in dict.fromkeys(required) if name not in FILLED_IN.get(action, ())]
    schema = _fitted(schema)
    hints = types.ToolAnnotations(
        read_only_hint=action.reads_only, destructive_hint=action.destructive, open_world_hint=False
    )
    return types.Tool(name=f"memory_{action.name}", description=action.summary, input_schema=schema, annotations=hints)


def _inlined(request: type) -> Json:
    """Several clients cannot follow references."""
    whole = msgspec.json.schema(request, schema_hook=time_schema)

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        fields = whole["$defs"][node["$ref"].rpartition("/")[2]] | node if "$ref" in node else node
        fields = fields | ({"properties": antfly.in_use(fields["properties"])} if "properties" in fields else {})
        return {name: inlined(value) for name, value in fields.items() if name not in ("$ref", "$defs")}

    return _each(inlined(whole), _plain)


def _each(schema: Json, change: Callable[[Json], Json]) -> Json:
    """With `change` applied to it and to every schema inside it."""
    inner: Json = {}
    if "properties" in schema:
        inner["properties"] = {name: _each(part, change) for name, part in schema["properties"].items()}
    if "anyOf" in schema:
        inner["anyOf"] = [_each(part, change) for part in schema["anyOf"]]
    inner |= {key: _each(schema[key], change) for key in ("items", "additionalProperties") if schema.get(key)}
    return change(schema | inner)


def _without(keywords: list[str], schema: Json) -> Json:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def _plain(schema: Json) -> Json:
    """In the forms that strict clients take. One that meets another form refuses the whole server."""
    plain = _without(["title", "exclusiveMinimum", "exclusiveMaximum"], schema)
    step = schema.get("type") == "integer"
    if "exclusiveMinimum" in schema:
        plain["minimum"] = schema["exclusiveMinimum"] + step
    if "exclusiveMaximum" in schema:
        plain["maximum"] = schema["exclusiveMaximum"] - step
    if "enum" in schema:
        plain["type"] = "string" if isinstance(schema["enum"][0], str) else "integer"
    return plain


def _without_null(schema: Json) -> Json:
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    return _without(["anyOf"], schema) | (choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {})


def _without_summary(schema: Json) -> Json:
    """An object's fields say more than its own description."""
    return _without(["description"], schema) if "properties" in schema else schema


def _fitted(schema: Json) -> Json:
    changes: list[Callable[[Json], Json]] = [partial(_without, keywords.split()) for keywords in _SPARED]
    for change in (*changes, _without_null, _without_summary):
        if len(json.dumps(schema, separators=(",", ":"))) > _MOST_BYTES:
            schema = _each(schema, change)
    return schema


def _shortened(schema: Json, paths: list[str]) -> Json:
    """Only the fields at these paths, with no nulls, defaults or bounds, and no word against other fields."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        return _shortened(_without_null(schema), paths)
    short = {name: schema[name] for name in _KEPT_WHEN_SHORT if name in schema}
    if "items" in short:
        short["items"] = _shortened(short["items"], paths)
    if "properties" in short:
        inner: dict[str, list[str]] = {}
        for name, _, rest in (path.partition(".") for path in paths):
            inner.setdefault(name, []).append(rest)
        short["properties"] = {name: _shortened(short["properties"][name], rest) for name, rest in inner.items()}
    return short
