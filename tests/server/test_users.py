"""End users: every read and write route against every wrong user, as test_every_route.py does for tenants."""

import pytest

from hitherto.wire.actions import ACTIONS
from hitherto.wire.base import AcrossUsers
from tests.support.api import ONE, claim, json_lines, new_tenant, observation, unique
from tests.support.deployment import OPERATOR_KEY, eventually

ANN = "ann-4711"
# For each action that a key bound to a user may call: a body that aims at Ann's memory, and whether it shows it.
SHOWS, CHANGES, HARMLESS = "shows", "changes", "harmless"
PIN = {"id": "CANARY", "revision": 2, "fingerprint": ""}
CASES = [
    ("recall", SHOWS, {}),
    ("recall", SHOWS, {"query": "deploys with"}),
    ("recall", SHOWS, {"subject": "production", "include_history": True}),
    ("recall", SHOWS, {"query": "deploys", "subject": "production"}),
    ("list", SHOWS, {}),
    ("list", SHOWS, {"subject": "production"}),
    ("get", SHOWS, {"id": "CANARY"}),
    ("history", SHOWS, {"id": "CANARY"}),
    ("evidence", SHOWS, {"id": "ev-CANARY"}),
    ("explain", SHOWS, {"id": "CANARY"}),
    ("brief", SHOWS, {}),
    ("usage", SHOWS, {"id": "CANARY"}),
    ("outcomes", SHOWS, {}),
    ("consolidate", SHOWS, {}),
    ("changes", SHOWS, {"start": "beginning"}),
    ("diff", SHOWS, {"id": "trial"}),
    ("memory_md", SHOWS, {}),
    ("get_record", SHOWS, {"id": "record"}),
    ("list_records", SHOWS, {}),
    ("search_records", SHOWS, {"query": "record"}),
    ("search_records", SHOWS, {"embedding": [1, 0]}),
    ("overview", SHOWS, {}),
    ("names", SHOWS, {"query": "canar"}),
    ("entities", SHOWS, {}),
    ("entity", SHOWS, {"id": "pet"}),
    ("entity_view", SHOWS, {"id": "production"}),
    ("entity_candidates", SHOWS, {"id": "production"}),
    ("episodes", SHOWS, {}),
    ("entity_proposals", SHOWS, {}),
    ("supersession_candidates", SHOWS, {"id": "CANARY"}),
    ("episode", HARMLESS, {"id": "chat", "include_memories": True}),
    ("entity_proposal", HARMLESS, {"id": "x"}),
    ("relationship_proposal", HARMLESS, {"id": "x"}),
    ("supersession_proposal", HARMLESS, {"id": "x"}),
    ("put_entity", HARMLESS, {"id": "hamster", "aliases": ["pet"]}),
    ("alias", HARMLESS, {"subject": "pet", "aliases": ["dog"]}),
    ("correct_entity", CHANGES, {"action": "suppress", "from": "CANARY"}),
    ("propose_entity", CHANGES, {"action": "suppress", "from": "CANARY"}),
    ("review_entity", CHANGES, {"id": "x"}),
    ("propose_relationship", CHANGES, {"id": "r", "assertion": claim("new", evidence=[{"id": "ev-CANARY"}])}),
    ("review_relationship", CHANGES, {"id": "x"}),
    ("propose_supersession", CHANGES, {"id": "p", "incoming": PIN, "previous": PIN}),
    ("supersession_proposals", HARMLESS, {}),
    ("compare_entries", HARMLESS, {"entries": []}),
    ("inspect", HARMLESS, {}),
    ("lineage", HARMLESS, {}),
    ("spaces", HARMLESS, {}),
    ("whoami", HARMLESS, {}),
    ("operation", HARMLESS, {"id": "0" * 64}),
    ("retry", HARMLESS, {"id": "0" * 64}),
    ("import", HARMLESS, {}),
    ("import_entries", HARMLESS, {"entries": [], "prune": True}),
    ("put_records", HARMLESS, {"delete": ["record"]}),
    ("remember", CHANGES, {"text": "x", "replaces": ["CANARY"]}),
    ("observe", CHANGES, observation(claim("new", supersedes=["CANARY"], visibility="team"))),
    ("observe", CHANGES, observation(claim("new", depends_on=["CANARY"]))),
    ("assertions", CHANGES, {"assertions": [claim("new", evidence=[{"id": "ev-CANARY"}])]}),
    ("replace", CHANGES, {"id": "bobs", "replaces": ["CANARY"]}),
    ("correct", CHANGES, {"id": "CANARY", "expected_revision": 2, "lifecycle": "retracted", "reason": "x"}),
    ("outcome", CHANGES, {"id": "o", "task_id": "t", "success": True, "used_memory_ids": ["CANARY"]}),
    ("pin", CHANGES, {"id": "CANARY", "pinned": False}),
    ("access", CHANGES, {"memory_ids": ["CANARY"]}),
    ("forget", CHANGES, {"assertion_ids": ["CANARY"]}),
    ("forget", CHANGES, {"evidence_ids": ["ev-CANARY"]}),
    ("preview_forget", CHANGES, {"assertion_ids": ["CANARY"]}),
    ("settle", CHANGES, {"id": "CANARY", "reason": "x"}),
    ("verdict", CHANGES, {"id": "CANARY", "verdict": "unrelated"}),
    ("put_record", CHANGES, {"id": "record", "text": "x"}),
    ("delete_record", CHANGES, {"id": "record"}),
]
CURATOR = ["read", "write", "curator"]


