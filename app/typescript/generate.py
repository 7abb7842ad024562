"""Writes src/api.ts from the OpenAPI document. With --check, it only fails if that file is out of date."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from hitherto.server.http.openapi import document
from hitherto.wire.antfly import in_use
from hitherto.wire.base import Json
from hitherto.wire.codec import time_schema

TARGET = Path(__file__).parent / "src/api.ts"
HEAD = """// Generated from the OpenAPI document by `make typescript-types`. Do not edit.

/** A date, epoch milliseconds, ISO 8601 text, "now" or "today". */
export type Time = Date | number | string;
"""
GENERATOR = ["json2ts", "--style.printWidth=240"]


def type_name(reference: str) -> str:
    name = reference.rpartition("/")[2]
    return "PlainRecord" if name == "Record" else name  # which would hide TypeScript's own


def field(node: Any) -> Any:
    """A field's schema, without the titles and bounds of which the generator would make types and comments."""
    if "$ref" in node:
        return {"tsType": type_name(node["$ref"])}
    if node.get("anyOf") == time_schema(int)["anyOf"]:
        return {"tsType": "Time"}
    inner = {key: field(node[key]) for key in ("items", "additionalProperties") if node.get(key)}
    inner |= {key: list(map(field, node[key])) for key in ("anyOf",) if key in node}
    if node.get("type") == "object" and not inner:
        return {"tsType": "Record<string, unknown>"}
    return {key: node[key] for key in ("type", "enum") if key in node} | inner or {"tsType": "unknown"}


def described(node: Json) -> Json:
    """The description of a field that may be null is on its other choice."""
    texts = [one["description"] for one in (node, *node.get("anyOf", ())) if "description" in one]
    return {"description": texts[0]} if texts else {}


def interfaces(schemas: Json) -> str:
    definitions = {}
    for name, schema in schemas.items():
        fields = {key: field(node) | described(node) for key, node in in_use(schema["properties"]).items()}
        required = [key for key in schema["required"] if key in fields]
        closed = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
        definitions[type_name(name)] = closed | described(schema)
    every = [{"$ref": f"#/$defs/{name}"} for name in definitions]
    root = json.dumps({"title": "Root", "anyOf": every, "$defs": definitions})
    text = subprocess.run(GENERATOR, input=root, stdout=subprocess.PIPE, text=True, check=True).stdout
    text = text.split(";\n\n", 1)[1]  # less the root, which is there only to reach them all
    text = text.replace("\n  [k: string]: never;\n", "")  # which would refuse a call's options too
    return re.sub(r"/\*\*\n +\* (.*)\n +\*/", r"/** \1 */", text)


def action(method: str, path: str, operation: Json, schemas: Json) -> tuple[str, Json]:
    """Its request and reply as types, and how it is sent."""
    request, done = operation["x-request"], next(iter(operation["responses"].values()))["content"]
    sent = next(iter(operation.get("requestBody", {}).get("content", ())), None)
    reply = type_name(done["application/json"]["schema"]["$ref"]) if "application/json" in done else "Response"
    parts = [type_name(request), *(f"{{ {name}: string }}" for name in ("tenant", "id") if f"{{{name}}}" in path)]
    parts += ["{ upload: string | Blob }"] * (sent not in (None, "application/json"))
    route = {
        "method": method.upper(),
        "path": path,
        "sends": sent,
        "keyed": any(parameter["name"] == "Idempotency-Key" for parameter in operation["parameters"]),
        "readsOnly": operation["x-reads-only"],
        "forUser": "user_id" in schemas[request]["properties"],
        "download": reply == "Response",
    }
    return f"[request: {' & '.join(parts)}, reply: {reply}]", {key: value for key, value in route.items() if value}


def generate(api: Json) -> str:
    schemas = api["components"]["schemas"]
    actions = {
        operation["operationId"]: action(method, path, operation, schemas)
        for path, operations in api["paths"].items()
        for method, operation in operations.items()
        if not re.search(r"_\d+$", operation["operationId"])  # another route to the same action
    }
    types = "".join(f"  {name}: {actions[name][0]};\n" for name in sorted(actions))
    routes = "".join(f"  {name}: {json.dumps(actions[name][1])},\n" for name in sorted(actions))
    statuses = "".join(f"  {code}: {status},\n" for code, status in schemas["Failure"]["x-statuses"].items())
    tables = [
        f"export interface Actions {{\n{types}}}\n",
        f"export const routes = {{\n{routes}}} as const;\n",
        f"export const statuses = {{\n{statuses}}} as const;\n",
    ]
    return "\n".join([HEAD, *tables, interfaces(schemas)])


if __name__ == "__main__":
    generated = generate(document())
    if "--check" not in sys.argv:
        TARGET.write_text(generated)
    elif generated != TARGET.read_text():
        sys.exit(f"{TARGET.name} no longer matches the OpenAPI document; run `make typescript-types`")
