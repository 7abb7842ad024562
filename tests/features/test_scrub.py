"""What is left on the disk."""

import math
import re
import struct
import subprocess
from pathlib import Path
from random import Random

from hitherto.embedded.folder import running
from hitherto.embedded.stack import OWNER_ROLE
from tests.support.api import ONE, Api, claim, json_lines, new_tenant, observation
from tests.support.deployment import Deployment, eventually, programs, sql, transaction
from tests.support.embedded import serving

WAIT = {"Prefer": "wait=0"}


class Canaries:
    """`canary.field` is a distinct string that does not compress."""

    def __init__(self):
        self.planted, self.random = {}, Random(0)

    def __getattr__(self, name):
        return self.planted.setdefault(name, "z" + self.random.randbytes(10).hex())

    def found_in(self, *folders, vector):
        needles = {name: text.encode() for name, text in self.planted.items()} | {"vector": vector}
        found = set()
        for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
            content = path.read_bytes() if path.exists() else b""
            found |= {name for name, needle in needles.items() if needle in content}
        return found


def plant(space, c, vector):
    person = {"data_subjects": [c.person]}
    evidence = {
        name: getattr(c, f"evidence_{name}") for name in "id text source_id source_version source_url author".split()
    }
    evidence |= {name: getattr(c, name) for name in "timezone thread_id turn_id producer".split()}
    evidence |= {"metadata": {c.evidence_key: c.evidence_metadata}}
    fields = {
        name: getattr(c, name) for name in "scope task environment expected_outcome reconciliation_reason".split()
    }
    fields |= {"subject": c.subject, "statement": c.statement, "steps": [c.step], "preconditions": [c.precondition]}
    first = claim(
        c.claim_id, c.value, 1, **fields, metadata={c.claim_key: c.claim_metadata}, evidence=[{"id": c.evidence_id}]
    )
    space.call("observe", {"evidence": [evidence], "assertions": [first]}, key=c.idempotency_key)
    long = c.random.randbytes(6000).hex() + c.toasted
    space.add(claim(c.successor_id, c.successor_value, 2, **fields, source={"text": long}))
    space.fix(c.claim_id, "disputed", reason=c.reason)
    space.outcome(c.outcome_id, task_id=c.task_id, success=True, used_memory_ids=[c.claim_id], detail=c.detail)
    space.pin(c.claim_id, reason=c.pin_reason)
    space.put_record(
        c.record_id, text=c.old_record_text, embedding=vector, metadata={c.record_key: c.record_metadata}, **person
    )
    space.put_record(c.record_id, text=c.record_text, **person)
    space.checkpoint_lineage("kept")
    for branch in ("open", "merged", "discarded"):
        space.call("branch", {"id": branch})
        space.but(branch=branch).add(claim(getattr(c, f"{branch}_id"), getattr(c, f"{branch}_value"), 3, **fields))
    space.refused("merge", {"id": "open", "expected_revision": 1}), space.merge("merged"), space.discard("discarded")
    assert c.open_id in str(space.refused("merge", {"id": "open"}))
    space.load([observation(claim(c.imported_id, c.imported_value, subject=c.subject))])
    refused = [
        observation(claim(c.refused_id, subject=c.subject)),
        observation(claim(c.dangling_id, depends_on=[c.missing])),
    ]
    space.refused("import", content=json_lines(refused))
    space.refused("observe", observation(claim(c.failed_id, **{c.unknown_field: 1})))
    space.refused("get", {"id": c.asked_id}), space.recall(query=c.query)


def test_no_file_holds_a_byte_of_the_person_once_the_log_is_cleared(tmp_path):
    data, c = tmp_path / "data", Canaries()
    vector = [c.random.uniform(-1, 1) for _ in range(32)]
    stored = struct.pack("<8e", *(round(number / math.hypot(*vector), 7) for number in vector[:8]))
    with serving(data) as server:
        sockets = running(data)["sockets"]
        owner_url = f"postgresql://{OWNER_ROLE}@/postgres?host={sockets}"
        space = Api(server.url).new_space(**ONE)
        space.add(claim("bystander", statement="Somebody else stays."))
        plant(space, c, vector)
        sql(owner_url, "ANALYZE"), sql(owner_url, "CHECKPOINT")
        never_stored = {"idempotency_key", "failed_id", "unknown_field", "asked_id", "query"}
        assert c.found_in(data, vector=stored) == {*c.planted, "vector"} - never_stored

        with transaction(owner_url) as run:
            run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"), run("SELECT 1")
            selectors = {"subjects": [c.subject], "data_subjects": [c.person], "mentions": [c.only_a_selector]}
            started = space.send("erase", selectors, headers=WAIT).json()
            waiting = eventually(
                lambda: "open transaction" in ((e := space.erasure(started["id"]))["note"] or "") and e
            )
            assert (waiting["phase"], waiting["level"], waiting["verified"]) == ("running", "erased", True)
        eventually(lambda: space.erasure(started["id"])["level"] == "wal_cleared")
        assert c.found_in(tmp_path, Path(sockets), vector=stored) == set()
        assert space.ids("somebody") == ["bystander"]


