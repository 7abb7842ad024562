import json
import time

import psutil

from tests.support.api import ONE, Api, claim, json_lines, new_tenant, observation
from tests.support.deployment import OPERATOR_KEY, eventually


def fact(id, subject, value=None, start=None, **fields):
    return claim(id, value, start, **{"subject": subject, "statement": f"{subject} has {value or id}.", **fields})


def counts(erasure):
    return {name: count for name, count in erasure["counts"].items() if count}


def test_erasing_ann_is_exact_and_the_preview_agrees(service, space):
    others = [space.new_space(), new_tenant(service.url).new_space()]
    for each in (space, *others):
        each.add(fact("ann", "Ann", "tea"), fact("anna", "Anna", "Ann's old desk"), fact("boss", "Bob", "Ann", 2))
    space.add(
        fact("earlier", "Bob", "Cy", 1),
        fact("bob", "Bob", predicate="likes", evidence=[{"id": "ev-ann"}], depends_on=["ann"]),
    )
    space.fix("ann", "disputed", reason="she said otherwise")
    space.outcome("o", task_id="t", success=True, used_memory_ids=["ann", "anna"], detail="about her")
    request = {"subjects": ["Ann"], "spaces": [space.space]}
    revision = space.inspect()["state"]["revision"]
    preview = space.erase(**request, dry_run=True)
    assert space.inspect()["state"]["revision"] == revision and "Ann has tea." in str(preview["sample"])
    lines = [json.loads(line) for line in space.send("access_request", request).text.splitlines()]
    assert "she said otherwise" in str(lines) and lines[-1] == {"kind": "end", "counts": preview["counts"]}
    erasure = space.erase(**request)
    assert counts(erasure) == counts(preview) == {"claims": 2, "evidence": 2, "outcomes": 1, "corrections": 1}
    assert (erasure["level"], erasure["verified"], erasure["requested_by"]) == ("wal_cleared", True, "default")
    assert space.timeline() == {
        "anna": ("active", None, None),
        "bob": ("active", None, None),
        "earlier": ("superseded", 2, None),
    }
    assert space.explain("bob")["missing_evidence"] and space.ids(subject="Bob") == ["bob"]
    assert [len(other.memories()) for other in others] == [3, 3]
    assert "ann" not in {
        change["target"]["id"] for change in space.changes(start="beginning")["items"] if change["target"]
    }
    assert space.refused("observe", observation(fact("ann", "Ann", "tea")))["code"] == "MemoryForgotten"
    assert space.add(fact("new", "Ann", "coffee")) and space.erasures()["items"] == [erasure]


def test_mentions_match_whole_words_in_any_case_and_place(space):
    texts = {"a": "I met ANN today", "b": "Annie and Joann", "c": "田中さんに会った", "d": "Annさん"}
    space.add(*(claim(id, "v", predicate="says", statement=text) for id, text in texts.items()))
    space.put_records(
        records=[{"id": "user_ann_1"}, {"id": "r", "metadata": {"to": ["ann@example.com"]}}, {"id": "kept"}]
    )
    space.fix("b", "disputed", reason="Ann told me")
    space.pin("b", reason="for Ann")
    erasure = space.erase(mentions=["ann", "田中"], scrub=False)
    assert (erasure["level"], list(space.memories())) == ("erased", ["b"])
    assert [record["id"] for record in space.list_records()["items"]] == ["kept"]
    assert (space.get("b")["lifecycle"], space.get("b")["reason"], space.usage("b")["pin_reason"]) == (
        "disputed",
        None,
        None,
    )
    assert space.put_record("r", text="the id is free again")


def test_a_source_takes_its_notes_and_a_request_needs_a_selector(space):
    space.remember(text="She lives in Oslo.", source_id="crm")
    assert counts(space.erase(source_ids=["crm"], scrub=False)) == {"claims": 1, "evidence": 1}
    assert space.refused("erase", {})["status"] == 400
    assert space.refused("erase", {"subjects": ["x"], "spaces": ["none"]})["status"] == 404
    first = space.call("erase", {"subjects": ["x"], "scrub": False}, key="k")
    assert space.call("erase", {"subjects": ["x"], "scrub": False}, key="k")["id"] == first["id"]


