"""What a model is told of each tool."""

from typing import Any

import msgspec
from mcp import types

from hitherto.agents.mcp.calls import FILLED_IN
from hitherto.agents.mcp.offered import LISTED, AnyAction, needs_space
from hitherto.wire import antfly
from hitherto.wire.base import Json
from hitherto.wire.codec import time_schema

_KEPT_WHEN_SHORT = ("type", "enum", "description", "anyOf", "items", "properties", "required")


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
        return {name: inlined(value) for name, value in fields.items() if name not in ("$ref", "$defs", "title")}

    schema: Json = inlined(whole)
    return schema


def _shortened(schema: Json, paths: list[str]) -> Json:
    """Only the fields at these paths, with no nulls, defaults or bounds, and no word against other fields."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        return _shortened({name: part for name, part in schema.items() if name != "anyOf"} | choices[0], paths)
    short = {name: schema[name] for name in _KEPT_WHEN_SHORT if name in schema}
    if "enum" in short:  # some clients refuse a field with no type
        short["type"] = "string"
    if "items" in short:
        short["items"] = _shortened(short["items"], paths)
    if "properties" in short:
        inner: dict[str, list[str]] = {}
        for name, _, rest in (path.partition(".") for path in paths):
            inner.setdefault(name, []).append(rest)
        short["properties"] = {name: _shortened(short["properties"][name], rest) for name, rest in inner.items()}
    return short