def test_a_replication_slot_holds_the_log_and_the_erasure_says_so(service, space):
    service.on_every_node("SELECT pg_create_physical_replication_slot('held', true)")
    try:
        started = space.send("erase", {"subjects": ["Ann"]}, headers=WAIT).json()
        eventually(lambda: "replication slot" in (space.erasure(started["id"])["note"] or ""))
        assert space.erasure(started["id"])["level"] == "scrubbed"
    finally:
        service.on_every_node("SELECT pg_drop_replication_slot('held')")
    eventually(lambda: space.erasure(started["id"])["level"] == "wal_cleared")


def test_a_scrub_leaves_other_shards_alone_and_is_shared(deployment):
    deployment.start_api()
    deployment.start_worker(maintenance_url=deployment.owner_url, shard_spaces=1)
    first = new_tenant(deployment.url).new_space(**ONE)
    eventually(lambda: len(deployment.sql("TABLE shard")) == 2)
    second = first.new_space(**ONE)
    first.add(claim("a"), claim("b"))
    forgotten = first.forget(assertion_ids=["a"])["result"]["erasure_id"]

    def files(shard):
        """On a cluster, the table has a part on each worker."""
        query = "SELECT relfilenode FROM pg_class WHERE relname ~ $1 AND relkind = 'r' ORDER BY relname"
        return deployment.on_every_node(query, rf"^item_{shard}(_\d+)?$")

    before = files(1), files(2)
    first.erase(subjects=["production"], spaces=[first.space])
    assert files(1) != before[0] and files(2) == before[1]
    assert first.erasure(forgotten)["level"] == "wal_cleared"
    with deployment.locking_tables("[a-z_]+_1"):
        second.add(claim("c", "C", 1), claim("d", "D", 2))
        assert second.ids("deploys") == ["d"] and second.explain("c")


def test_replaying_the_ledger_erases_again_from_a_restored_dump(servers, deployment, tmp_path):
    api = deployment.start_api()
    deployment.start_worker(maintenance_url=deployment.owner_url)
    space, leaver = new_tenant(deployment.url).new_space(**ONE), new_tenant(deployment.url).new_space()
    closed = space.new_space()
    for each in (space, leaver, closed):
        each.add(claim("ann", "Ann", 2, source={"source_id": "crm"}), claim("bob", "Bob", 1))
    space.fix("bob", "disputed", reason="Ann said so")
    space.put_record("r", text="Ann, in a version that is purged before she is erased")
    subprocess.run([programs() / "pg_dump", "-Fc", "-f", tmp_path / "dump", deployment.owner_url], check=True)
    space.purge(before_revision=space.put_record("r", text="newer")["revision"])
    space.forget(source_ids=["crm"]), space.erase(mentions=["Ann"], record_ids=["r"], spaces=[space.space], scrub=False)
    closed.delete_space(), leaver.but(key=deployment.settings["operator_key"]).delete_tenant()
    space.cli("ledger", "export", "-o", tmp_path / "ledger")
    assert "Ann" not in (tmp_path / "ledger").read_text()
    deployment.kill(api)

    with Deployment(servers, migrated=False) as restored:
        subprocess.run([programs() / "pg_restore", "-d", restored.owner_url, tmp_path / "dump"], check=True)
        restored.start_api(), restored.start_worker(maintenance_url=restored.owner_url)
        space = space.but(url=restored.url)
        assert "ann" in space.memories()
        space.cli("ledger", "replay", tmp_path / "ledger")
        dump = subprocess.run(
            [programs() / "pg_dump", restored.owner_url], capture_output=True, check=True, text=True
        ).stdout
        assert re.search(r"\bBob\b", dump) and not re.search(r"\bAnn\b", dump)
        assert space.timeline() == {"bob": ("disputed", 2, None)} and len(space.spaces()["items"]) == 1
        assert leaver.but(url=restored.url).refused("spaces")["status"] == 401
        assert (
            space.refused("observe", observation(claim("new", source={"source_id": "crm"})))["code"]
            == "MemoryForgotten"
        )
