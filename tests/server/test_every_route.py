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

from hitherto.agents.mcp.offered import EVERYTHING
from hitherto.wire.actions import ACTIONS
from tests.support.api import claim, new_tenant, unique
from tests.support.deployment import OPERATOR_KEY

GRANTS = {"read", "write", "curator", "admin"}
# Which keys get past the door of each action. Written out, so that a change in the action table has to be made twice.
_ADMITTED = {
    "read admin": """spaces operations changes recall list get history evidence explain brief usage outcomes consolidate
        branches lineage diff checkpoints get_record list_records search_records memory_md compare_entries
        supersession_proposals supersession_proposal supersession_candidates configuration entities entity entity_view
        entity_candidates episodes episode overview names preview_forget""",
    "curator admin": """propose_entity entity_proposals entity_proposal review_entity propose_relationship
        relationship_proposal review_relationship propose_supersession""",
    "write admin": """remember observe assertions import outcome access branch fork_lineage merge discard
        checkpoint_lineage release_checkpoint revert_lineage put_record put_records delete_record import_entries
        retry dismiss""",
    "read write admin": "inspect",
    "write curator admin": "correct replace settle pin forget verdict put_entity alias correct_entity",
    "read write curator admin": "operation whoami",
    "admin": """create put_space configure purge erase erasure erasures access_request delete_space export restore
        create_own_key own_keys revoke_own_key own_usage create_webhook webhooks delete_webhook deliveries""",
    "operator": """create_tenant tenants set_limits create_key keys revoke_key delete_tenant any_erasure export_ledger
        replay_ledger audit tenant_usage""",
}
ADMITTED = {name: set(keys.split()) for keys, names in _ADMITTED.items() for name in names.split()}
# The reads that show Ann her canary, and so could show it to someone else.
SHOW_CANARY = set("recall list get history evidence explain brief usage outcomes diff memory_md".split())
SHOW_CANARY |= set("supersession_candidates entities entity entity_view entity_candidates episodes episode".split())
SHOW_CANARY |= {"overview", "names", "preview_forget"}
PIN = {"id": "secret", "revision": 3, "fingerprint": ""}
# Bodies that are valid, and that aim at Ann's private things where the action can name one.
BODIES = {
    "create": {"space": "made"},
    "remember": {"text": "x"},
    "observe": {"evidence": [{"id": "ev-secret", "text": "x"}]},
    "assertions": {"assertions": [claim("new", evidence=[{"id": "ev-secret"}])]},
    "configure": {"config": {}},
    "correct": {"id": "secret", "expected_revision": 3, "lifecycle": "retracted", "reason": "x"},
    "outcome": {"id": "o", "task_id": "t", "success": True, "used_memory_ids": ["secret"]},
    "replace": {"id": "secret", "replaces": ["secret"]},
    "settle": {"id": "secret", "reason": "x"},
    "names": {"query": "canar"},
    "preview_forget": {"assertion_ids": ["secret"]},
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
    "put_entity": {"id": "thing"},
    "alias": {"subject": "thing", "aliases": ["other"]},
    "correct_entity": {"action": "unmerge", "from": "production"},
    "propose_entity": {"action": "unmerge", "from": "production"},
    "propose_relationship": {"id": "r", "assertion": claim("new")},
    "propose_supersession": {
        "id": "p",
        "incoming": PIN,
        "previous": PIN,
    },
}