def test_a_forgotten_source_stays_refused_and_takes_admin(space):
    space.add(claim("a", source={"source_id": "wiki"}))
    assert space.new_key().refused("forget", {"source_ids": ["wiki"]})["status"] == 403
    assert space.forget(source_ids=["wiki"])["result"]["counts"] == {"claims": 1, "evidence": 1}
    assert space.refused("observe", observation(claim("b", source={"source_id": "wiki"})))["code"] == "MemoryForgotten"


def test_an_end_mark_gives_way_to_a_restore_and_goes_with_the_last_claim(service, space):
    space.add(claim("a", "A", 1), claim("b", "B", 2))
    space.forget(assertion_ids=["b"])
    space.fix("a", "active")
    assert space.timeline() == {"a": ("active", None, None)}
    space.forget(assertion_ids=["a"])
    assert not service.sql(
        "SELECT FROM item i JOIN tenant t USING (tenant_id) WHERE t.name = $1 AND kind <> 1", space.tenant
    )


def test_evidence_expires_by_its_own_date_and_by_retention(tenant):
    dated, retained = tenant.new_space(), tenant.new_space()
    dated.add(claim("later", source={"expires_at": "2999"}))
    dated.add(claim("soon", source={"expires_at": int(time.time() * 1000) + 1000}))
    retained.add(claim("old"))
    retained.configure(config={"retention_ms": 500})
    retained.add(claim("new"))
    assert dated.refused("observe", observation(claim("past", source={"expires_at": 1})))["code"] == "MemoryForgotten"
    eventually(lambda: dated.ids() == ["later"] and retained.ids() == [])


def test_deleting_a_space_or_a_tenant_leaves_no_row(service, space):
    [(tenant_id,)] = service.sql("SELECT tenant_id FROM tenant WHERE name = $1", space.tenant)

    def tables_with_rows():
        names = service.sql("SELECT name FROM sharded_table UNION ALL VALUES ('space'), ('api_key')")
        return {name for (name,) in names if service.sql(f"SELECT FROM {name} WHERE tenant_id = $1", tenant_id)}

    def fill():
        space.add(claim("a", "A", 1, source={"expires_at": "2999"}), claim("b", "B", 2), claim("c", "C", 2))
        (
            space.forget(assertion_ids=["c"]),
            space.pin("a"),
            space.access(memory_ids=["a"]),
            space.put_record("r", embedding=[1]),
        )
        space.call("branch", {"id": "x"}), space.checkpoint_lineage("k")

    fill()
    assert counts(space.delete_space()) == {"claims": 2, "evidence": 3, "records": 1, "spaces": 1}
    assert tables_with_rows() == {"api_key"}
    space.create(space=space.space, config=ONE)
    fill()
    assert space.but(key=OPERATOR_KEY).delete_tenant()["level"] == "wal_cleared"
    assert tables_with_rows() == set() and space.refused("spaces")["status"] == 401
    assert Api(service.url, OPERATOR_KEY).create_tenant(name=space.tenant)


def test_a_running_erasure_refuses_writes_and_prunes_what_is_staged(deployment):
    deployment.start_api()
    space = new_tenant(deployment.url).new_space()
    lines = [observation(fact("ann", "Ann"), fact("bob", "Bob")), observation(fact("cy", "Cy", motivates=["ann"]))]
    lines += [
        {"evidence": [{"id": "doc", "text": "Her file."}]},
        observation(fact("late", "Ann", evidence=[{"id": "doc"}])),
    ]
    waiting = space.send("import", content=json_lines(lines), headers={"Prefer": "wait=0"}).json()
    erasure = space.send("erase", {"subjects": ["Ann"], "scrub": False}, headers={"Prefer": "wait=0"}).json()
    assert space.refused("observe", observation(fact("again", "Ann")))["code"] == "MemoryForgotten"
    space.add(fact("anna", "Anna"))
    deployment.start_worker()
    eventually(lambda: space.operation(waiting["id"])["phase"] == "succeeded")
    assert set(space.memories()) == {"anna", "bob", "cy"} and counts(space.erasure(erasure["id"])) == {
        "staged_lines": 4
    }
    assert space.refused("evidence", {"id": "doc"})["status"] == 404
    assert space.refused("import", content=json_lines(lines[:1]))["code"] == "MemoryForgotten"


