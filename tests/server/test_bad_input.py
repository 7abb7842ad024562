import json
import re
from hashlib import sha256

import pytest

from tests.support.api import claim, observation


def body(**fields):
    return json.dumps(observation(claim("a", **fields))).encode()


def nested(depth):
    return b'{"evidence": [{"id": "e", "text": "t", "metadata": ' + b'{"a":' * depth + b"1" + b"}" * depth + b"}]}"


@pytest.mark.parametrize(
    ("content", "code", "named"),
    [
        (body(scope="a\0b"), "InvalidCharacter", "assertions[0].scope"),
        (body(metadata={"k\0": 1}), "InvalidCharacter", "assertions[0].metadata"),
        (body(steps=["\ud800"]), "InvalidCharacter", "assertions[0].steps[0]"),
        (body(task="@").replace(b"@", b"\xff"), "InvalidCharacter", "assertions[0].task"),
        (body()[:-3], "UnexpectedToken", "not valid JSON"),
        (b"[]", "UnexpectedToken", "the body"),
        (nested(40), "InvalidMemoryRequest", "evidence[0].metadata"),
        (nested(30_000), "InvalidMemoryRequest", "nests deeper"),
        (body(metadata={"n": float("nan")}), "InvalidNumber", "NaN"),
        (body(colour="red"), "UnknownField", "assertions[0].colour"),
        (body(kind="gossip"), "InvalidEnumTag", "assertions[0].kind: must be one of"),
        (body(kind="x` - at `$.id"), "InvalidEnumTag", "assertions[0].kind"),
        (b'{"x` - at `$.foo": 1}', "UnknownField", "the body"),
        (body(subject=7), "UnexpectedToken", "assertions[0].subject"),
        (body(subject="é" * 129), "InvalidMemoryId", "assertions[0].subject"),
        (body(valid_from="2026-02-30"), "InvalidMemoryRequest", "assertions[0].valid_from"),
        (body(valid_from="2026-02-03T10:00"), "InvalidMemoryRequest", "offset"),
        (body(valid_from=10**30), "InvalidMemoryRequest", "assertions[0].valid_from"),
        (body(valid_from=True), "UnexpectedToken", "assertions[0].valid_from"),
        (body(source={"ordinal": 2**70}), "InvalidMemoryRequest", "evidence[0].ordinal"),
        (body(source={"resource": {"table": "t"}}), "MemoryCapabilityUnavailable", "evidence[0].resource"),
        (body(steps=["x" * 300_000]), "MemoryInputTooLarge", "max_input_bytes"),
        (b" " * 5_000_000, "MemoryInputTooLarge", "the body"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_by_name_and_stores_nothing(space, content, code, named):
    refusal = space.refused("observe", content=content)
    assert (refusal["code"], refusal["retryable"]) == (code, False)
    assert named in refusal["error"]
    assert space.inspect()["state"]["revision"] == 2


@pytest.mark.parametrize(
    ("method", "path", "code"),
    [
        ("GET", "/memories?subjcet=x", "UnknownField"),
        ("GET", "/memories?limit=many", "UnexpectedToken"),
        ("GET", "/memories?subject=%00", "InvalidCharacter"),
        ("GET", "/memories?subject=%ff", "InvalidCharacter"),
        ("GET", "/memories?as_of=99", "MemoryRevisionNotFound"),
        ("GET", "/memories?query=x", "InvalidMemoryRequest"),
        ("GET", "/memories/%00", "InvalidMemoryId"),
        ("GET", "%00/memories", "InvalidCharacter"),
        ("POST", "/recall?subject=x", "UnknownField"),
        ("POST", "/evaluations", "MemoryRouteNotFound"),
        ("PUT", "/recall", "MethodNotAllowed"),
    ],
)
def test_a_bad_url_is_refused(space, method, path, code):
    assert space.request(method, f"/memory/v1/spaces/{space.space}{path}").json()["code"] == code


def test_a_misspelt_setting_is_refused_even_as_null(space):
    assert "config.max_recal_tokens" in space.refused("configure", {"config": {"max_recal_tokens": None}})["error"]


def test_other_databases_are_refused(space):
    assert space.refused("inspect", headers={"X-Antfly-Database": "other"})["status"] == 422
    assert space.send("inspect", headers={"X-Antfly-Database": "default"}).is_success


@pytest.mark.parametrize("id", ["..", "a/b", "a%2Fb", "a b?c#d", "search", "ü" * 128])
def test_any_id_can_be_read_back(space, id):
    space.add(claim(id, evidence=[{"id": "e"}], source={"id": "e"}))
    assert space.get(id)["assertion"]["id"] == space.history(id)["items"][0]["assertion"]["id"] == id


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + "a1B2" * 9,
        "sk_live_" + "a1B2" * 6,
        "AKIA" + "A1B2" * 4,
        "DB_PASSWORD: hunter2 for staging",
        "password: swordfish",
        "-----BEGIN RSA PRIVATE" + " KEY-----\nabc",
    ],
)
def test_secrets_are_caught_by_their_shape(tenant, secret):
    sent = observation(claim("a", steps=[f"Use {secret}"]))
    refusal = tenant.new_space().refused("observe", sent)
    assert refusal["code"] == "MemorySecretDetected" and "assertions[0].steps[0]" in refusal["error"]
    redacting = tenant.new_space(intake_screening={"mode": "redact"})
    assert redacting.call("observe", sent)["intake_screening"]["redactions"] == 1
    assert "[REDACTED]" in redacting.get("a")["assertion"]["steps"][0]
    assert tenant.new_space(intake_screening={"mode": "off"}).call("observe", sent)


@pytest.mark.parametrize(
    "prose",
    [
        "Password: required for login",
        "My secret: I love jazz",
        "the task-management-system-for-teams",
        "api_key=<yours>",
    ],
)
def test_prose_is_left_alone(space, prose):
    space.add(claim("a", statement=prose))
    assert space.get("a")["assertion"]["statement"] == prose


def test_custom_rules_fingerprints_and_metadata(tenant):
    rule = {"id": "ours", "prefix": "acme_", "min_length": 12, "alphabet": "hex"}
    allowed = [sha256(b"acme_00000000").hexdigest()]
    space = tenant.new_space(intake_screening={"custom_rules": [rule], "allow_fingerprints": allowed})
    space.add(claim("a", "acme_00000000"))
    for fields in [{"value": "acme_deadbeef"}, {"metadata": {"db": {"password": "abc"}}}]:
        assert space.refused("observe", observation(claim("b", **fields)))["code"] == "MemorySecretDetected"


def test_an_error_gives_the_path_of_its_field(space):
    assert space.refused("observe", content=body(subject="é" * 129))["field"] == "assertions[0].subject"
    assert space.refused("configure", {"config": {"max_attempts": 0}})["field"] == "config.max_attempts"
    deferred = {"Prefer": "respond-async, wait=60"}
    assert (
        space.refused("observe", content=body(depends_on=["x"]), headers=deferred)["field"]
        == "assertions[0].depends_on[0]"
    )


def test_antflys_unused_fields_are_accepted_but_not_offered(space):
    assert space.observe(evidence=[{"id": "e", "text": "x", "resource": None}], scoped_evidence_ids=True)
    tools = space.request("POST", "/memory/v1/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).text
    for page in (tools, space.request("GET", "/docs").text):
        assert "thread_id" in page and not {"resource_selector", "ontology_version"} & set(re.findall(r"\w+", page))
