"""A canary goes in by each way of writing, is erased by each selector that should match, and is in no table after."""

import json
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

import pytest

from hitherto.wire.actions import ACTIONS
from tests.support.api import claim, json_lines, new_tenant, observation
from tests.support.deployment import eventually
from tests.support.endpoint import completion, data, managed, replying, wait_for_judge


class Canary(NamedTuple):
    """`text` names the person, and has a word that no selector mentions."""

    person: str
    secret: str
    source: str
    id: str
    text: str

    @classmethod
    def new(cls, random):
        first, last, secret, source, id = ("".join(random.choices(ascii_lowercase, k=12)) for _ in range(5))
        person = f"{first.title()} {last.title()}"
        text = random.choice(["{} keeps a {}.", "Zoë says: “{}” has a {}", "{}さんは{}が好き", "ask {}, or {}!"])
        return cls(person, secret, source, id, text.format(person, secret))

    def selector(self, name):
        values = {"source_ids": self.source, "record_ids": self.id, "mentions": self.person.upper()}
        return {name: [values.get(name, self.person)]}

    @property
    def words(self):
        return [*self.person.split(), self.secret]


CLAIMED = ("subjects", "data_subjects", "source_ids", "mentions")
WAYS = {}


def way(actions, selectors=CLAIMED):
    def register(write):
        WAYS[write.__name__] = write, actions.split(), selectors

    return register


def about(c):
    source = {"source_id": c.source, "data_subjects": [c.person]}
    return claim(c.id, c.secret, subject=c.person, statement=c.text, source=source)


@way("remember")
def remember(space, c, **_):
    space.remember(text=c.text, subject=c.person, source_id=c.source, data_subjects=[c.person])


@way("remember", ("source_ids", "data_subjects", "mentions"))
def remember_text_alone(space, c, **_):
    space.remember(text=c.text, source_id=c.source, data_subjects=[c.person])


@way("observe correct outcome pin")
def observe(space, c, **_):
    space.add(about(c)), space.fix(c.id, "disputed", reason=c.text), space.pin(c.id, reason=c.text)
    space.outcome("o", task_id="t", success=True, used_memory_ids=[c.id], detail=c.text)


@way("remember", ("user_ids", "mentions"))
def for_a_user(space, c, **_):
    space.remember(text=c.secret, user_id=c.person), space.put_record("r", text=c.secret, user_id=c.person)


@way("replace")
def replacing_and_replaced(space, c, **_):
    space.add(claim("before", subject="x")), space.add(about(c)), space.add(claim("after", subject="y"))
    space.replace(c.id, replaces=["before"], reason=c.secret), space.replace("after", replaces=[c.id], reason=c.secret)


@way("assertions")
def a_turn_that_the_caller_copied(space, c, **_):
    space.observe(evidence=[{"id": "e", "text": c.text, "source_id": c.source, "data_subjects": [c.person]}])
    turn = claim(c.id, "said", subject=c.person, statement=f"In a call: {c.text}", evidence=[{"id": "e"}])
    space.assertions(assertions=[turn])


@way("observe")
def observe_as_a_job(space, c, **_):
    space.add(about(c), headers={"Prefer": "respond-async"})


@way("import")
def upload(space, c, **_):
    space.load([observation(about(c))])


@way("import", ("subjects", "mentions"))
def table(space, c, **_):
    row = {"subject": c.person, "predicate": "keeps", "value": c.secret}
    space.cli("import", "-", "--space", space.space, input=json.dumps(row))


@way("import", ("subjects", "source_ids", "mentions"))
def ingest(space, c, **_):
    chat = [{"role": "user", "name": c.person, "content": text} for text in (c.secret, c.text)]
    space.cli("ingest", "-", "--space", space.space, "--source", c.source, input=json.dumps(chat))


@way("import_entries", ("subjects", "source_ids", "mentions"))
def memory_md(space, c, **_):
    space.import_entries(entries=[{"topic": c.person, "fact": c.text}], source=c.source)


@way("put_record put_records", ("record_ids", "data_subjects", "mentions"))
def records(space, c, **_):
    space.put_record(c.id, text=c.text, data_subjects=[c.person])
    space.put_records(records=[{"id": c.id, "metadata": {c.secret: c.person}, "data_subjects": [c.person]}])