def test_one_row_more_than_a_batch_with_a_worker_killed_at_every_step(deployment):
    """Each step is made to wait at its very end, with all its work done but not committed, and is then cut off."""
    deployment.settings |= {"batch_size": 4, "lease_ms": 300}
    deployment.start_api()
    space = new_tenant(deployment.url).new_space(**ONE)
    space.add(
        *(fact(f"a{n}", "Ann", predicate="likes") for n in range(4)),
        fact("boss", "Bob", "Ann", 1),
        fact("cy", "Bob", "Cy", 1),
    )
    erasure = space.send("erase", {"subjects": ["Ann"], "scrub": False}, headers={"Prefer": "wait=0"}).json()
    deployment.sql("""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                      IF nextval('hitherto.steps') % 2 = 0 THEN PERFORM pg_sleep(60); END IF; RETURN NEW; END $$""")
    deployment.on_every_node("CREATE SEQUENCE steps MINVALUE 0 START 0")
    deployment.on_every_node("GRANT USAGE ON steps TO PUBLIC")
    deployment.sql("CREATE TRIGGER stall BEFORE UPDATE OF cursor ON job FOR EACH ROW EXECUTE FUNCTION stall()")
    worker, kills = deployment.start_worker(concurrency=1), 0
    stalled = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"

    def stalls_or_ends():
        return deployment.on_every_node(f"SELECT {stalled}") or space.erasure(erasure["id"])["phase"] == "succeeded"

    while eventually(stalls_or_ends) is not True:
        pids = [pid for (pid,) in deployment.on_every_node(f"SELECT pid {stalled}")]
        for child in psutil.Process(worker.pid).children():  # Celery replaces the process that ran the step
            child.kill()
        deployment.on_every_node(f"SELECT pg_terminate_backend(pid, 5000) {stalled} AND pid = ANY ($1)", pids)
        kills += 1
    assert kills >= 9 and counts(space.erasure(erasure["id"])) == {"claims": 5, "evidence": 5}
    assert space.timeline() == {"cy": ("active", None, None)}


def test_erasing_from_the_shell(space):
    space.add(fact("ann", "Ann"))
    assert "Ann has ann." in space.cli("access-request", "--subject", "Ann").stdout
    declined = space.cli("erase", "--subject", "Ann", input="n\n", check=False)
    assert "claims: 1" in declined.stderr and space.ids() == ["ann"]
    assert "wal_cleared" in space.cli("erase", "--subject", "Ann", "--yes").stdout
    assert "claims: 1, evidence: 1" in space.cli("erasures").stdout


def test_mentions_respect_vowel_signs_and_typographic_variants(space):
    texts = {"a": "रामायण एक महाकाव्य है", "b": "राम आया", "c": "O’Brien left", "d": "IŞIK geldi"}
    space.add(*(claim(id, "v", predicate="says", statement=text) for id, text in texts.items()))
    space.erase(mentions=["राम", "O'Brien", "Işık"], scrub=False)
    assert list(space.memories()) == ["a"]


def test_a_note_goes_with_the_evidence_of_an_erased_claim(space):
    cited = [{"id": space.remember(text="Ann has a cat.")["result"]["evidence_id"]}]
    space.assertions(assertions=[fact("a", "Ann", evidence=cited)])
    assert counts(space.erase(subjects=["Ann"], scrub=False)) == {"claims": 2, "evidence": 1}