def add(space, user_id, *claims):
    return space.observe(**observation(*claims), user_id=user_id)


def whole(space):
    listed = [api(user_id=ANN)["items"] for api in (space.list_records, space.entities)]
    return space.memories(user_id=ANN), listed, space.usage("CANARY", user_id=ANN)


@pytest.fixture(scope="module")
def shop(service):
    """All as one principal, so that only the user stands between them."""
    space = new_tenant(service.url).new_space(**ONE)
    add(space, ANN, claim("CANARY", visibility="team"), claim("CANARY too", visibility="team"))
    (
        space.pin("CANARY", reason="CANARY"),
        space.put_record("record", text="CANARY record", embedding=[1, 0], user_id=ANN),
    )
    space.outcome("done", task_id="t", success=True, used_memory_ids=["CANARY"], detail="CANARY", user_id=ANN)
    space.import_entries(entries=[{"fact": "CANARY entry."}], user_id=ANN)
    turn = {"id": "turn", "text": "CANARY", "thread_id": "chat", "ordinal": 1, "visibility": "team"}
    pet = {"id": "pet", "name": "CANARY pet", "evidence": [{"id": "turn"}], "visibility": "team"}
    space.observe(evidence=[turn], entities=[pet], user_id=ANN)
    space.call("propose_entity", {"action": "suppress", "from": "CANARY", "user_id": ANN})
    add(space, "bob", claim("bobs", visibility="team")), add(space, None, claim("shared", visibility="team"))
    space.call("branch", {"id": "trial"}), add(space.but(branch="trial"), ANN, claim("CANARY draft"))
    before = whole(space)
    yield space, space.new_key(user_id=ANN, grants=CURATOR), space.new_key(user_id="bob", grants=CURATOR)
    assert whole(space) == before


@pytest.mark.parametrize(("name", "effect", "body"), CASES, ids=[case[0] for case in CASES])
def test_no_route_shows_or_changes_another_users_memory(shop, name, effect, body):
    app, ann, bob = shop
    takes_user = "user_id" in ACTIONS[name].request.__struct_fields__
    wrong = [bob.send(name, body), *([app.send(name, body | {"user_id": "bob"})] if takes_user else [])]
    if effect == SHOWS:
        wrong.append(app.send(name, body))
        for right in (
            ann.send(name, body),
            *(app.send(name, body | b) for b in ({"user_id": ANN}, {"all_users": True})),
        ):
            assert "CANARY" in right.text
    for response in wrong:
        assert "CANARY" not in response.text and ANN not in response.text and response.status_code < 500
        assert effect != CHANGES or response.status_code in (400, 404, 409), response.text
    if takes_user:
        assert bob.refused(name, body | {"user_id": ANN})["status"] == 403
    if issubclass(ACTIONS[name].request, AcrossUsers):
        assert bob.refused(name, body | {"all_users": True})["status"] == 403


def test_a_bound_key_is_refused_every_action_that_has_no_case_here(shop):
    *_, bob = shop
    for name in ACTIONS.keys() - {case[0] for case in CASES}:
        path = ACTIONS[name].endpoints[0][1]
        valid = {"branch": {"id": "x"}, "fork_lineage": {"id": "x"}}.get(name, {"id": "x"} if "{id}" in path else {})
        assert bob.refused(name, valid)["status"] == 403, name


def test_a_user_reads_what_all_share_and_cannot_change_it(shop):
    app, _, bob = shop
    assert set(bob.ids()) == set(bob.ids("deploys")) == {"bobs", "shared"}
    assert app.ids() == app.ids("deploys") == ["shared"]
    retraction = {"id": "shared", "expected_revision": app.get("shared")["revision"], "lifecycle": "retracted"}
    for name, body in [
        ("correct", retraction | {"reason": "x"}),
        ("forget", {"assertion_ids": ["shared"]}),
        ("pin", {"id": "shared"}),
    ]:
        assert bob.refused(name, body)["status"] == app.refused(name, body | {"user_id": "bob"})["status"] == 403
    assert bob.refused("remember", {"text": "x", "replaces": ["shared"]})["code"] == "MemoryInvalidSupersession"