@way("restore")
def restore(space, c, service, **_):
    elsewhere = new_tenant(service.url).new_space()
    elsewhere.remember(text=c.text, subject=c.person, source_id=c.source, data_subjects=[c.person])
    space.but(space="restored").call("restore", content=elsewhere.send("export").content)


@way("observe", ("data_subjects", "mentions", "subjects"))
def extraction(space, c, endpoint, **_):
    def script(request):
        said = {"subject": c.person, "predicate": "keeps", "value": c.secret, "statement": f"It is a {c.secret}."}
        return completion({"claims": [said | {"quote": data(request)["text"]}]})

    evidence = {"id": "e", "text": c.text, "data_subjects": [c.person]}
    assert managed(space, replying(endpoint, script)).observe(evidence=[evidence])["result"]["claims"] == 1


@way("verdict")
def judging(space, c, endpoint, **_):
    model = replying(endpoint, {"verdict": "replaces", "reason": c.text})
    space.configure(config={"features": {"reconciliation": "model"}, "models": {"decider": model}})
    space.add(about(c), about(c._replace(id="second")) | {"value": "another"})
    wait_for_judge(space)
    [proposal] = space.supersession_proposals()["items"]
    space.verdict(proposal["id"], reason=c.text)


@way("put_entity alias correct_entity", ("subjects", "mentions"))
def names(space, c, **_):
    space.put_entity(c.person, name=c.secret), space.alias(subject=c.person, aliases=[c.secret + "s"])
    (
        space.put_entity("other"),
        space.call("correct_entity", {"action": "distinct", "from": "other", "to": c.person, "reason": c.secret}),
    )
    space.call("correct_entity", {"action": "suppress", "from": c.person, "reason": c.secret})


@way("observe import")
def declared_and_mentioned(space, c, **_):
    evidence = [{"id": id, "text": c.text, "source_id": c.source, "data_subjects": [c.person]} for id in "ab"]
    entity = {"id": c.person, "name": c.secret, "aliases": [c.secret + "s"], "evidence": [{"id": "a"}]}
    space.observe(evidence=evidence[:1], entities=[entity])
    space.load(
        [{"evidence": evidence[1:], "mentions": [{"id": c.secret, "entity_id": c.person, "evidence": [{"id": "b"}]}]}]
    )


@way("propose_entity review_entity propose_relationship review_relationship", ("subjects", "mentions"))
def proposed(space, c, **_):
    space.configure(config={"predicates": [{"name": "deploys_with", "object_type": "concept"}]})
    space.put_entity(c.person), space.put_entity("tool"), space.observe(evidence=[{"id": "e", "text": c.text}])
    id = space.call("propose_entity", {"action": "merge", "from": "tool", "to": c.person, "actor": c.secret})[
        "proposal_id"
    ]
    linked = claim(c.id, "tool", subject=c.person, statement=c.text, evidence=[{"id": "e"}])
    space.review_entity(id, accept=False, reason=c.secret), space.propose_relationship(c.secret, assertion=linked)
    space.review_relationship(c.secret, accept=True, reason=c.secret)


@way("propose_supersession")
def proposed_to_replace(space, c, **_):
    space.add(about(c), about(c._replace(id="second")) | {"value": "another"})
    views = {id: space.supersession_candidates(id)["seed"] for id in (c.id, "second")}
    pins = [{"id": id, "revision": v["memory"]["revision"], "fingerprint": v["fingerprint"]} for id, v in views.items()]
    space.propose_supersession(c.secret, incoming=pins[0], previous=pins[1], actor=c.person)


@way("settle")
def kept_in_a_dispute(space, c, **_):
    space.configure(config={"predicates": [{"name": about(c)["predicate"], "cardinality": "one"}]})
    space.add(about(c), about(c._replace(id="second")) | {"value": "another"})
    space.settle(c.id, reason=c.secret)


@way("branch fork_lineage checkpoint_lineage")
def on_a_branch(space, c, **_):
    space.call("branch", {"id": "x"}), (x := space.but(branch="x")).add(about(c)), x.checkpoint_lineage("k")
    x.call("fork_lineage", {"id": "y"})


@way("merge revert_lineage")
def merged_and_reverted(space, c, **_):
    before = space.call("branch", {"id": "x"})["revision"]
    space.but(branch="x").add(about(c)), space.merge("x"), space.revert_lineage(revision=before)