def test_forgetting_a_note_takes_its_evidence_unless_something_else_cites_that(space):
    alone, cited = (space.remember(text=text)["result"] for text in ("Only noted.", "Cited too."))
    space.assertions(assertions=[claim("c", evidence=[{"id": cited["evidence_id"]}])])
    space.import_entries(entries=[{"fact": "From a file."}]), space.add(claim("observed", predicate="uses"))
    space.cli("ingest", "-", "--space", space.space, input='[{"role": "user", "content": "A turn."}]')
    space.cli("import", "-", "--space", space.space, input="subject,predicate,value\nAnn,likes,tea\n")
    (copy := space.but(space="copy")).call("restore", content=space.send("export").content)
    for api in (space, copy):
        assert counts(api.forget(assertion_ids=sorted(api.memories().keys() - {"c"}))["result"]) == {
            "claims": 6,
            "evidence": 4,
        }
        assert api.evidence(cited["evidence_id"]) and api.evidence("ev-observed")
        assert api.refused("evidence", {"id": alone["evidence_id"]})["status"] == 404


def test_a_short_quotation_does_not_make_a_claim_a_copy(space):
    space.add(claim("a", "Helm", source={"text": "Helm", "source_id": "chat"}))
    assert counts(space.erase(source_ids=["chat"], scrub=False)) == {"evidence": 1}


def test_what_a_revert_has_dropped_can_be_forgotten_by_its_owner(space):
    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob")
    stored = ann.add(claim("a", visibility="team"))["revision"]
    space.revert_lineage(revision=2)
    assert bob.refused("forget", {"assertion_ids": ["a"]})["status"] == 403
    ann.forget(assertion_ids=["a"], evidence_ids=["ev-a"])
    assert space.memories(as_of=stored) == {} and ann.refused("forget", {"assertion_ids": ["a"]})["status"] == 404


def test_the_preview_and_the_command_say_which_mentions_would_remain(service, space):
    (
        space.add(fact("ann", "Ann Lee")),
        space.remember(text="Lunch with ann lee."),
        space.remember(text="Annie Lee left."),
    )
    left = space.erase(subjects=["Ann Lee"], dry_run=True)["mentions_left"]
    assert (left["mentions"], counts(left), left["unread_spaces"]) == (["Ann Lee"], {"claims": 1, "evidence": 1}, 0)
    assert space.erase(subjects=["Ann Lee"], mentions=["Ann Lee"], dry_run=True)["mentions_left"] is None
    said = space.cli("erase", "--subject", "Ann Lee", "--yes", "--no-scrub").stderr
    assert "would remain: claims: 1, evidence: 1" in said and "--mention 'Ann Lee'" in said
    trail = [
        entry["action"] for entry in Api(service.url, OPERATOR_KEY).audit()["items"] if entry["tenant"] == space.tenant
    ]
    assert trail == ["erase", *["preview_erasure"] * 3, "create_tenant"]


def test_an_action_and_its_audit_entry_commit_together(deployment):
    deployment.start_api()
    space = new_tenant(deployment.url).new_space()
    operator = space.but(key=OPERATOR_KEY)
    deployment.sql("ALTER TABLE audit ADD CONSTRAINT broken CHECK (false) NOT VALID")
    calls = [(space, "erase", {"subjects": ["x"]}), (space, "forget", {"all": True}), (space, "delete_space", {})]
    calls += [(operator, "create_key", {}), (operator, "delete_tenant", {}), (operator, "create_tenant", {"name": "t"})]
    assert {api.refused(action, body)["status"] for api, action, body in calls} == {500}
    assert space.erasures()["items"] == [] and len(operator.keys()["items"]) == len(operator.tenants()["items"]) == 1


def test_an_erasure_works_only_on_the_spaces_that_hold_something(service, space):
    others = [space.new_space() for _ in range(30)]
    others[0].put_record("r", text="Ann"), space.add(fact("ann", "Ann"))
    versions = "SELECT s.name, s.xmin::text FROM space s JOIN tenant t USING (tenant_id) WHERE t.name = $1"
    for selector, holder in [({"subjects": ["Ann"]}, space), ({"mentions": ["Ann"]}, others[0])]:
        before = set(map(tuple, service.sql(versions, space.tenant)))
        started = space.send("erase", selector | {"scrub": False}, headers={"Prefer": "wait=60"}).json()
        assert started["verified"] and counts(started)
        assert [name for name, _ in set(map(tuple, service.sql(versions, space.tenant))) - before] == [holder.space]