def test_users_claims_never_end_dispute_or_restate_each_other(space):
    add(space, "ann", claim("a", "Helm", "2020")), add(space, "bob", claim("b", "Argo", "2021"))
    add(space, "Bob", claim("c", "Argo", "2021")), add(space, None, claim("d", "Flux", "2021"))
    assert set(space.timeline(all_users=True).values()) == {("active", None, None)}
    users = {item["memory"]["user_id"] for item in space.recall(all_users=True)["items"]}
    assert users == {"ann", "bob", "Bob", None}
    assert space.refused("observe", observation(claim("a", "Helm", "2020")) | {"user_id": "bob"})["status"] == 409
    assert space.refused("recall", {"user_id": "ann", "all_users": True})["field"] == "all_users"
    assert space.refused("recall", {"user_id": ""})["field"] == "user_id"


def test_other_users_words_and_turns_do_not_move_a_score(space):
    def say(user_id, text):
        space.remember(text=text, user_id=user_id, thread_id="chat")

    say("ann", "I like green tea."), say("ann", "I live in Oslo."), say(None, "Tea is served at four.")
    alone = space.recall(query="tea", user_id="ann")["items"]
    for number in range(5):
        say("bob", f"Tea number {number}.")
    assert space.recall(query="tea", user_id="ann")["items"] == alone and len(alone) == 3


def test_each_user_is_found_by_meaning_among_many(tenant):
    space = tenant.new_space(features={"semantic_recall": True})
    ids = {user: space.remember(text="I adore puppies.", user_id=user)["result"]["memory_id"] for user in "abc"}
    eventually(lambda: not space.recall(all_users=True)["unembedded"], 60)
    assert space.ids("dogs", user_id="b") == [ids["b"]] and space.ids("dogs") == []


def test_an_import_is_for_the_user_of_the_request_or_of_each_line(space):
    lines = [observation(claim("a")) | {"user_id": "ann"}, observation(claim("b"))]
    ann = space.new_key(user_id="ann")
    assert ann.refused("import", content=json_lines([lines[1] | {"user_id": "bob"}]))["status"] == 403
    space.load(lines), ann.load([observation(claim("c"))])
    assert {id: m["user_id"] for id, m in space.memories(all_users=True).items()} == {"a": "ann", "b": None, "c": "ann"}


def test_two_users_may_send_one_file_and_one_idempotency_key(space):
    for user in ("ann", "bob"):
        api = space.new_key(user_id=user)
        assert api.call("import_entries", {"entries": [{"fact": "I am vegan."}]}, key="1")["result"]["added"] == 1


def test_an_archive_keeps_every_user_even_in_another_tenant(service, shop):
    app, copy = shop[0], new_tenant(service.url).but(space="copy")
    copy.call("restore", content=app.send("export").content)
    for who in ({"user_id": ANN}, {"user_id": "bob"}, {}, {"all_users": True}):
        assert copy.memories(**who) == app.memories(**who) and copy.ids("deploys", **who) == app.ids("deploys", **who)
    assert app.refused("export", {"user_id": ANN})["field"] == "user_id"


def test_a_table_keeps_each_claims_user(space):
    add(space, "ann", claim("a")), add(space, None, claim("b"))
    table = space.send("export", {"format": "csv", "all_users": True}).text
    assert "ann" not in space.send("export", {"format": "csv"}).text
    space.cli("import", "-", "--space", "copy", input=table)
    users = {id: memory["user_id"] for id, memory in space.but(space="copy").memories(all_users=True).items()}
    assert users == {"a": "ann", "b": None}


def test_erasing_a_user_leaves_nothing_of_them_and_all_of_the_others(service, space):
    user = unique("user")
    key = space.new_key(user_id=user)
    old = key.remember(text="I live in Oslo.")["result"]["memory_id"]
    (
        key.remember(text="I live in Rome.", replaces=[old]),
        key.put_record("r", text="x"),
        key.load([observation(claim("c"))]),
    )
    key.outcome("o", task_id="t", success=True, used_memory_ids=[]), key.observe(evidence=[{"id": "bare", "text": "x"}])
    kept = space.remember(text="I live in Oslo.", user_id="bob")["result"]["memory_id"]
    assert "Rome" in space.send("access_request", {"user_ids": [user]}).text
    assert space.erase(user_ids=[user], scrub=False)["counts"]["claims"] == 3
    assert space.ids(all_users=True) == [kept] and key.refused("recall")["status"] == 401
    assert space.but(key=OPERATOR_KEY).tenants() and user not in str(space.but(key=OPERATOR_KEY).keys())
    for [table] in service.sql("SELECT relname FROM pg_class WHERE relrowsecurity AND NOT relispartition"):
        assert not service.sql(f"SELECT FROM {table} t WHERE strpos(t::text, $1) > 0", user), table
    stored = "SELECT FROM item WHERE item_id >> 36 = (SELECT space_id FROM space WHERE name = $1)"
    assert len(service.sql(stored, space.space)) == 2