@pytest.fixture(scope="module")
def callers(service):
    space = new_tenant(service.url).new_space()
    ann = space.new_key(principal="ann")
    ann.add(claim("secret", "CANARY")), ann.checkpoint_lineage("secret"), ann.call("branch", {"id": "secret"})
    ann.but(branch="secret").add(claim("draft", "CANARY draft")), ann.pin("secret", reason="CANARY")
    ann.outcome("ann", task_id="t", success=True, used_memory_ids=["secret"], detail="CANARY")
    turn = {"id": "turn", "text": "CANARY", "thread_id": "secret", "ordinal": 1}
    ann.observe(evidence=[turn], entities=[{"id": "secret", "name": "CANARY", "evidence": [{"id": "turn"}]}])
    revoked = space.but(key=OPERATOR_KEY).create_key(grants=["admin"])
    space.but(key=OPERATOR_KEY).revoke_key(revoked["id"])
    found = {"none": None, "revoked": revoked["key"], "operator": OPERATOR_KEY, "stranger": new_tenant(service.url).key}
    found |= {grant: space.new_key(principal="bob", grants=[grant]).key for grant in GRANTS}
    found["ann"] = ann.key
    found["bob"] = space.new_key(principal="bob", grants=["read", "write", "curator"]).key
    yield {name: space.but(key=key) for name, key in found.items()}
    assert ann.get("secret")["lifecycle"] == "active" and ann.branches()["items"]


@pytest.fixture(scope="module")
def one_grant_each(service):
    """In a tenant with nothing to lose, as these keys are let in."""
    space = new_tenant(service.url).new_space()
    keys = {grant: space.new_key(grants=[grant]).key for grant in GRANTS} | {"operator": OPERATOR_KEY}
    return {name: space.but(key=key, tenant="nobody") for name, key in keys.items()}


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


every_case = pytest.mark.parametrize(
    ("edge", "action", "method", "path"), CASES, ids=lambda part: getattr(part, "name", None)
)


def body_for(action, path):
    return ({"id": "secret"} if "{id}" in path or action.name == "explain" else {}) | BODIES.get(action.name, {})


def makes_its_space(edge, action):
    return edge is over_mcp and action.name in ("remember", "observe", "outcome")


def test_the_tables_here_name_the_actions_that_there_are():
    assert ADMITTED.keys() == ACTIONS.keys(), "list each action in _ADMITTED, under the keys that may use it"
    assert ACTIONS.keys() >= SHOW_CANARY | BODIES.keys()


@every_case
def test_an_action_admits_exactly_the_keys_listed(one_grant_each, edge, action, method, path):
    """In a space that does not exist, only the lack of a grant can be forbidden."""
    admitted = set()
    for name, api in one_grant_each.items():
        aimed = api if makes_its_space(edge, action) else api.but(space=unique("missing"))
        if edge(aimed, action, method, path, body_for(action, path))[0] != "Forbidden":
            admitted.add(name)
    assert admitted == ADMITTED[action.name]


@every_case
def test_only_the_right_caller_gets_in(callers, edge, action, method, path):
    def attempt(who):
        code, text = edge(callers[who], action, method, path, body_for(action, path))
        assert "CANARY" not in text and code != "InternalError"
        return code

    if action.reads_only:
        shown = "CANARY" in edge(callers["ann"], action, method, path, body_for(action, path))[1]
        assert shown == (action.name in SHOW_CANARY)
    assert attempt("none") == attempt("revoked") == "Unauthorized"
    if ADMITTED[action.name] == {"operator"}:
        assert attempt("admin") == attempt("stranger") == "Forbidden"
        return
    for lacking in {"operator", *GRANTS} - ADMITTED[action.name]:
        assert attempt(lacking) == "Forbidden"
    creates = action.name in ("put_space", "restore") or makes_its_space(edge, action)
    if edge is over_mcp and action.name in ("recall", "brief"):
        assert attempt("stranger") is None  # they find no memory yet
    elif "{space}" in path and not creates:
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
            if path.endswith("/webhooks") and case.method.upper() == "POST":
                case.body, case.media_type = {"url": ""}, "application/json"  # a generated one could be anyone's
            key = OPERATOR_KEY if path.startswith("/admin") else space.key
            case.headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": unique(), "Prefer": "wait=0"}
            case.call_and_validate(checks=checks)

        holds(operation.path, spare if changes_config else space)