# They store names that go only with their space or tenant, or nothing that a caller wrote.
STORE_NO_CONTENT = """create put_space configure access discard release_checkpoint purge delete_record forget erase
    access_request delete_space retry dismiss create_tenant set_limits create_key revoke_key delete_tenant
    replay_ledger create_own_key revoke_own_key create_webhook delete_webhook"""


def test_every_action_that_writes_has_a_way():
    writing = {name for name, action in ACTIONS.items() if not action.reads_only}
    assert writing == {name for _, actions, _ in WAYS.values() for name in actions} | set(STORE_NO_CONTENT.split())


def tables_holding(service, tenant, words):
    tables = service.sql("""SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
                            WHERE attname = 'tenant_id' AND relkind IN ('r', 'p') AND NOT relispartition""")
    pattern = "|".join([*words, *(word.encode().hex() for word in words)])
    own = "tenant_id = (SELECT tenant_id FROM tenant WHERE name = $1)"
    union = " UNION ".join(f"SELECT '{name}' FROM {name} t WHERE {own} AND t::text ~* $2" for (name,) in tables)
    return {name for (name,) in service.sql(union, tenant.tenant, pattern)}


@pytest.mark.parametrize(("name", "selector"), [(name, one) for name, (*_, some) in WAYS.items() for one in some])
def test_no_table_holds_the_canary_after_its_erasure(service, endpoint, space, name, selector):
    canary = Canary.new(Random(f"{name} {selector}"))
    space.remember(text="A bystander stays.")
    WAYS[name][0](space, canary, service=service, endpoint=endpoint)
    assert "item" in tables_holding(service, space, [canary.secret])
    preview = space.erase(**canary.selector(selector), dry_run=True)
    erasure = space.erase(**canary.selector(selector), scrub=False)
    assert erasure["verified"] and erasure["counts"] == preview["counts"]
    assert tables_holding(service, space, canary.words) == set() and space.ids("bystander")


@pytest.mark.parametrize("selector", CLAIMED)
@pytest.mark.parametrize("action", ["import", "restore"])
def test_nor_after_an_upload_that_the_erasure_overtook(service, space, action, selector):
    canary = Canary.new(Random(f"{action} {selector}"))
    lines = [observation(claim("before")), observation(about(canary)), observation(claim("after", predicate="uses"))]
    cited = [{"id": f"ev-{canary.id}"}]
    lines[1]["entities"] = [{"id": canary.person, "name": canary.secret, "evidence": cited}]
    lines[1]["mentions"] = [{"id": "m", "entity_id": canary.person, "evidence": cited}]
    content = json_lines(lines)
    if action == "restore":
        (elsewhere := new_tenant(service.url).new_space()).load(lines)
        content, space = elsewhere.send("export").content, space.but(space="restored")
    cut = content.index(canary.secret.encode())

    def overtaken():
        yield content[:cut]
        began = "SELECT FROM job JOIN tenant USING (tenant_id) WHERE name = $1 AND cursor ->> 'stage' = 'upload'"
        eventually(lambda: service.sql(began, space.tenant))
        assert space.erase(**canary.selector(selector), scrub=False)["verified"]
        yield content[cut:]

    assert "erasure" in (warning := space.call(action, content=overtaken())["warnings"][0]) or "held back" in warning
    assert tables_holding(service, space, canary.words) == set() and set(space.memories()) == {"before", "after"}


def test_a_restore_that_has_stored_the_person_already_is_called_off(service, space):
    canary = Canary.new(Random(0))
    elsewhere = new_tenant(service.url).new_space()
    elsewhere.add(about(canary))
    elsewhere.put_records(records=[{"id": f"r{n}", "text": "long " * 12_000} for n in range(30)])
    content = elsewhere.send("export").content

    def overtaken():
        yield content[:-2000]
        eventually(lambda: tables_holding(service, space, canary.words))
        assert space.erase(subjects=[canary.person], scrub=False)["verified"]
        assert tables_holding(service, space, canary.words) == set()
        yield content[-2000:]

    assert "an erasure matched the archive" in space.but(space="copy").refused("restore", content=overtaken())["error"]
    assert [item["space"] for item in space.spaces()["items"]] == [space.space]
