"""The OpenAPI document and the reference page, both made from the table of actions."""

import re
from functools import cache
from html import escape
from importlib.metadata import version
from typing import Any

import msgspec

from hitherto.wire import antfly
from hitherto.wire.actions import ACTIONS, CHANGES, SPACE, Action, Download
from hitherto.wire.base import Json
from hitherto.wire.codec import time_schema
from hitherto.wire.receipts import Failure, Receipt

_TEXT = {"type": "string"}


@cache
def document() -> Json:
    actions = list(ACTIONS.values())
    types: list[type] = [
        Failure,
        *(kind for action in actions for kind in (action.request, action.response) if kind is not Download),
    ]
    template = "#/components/schemas/{name}"
    references, schemas = msgspec.json.schema_components(types, schema_hook=time_schema, ref_template=template)
    reference = dict(zip(types, references, strict=True))
    paths: dict[str, Json] = {}
    for action in actions:
        for index, (method, path) in enumerate(action.endpoints):
            operation = _operation(action, method, path, reference, schemas)
            operation["operationId"] = f"{action.name}_{index + 1}" if index else action.name
            paths.setdefault(path, {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hitherto", "version": version("hitherto")},
        "paths": paths,
        "security": [{"key": []}],
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(action: Action[Any, Any], method: str, path: str, reference: dict[type, Json], schemas: Json) -> Json:
    def content(kind: type) -> Json:
        return {"application/json": {"schema": reference[kind]}}

    in_path = re.findall(r"\{(\w+)}", path)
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
    body = {media_type: {} for media_type in action.download.split()} if action.download else content(action.response)
    responses = {str(action.status): {"description": "Done", "content": body}}
    if method != "GET" and "phase" in getattr(action.response, "__struct_fields__", ()):
        responses["202"] = {"description": "A job is still at work; follow Location", "content": body}
    responses["default"] = {"description": "Refused or failed", "content": content(Failure)}
    operation: Json = {"summary": action.summary, "x-grants": action.grants.split(), "responses": responses}
    if action.in_query(method):
        request = schemas[reference[action.request]["$ref"].rpartition("/")[2]]
        for name, schema in request["properties"].items():
            if name not in in_path:
                form = {"content": {"application/json": {"schema": schema}}} if name == "where" else {"schema": schema}
                parameters.append({"name": name, "in": "query", "required": name in request["required"], **form})
        if action.upload:
            operation["requestBody"] = {"required": True, "content": {action.upload: {"schema": _TEXT}}}
    else:
        operation["requestBody"] = {"content": content(action.request)}
    return operation | {"parameters": parameters}


@cache
def reference_page() -> str:
    schemas = document()["components"]["schemas"]
    parts = ["<h1>Hitherto API</h1><p>Also as <a href=/openapi.json>OpenAPI</a>.</p>"]
    for action in ACTIONS.values():
        routes = "<br>".join(escape(f"{method} {path}") for method, path in action.endpoints)
        request, response = (_type_name({"$ref": kind.__name__}) for kind in (action.request, action.response))
        parts.append(
            f"<h2 id={action.name}>{action.name}</h2><p><code>{routes}</code></p><p>{escape(action.summary)}</p>"
            f"<p>Takes {request}{' and an Idempotency-Key' * action.keyed}, and gives {action.download or response}. "
            f"Grant: {' or '.join(action.grants.split())}.</p>"
        )
    for name, schema in sorted(schemas.items()):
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
