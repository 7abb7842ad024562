"""The OpenAPI document and the reference page, both made from the table of actions."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from importlib.metadata import version
from typing import Any

import msgspec

from hitherto.wire import antfly
from hitherto.wire.actions import ACTIONS, CHANGES, SPACE, Action, Download
from hitherto.wire.base import Json
from hitherto.wire.codec import time_schema
from hitherto.wire.errors import Code
from hitherto.wire.receipts import Failure, Receipt

_TEXT = {"type": "string"}
_PREFIX = "#/components/schemas/"
_LOCATION = {"Location": {"description": "Where to read how far the job has come", "schema": _TEXT}}


@cache
def _structs() -> Json:
    """The schema of each struct, as a request would give it."""
    kinds = [kind for action in ACTIONS.values() for kind in (action.request, action.response) if kind is not Download]
    template = _PREFIX + "{name}"
    return msgspec.json.schema_components([Failure, *kinds], schema_hook=time_schema, ref_template=template)[1]


def _reached(names: Iterable[str]) -> set[str]:
    """These structs, and all that are inside them."""
    found, waiting = set[str](), set(names)
    while waiting:
        found |= waiting
        waiting = set(re.findall(rf'"{_PREFIX}([^"]+)"', json.dumps([_structs()[name] for name in waiting]))) - found
    return found


@cache
def _in_requests() -> set[str]:
    return _reached(action.request.__name__ for action in ACTIONS.values())


def _reply_name(name: str) -> str:
    return f"{name}Reply" if name in _in_requests() else name


def _terse(base: type[msgspec.Struct] = msgspec.Struct) -> Iterator[str]:
    """The structs that leave out a field which has its default."""
    for kind in base.__subclasses__():
        if kind.__module__.startswith("hitherto.wire.") and kind.__struct_config__.omit_defaults:
            yield kind.__name__
        yield from _terse(kind)


def _as_reply(node: Any) -> Any:
    """A reply has every field, may gain more, and gives its times as integers."""
    if isinstance(node, list):
        return list(map(_as_reply, node))
    if not isinstance(node, dict):
        return node
    if "properties" in node:
        fields = {name: _as_reply(field) for name, field in node["properties"].items()}
        described = {"description": node["description"]} if "description" in node else {}
        required = node["required"] if node["title"] in _terse() else list(fields)
        return {"type": "object", **described, "properties": fields, "required": required}
    inner = {key: _as_reply(value) for key, value in node.items() if key != "default"}
    if node.get("anyOf") == (time := time_schema(int)["anyOf"]):
        return {key: value for key, value in inner.items() if key != "anyOf"} | time[0]
    return inner | ({"$ref": _PREFIX + _reply_name(node["$ref"].removeprefix(_PREFIX))} if "$ref" in node else {})


@cache
def document() -> Json:
    in_replies = _reached(action.response.__name__ for action in ACTIONS.values() if not action.download)
    schemas = {name: _structs()[name] for name in _in_requests()}
    schemas |= {_reply_name(name): _as_reply(_structs()[name]) for name in in_replies}
    schemas["Failure"] = _structs()["Failure"] | {"x-statuses": {code.value: code.status for code in Code}}
    paths: dict[str, Json] = {}
    for action in ACTIONS.values():
        for index, (method, path) in enumerate(action.endpoints):
            name = f"{action.name}_{index + 1}" if index else action.name
            paths.setdefault(path, {})[method.lower()] = {"operationId": name, **_operation(action, method, path)}
    components = {"schemas": dict(sorted(schemas.items()))}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hitherto", "version": version("hitherto")},
        "paths": paths,
        "security": [{"key": []}],
        "components": components | {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _content(name: str) -> Json:
    return {"application/json": {"schema": {"$ref": _PREFIX + name}}}


def _responses(action: Action[Any, Any], method: str) -> Json:
    streamed: Json = {media_type: {} for media_type in (action.download or "").split()}
    body = streamed or _content(_reply_name(action.response.__name__))
    responses = {str(action.status): {"description": "Done", "content": body}}
    if method != "GET" and "phase" in getattr(action.response, "__struct_fields__", ()):
        responses["202"] = {"description": "A job is still at work", "headers": _LOCATION, "content": body}
    return responses | {"default": {"description": "Refused or failed", "content": _content("Failure")}}


def _operation(action: Action[Any, Any], method: str, path: str) -> Json:
    in_path, request = re.findall(r"\{(\w+)}", path), _structs()[action.request.__name__]
    parameters = [{"name": name, "in": "path", "required": True, "schema": _TEXT} for name in in_path]
    if path.startswith(SPACE):
        parameters.append({"name": "branch", "in": "query", "schema": _TEXT})
    if action.keyed:
        key = {**_TEXT, "minLength": 1, "maxLength": 256}
        parameters.append(
            {"name": "Idempotency-Key", "in": "header", "required": action.response is Receipt, "schema": key}
        )
        parameters.append({"name": "Prefer", "in": "header", "schema": _TEXT, "description": "wait=N or respond-async"})
    if action is CHANGES:
        waiting = "wait=N waits up to N seconds for a change"
        parameters.append({"name": "Prefer", "in": "header", "schema": _TEXT, "description": waiting})
    operation: Json = {
        "summary": action.summary,
        "x-grants": action.grants.split(),
        "x-reads-only": action.reads_only,
        "x-request": action.request.__name__,  # the schema of its fields, whether they go in the body or the query
        "responses": _responses(action, method),
    }
    if action.in_query(method):
        for name, schema in request["properties"].items():
            if name not in in_path:
                form = {"content": {"application/json": {"schema": schema}}} if name == "where" else {"schema": schema}
                parameters.append({"name": name, "in": "query", "required": name in request["required"], **form})
        if action.upload:
            operation["requestBody"] = {"required": True, "content": {action.upload: {"schema": _TEXT}}}
    else:
        operation["requestBody"] = {"required": bool(request["required"]), "content": _content(action.request.__name__)}
    return operation | {"parameters": parameters}


@cache
def reference_page() -> str:
    parts = ["<h1>Hitherto API</h1><p>Also as <a href=/openapi.json>OpenAPI</a>.</p>"]
    for action in ACTIONS.values():
        routes = "<br>".join(escape(f"{method} {path}") for method, path in action.endpoints)
        request, response = (_type_name({"$ref": kind.__name__}) for kind in (action.request, action.response))
        parts.append(
            f"<h2 id={action.name}>{action.name}</h2><p><code>{routes}</code></p><p>{escape(action.summary)}</p>"
            f"<p>Takes {request}{' and an Idempotency-Key' * action.keyed}, and gives {action.download or response}. "
            f"Grant: {' or '.join(action.grants.split())}.</p>"
        )
    for name, schema in sorted(_structs().items()):
        rows = "".join(
            f"<tr><td><code>{field}{'*' * (field in schema['required'])}</code><td>{_type_name(kind)}"
            for field, kind in antfly.in_use(schema["properties"]).items()
        )
        parts.append(f"<h3 id={name}>{name}</h3><p>{escape(schema.get('description', ''))}</p><table>{rows}</table>")
    style = "body{font:16px/1.5 system-ui;max-width:56rem;margin:2rem auto;padding:0 1rem}td{padding-right:1.5rem}"
    head = '<meta charset=utf-8><meta name=viewport content="width=device-width">'
    return f"<!doctype html><html lang=en>{head}<title>Hitherto API</title><style>{style}</style>{''.join(parts)}"


def _type_name(schema: Json) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"<a href=#{name}>{name}</a>"
    if "items" in schema:
        return f"list of {_type_name(schema['items'])}"
    text = " | ".join(map(_type_name, schema.get("anyOf", ())) if "anyOf" in schema else schema.get("enum", ()))
    text = text or schema.get("type", "any")
    return f"{text} <i>{escape(schema['description'])}</i>" if "description" in schema else text
