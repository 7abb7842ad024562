"""Every route and tool against every wrong caller, and against generated input."""

import re

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from hitherto.agents.mcp.tools import EVERYTHING
from hitherto.wire.actions import ACTIONS
from tests.support.api import claim, new_tenant, unique
from tests.support.deployment import OPERATOR_KEY

GRANTS = {"read", "write", "curator", "admin"}
# Bodies that are valid, and that aim at Ann's private things where the action can name one.
BODIES = {
    "create": {"space": "made"},
    "remember": {"text": "x"},
    "observe": {"evidence": [{"id": "ev-secret", "text": "x"}]},
    "assertions": {"assertions": [claim("new", evidence=[{"id": "ev-secret"}])]},
    "configure": {"config": {}},
    "correct": {"id": "secret", "expected_revision": 3, "lifecycle": "retracted", "reason": "x"},
    "outcome": {"id": "o", "task_id": "t", "success": True, "used_memory_ids": ["secret"]},
    "pin": {"id": "secret"},
    "access": {"memory_ids": ["secret"]},
    "forget": {"assertion_ids": ["secret"]},
    "evidence": {"id": "ev-secret"},
    "changes": {"start": "beginning"},
    "branch": {"id": "x", "from": "secret"},
    "fork_lineage": {"id": "x", "from": "secret"},
    "checkpoint_lineage": {"id": "mark"},  # those of main belong to the team
    "revert_lineage": {"revision": 2},
    "purge": {"before_revision": 2},
    "search_records": {"query": "x"},
    "import_entries": {"entries": []},
    "compare_entries": {"entries": []},
    "verdict": {"verdict": "unrelated"},
}


@pytest.fixture(scope="module")
def callers(service):
    space = new_tenant(service.url).new_space()
    ann = space.new_key(principal="ann")
    ann.add(claim("secret", "CANARY")), ann.checkpoint_lineage("secret"), ann.call("branch", {"id": "secret"})
    revoked = space.but(key=OPERATOR_KEY).create_key(grants=["admin"])
    space.but(key=OPERATOR_KEY).revoke_key(revoked["id"])
    found = {"none": None, "revoked": revoked["key"], "operator": OPERATOR_KEY, "stranger": new_tenant(service.url).key}
    found |= {grant: space.new_key(principal="bob", grants=[grant]).key for grant in GRANTS}
    found["bob"] = space.new_key(principal="bob", grants=["read", "write", "curator"]).key
    yield {name: space.but(key=key) for name, key in found.items()}
    assert ann.get("secret")["lifecycle"] == "active" and ann.branches()["items"]


def over_rest(api, action, method, path, body):
    path = path.format(space=api.space, tenant=api.tenant, id=body.pop("id") if "{id}" in path else "")
    sent = {"params" if action.in_query(method) else "json": body}
    response = api.request(method, path, {"Idempotency-Key": unique()}, **sent)
    return None if response.is_success else response.json()["code"], response.text


def over_mcp(api, action, method, path, body):
    arguments = body | ({"space": api.space} if "{space}" in path else {})
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": f"memory_{action.name}", "arguments": arguments},
    }
    answer = api.request("POST", "/memory/v1/mcp", json=message).json()
    failed = answer.get("code") or (
        answer["result"].get("isError") and answer["result"]["content"][0]["text"].split(":")[0]
    )
    return failed or None, str(answer)


CASES = [(over_rest, action, *endpoint) for action in ACTIONS.values() for endpoint in action.endpoints]
CASES += [(over_mcp, action, *action.endpoints[0]) for action in EVERYTHING]


@pytest.mark.parametrize(("edge", "action", "method", "path"), CASES, ids=lambda part: getattr(part, "name", None))
def test_only_the_right_caller_gets_in(callers, edge, action, method, path):
    def attempt(who):
        named = {"id": "secret"} if "{id}" in path or action.name == "explain" else {}
        code, text = edge(callers[who], action, method, path, named | BODIES.get(action.name, {}))
        assert "CANARY" not in text and code != "InternalError"
        return code

    assert attempt("none") == attempt("revoked") == "Unauthorized"
    if action.grants == "operator":
        assert attempt("admin") == attempt("stranger") == "Forbidden"
        return
    for lacking in {"operator", *GRANTS} - {"admin", *action.grants.split()}:
        assert attempt(lacking) == "Forbidden"
    creates = action.name in ("put_space", "restore") or (edge is over_mcp and action.name in ("remember", "observe"))
    if "{space}" in path and not creates:
        assert attempt("stranger") == "TableNotFound"
    aims_at_ann = "secret" in str(BODIES.get(action.name)) or re.search(r"(memories|branches)/\{id}", path)
    outcome = attempt("bob")
    assert not aims_at_ann or outcome in ("Forbidden", "MemoryProducerConflict", "MemoryEntityConflict")


def test_generated_requests_get_no_500_and_no_answer_outside_the_document(service, space):
    (
        space.add(claim("a", "A", 1), claim("b", "B", 2)),
        space.put_record("a", text="a"),
        space.call("branch", {"id": "a"}),
    )
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    checks = [
        schemathesis.checks.not_a_server_error,
        status_code_conformance,
        content_type_conformance,
        response_schema_conformance,
    ]
    spare = space.new_space()
    for operation in (result.ok() for result in schema.get_all_operations()):
        if operation.body and operation.body[0].media_type == "application/x-ndjson":
            schemathesis.serializer("application/x-ndjson")(lambda _context, text: str(text).encode(errors="replace"))
        changes_config = operation.path.endswith("{space}") and operation.method != "get"

        @settings(max_examples=8, phases=[Phase.generate])
        @given(case=operation.as_strategy())
        def holds(path, target, case):
            known = {"space": target.space, "tenant": "nobody", "id": "a"}
            case.path_parameters = {name: known[name] for name in case.path_parameters or {}}
            case.query = {name: value for name, value in (case.query or {}).items() if name not in ("branch", "cursor")}
            key = OPERATOR_KEY if path.startswith("/admin") else space.key
            case.headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": unique(), "Prefer": "wait=0"}
            case.call_and_validate(checks=checks)

        holds(operation.path, spare if changes_config else space)
