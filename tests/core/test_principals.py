import pytest

from tests.support.api import Api, claim, new_tenant, observation
from tests.support.deployment import OPERATOR_KEY


@pytest.fixture
def ann(space):
    return space.new_key(principal="ann")


@pytest.fixture
def bob(space):
    return space.new_key(principal="bob")


def test_private_memory_belongs_to_the_principal(space, ann, bob):
    receipt = ann.add(claim("secret", "A", 1))
    bob.add(claim("own", "B", 2))
    assert (ann.ids(), bob.ids(), space.ids()) == (["secret"], ["own"], ["own", "secret"])
    assert space.new_key(principal="ann").ids() == ["secret"]
    for action, id in [("get", "secret"), ("history", "secret"), ("explain", "secret"), ("evidence", "ev-secret")]:
        assert bob.refused(action, {"id": id})["status"] == 403
    assert "secret" not in str(bob.changes(start="beginning"))
    assert bob.refused("operation", {"id": receipt["id"]})["status"] == 404
    assert {operation["owner"] for operation in bob.operations()["items"]} == {"bob"}
    assert bob.refused("observe", observation(claim("secret")))["code"] == "MemoryProducerConflict"
    assert bob.refused("observe", observation(claim("x", depends_on=["secret"])))["code"] == "Forbidden"


def test_changing_anothers_team_claim_takes_a_curator(space, ann, bob):
    revision = ann.add(claim("a", "A", 1, visibility="team"))["revision"]
    correction = {"id": "a", "expected_revision": revision, "lifecycle": "retracted", "reason": "wrong"}
    assert bob.refused("correct", correction)["code"] == "Forbidden"
    assert bob.refused("observe", observation(claim("b", visibility="team", supersedes=["a"])))["code"] == "Forbidden"
    space.new_key(principal="bob", grants=["curator"]).call("correct", correction)
    assert ann.get("a")["explicit_disposition"]["provenance"]["principal"] == "bob"


def test_authority_needs_the_named_principal(space, ann, bob):
    space.configure(config={"source_rules": [{"source_id": "hr", "principal": "ann", "authority": 9}]})
    ann.add(claim("a", "A", 1, visibility="team", source={"source_id": "hr"}))
    bob.add(claim("b", "B", 2, visibility="team", source={"source_id": "hr"}))
    assert {state[0] for state in ann.timeline().values()} == {"disputed"}


def test_another_tenants_space_is_like_none(service, space):
    stranger = new_tenant(service.url)
    assert stranger.but(space=space.space).refused("inspect") == stranger.but(space="none").refused("inspect")
    assert stranger.spaces()["items"] == []


def test_a_key_may_be_limited_expire_and_be_revoked(space):
    other = space.new_space()
    limited = space.new_key(spaces=[space.space])
    assert [item["space"] for item in limited.spaces()["items"]] == [space.space]
    assert limited.but(space=other.space).refused("inspect")["status"] == 403
    assert space.new_key(expires_at="2001").refused("inspect")["status"] == 401
    operator = space.but(key=OPERATOR_KEY)
    created = operator.create_key()
    assert space.but(key=created["key"]).inspect()
    operator.revoke_key(created["id"])
    assert space.but(key=created["key"]).refused("inspect")["status"] == 401
    assert created["key"] not in str(operator.keys())


def test_the_operator_manages_tenants_from_the_shell(service):
    shell = Api(service.url)
    key = shell.cli("tenant", "create", "shell-tenant").stdout.strip()
    shell.cli("tenant", "limit", "shell-tenant", "max_spaces=1")
    tenant = Api(service.url, key)
    tenant.new_space().add(claim("a"))
    assert tenant.refused("create", {"space": "second"})["code"] == "MemoryQuotaExceeded"
    assert "shell-tenant" in shell.cli("tenant", "list").stdout
    reader = shell.cli("key", "create", "shell-tenant", "--principal", "ci", "--grant", "read").stdout.strip()
    key_id = next(
        line for line in shell.cli("key", "list", "shell-tenant").stdout.splitlines() if " ci " in line
    ).split()[0]
    shell.cli("key", "revoke", "shell-tenant", key_id)
    assert Api(service.url, reader).refused("spaces")["status"] == 401
