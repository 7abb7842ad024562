"""What an erasure means for archives, tables and backups, and what they mean for it."""

import csv
import json
import shutil
import stat
import subprocess
import threading
import time

import pytest

import hitherto
from hitherto.files import ledger
from tests.support.api import ONE, Api, claim, new_tenant
from tests.support.deployment import Deployment, eventually, programs
from tests.support.embedded import serving


def restored(api, archive, name):
    copy = api.but(space=name)
    return copy, copy.call("restore", content=archive)


@pytest.mark.parametrize("where", ["same tenant", "another tenant"])
def test_an_erasure_in_a_copy_touches_no_other_archive(service, space, where):
    space.add(claim("ann", subject="Ann"), claim("bob", subject="Bob"))
    archive, holder = space.send("export").content, space if where == "same tenant" else new_tenant(service.url)
    copy, _ = restored(holder, archive, "copy")
    of_copy = copy.send("export").content
    copy.erase(subjects=["Ann"], spaces=["copy"], scrub=False), copy.forget(all=True)
    for name, content in [("old", archive), ("fresh", space.send("export").content)]:
        again, answer = restored(space, content, name)
        assert set(again.memories()) == {"ann", "bob"} and not answer["warnings"]
    emptied, answer = restored(holder, of_copy, "emptied")
    assert emptied.memories() == {} and answer["held_back"]["claims"] == 2 and "claims: 2" in answer["warnings"][0]


def test_an_erasure_finds_a_person_in_a_space_and_in_each_of_its_copies(space):
    space.add(claim("ann", subject="Ann"))
    copies = [restored(space, space.send("export").content, name)[0] for name in "ab"]
    assert space.erase(subjects=["Ann"], scrub=False)["counts"]["claims"] == 3
    assert [api.memories() for api in (space, *copies)] == [{}] * 3


@pytest.mark.parametrize(
    "remove",
    [
        lambda space: space.erase(mentions=["ann LEE"], scrub=False),
        lambda space: space.erase(mentions=["田中"], spaces=[space.space], scrub=False),
        lambda space: space.erase(data_subjects=["ann"], scrub=False),
        lambda space: space.forget(all=True),
    ],
)
def test_what_was_purged_before_its_erasure_stays_out_of_an_older_archive(service, space, remove):
    space.put_record("r", text="Ann Lee met 田中さん.", data_subjects=["ann"])
    archive = space.send("export").content
    space.purge(before_revision=space.put_record("r", text="newer")["revision"])
    remove(space)
    space.put_record("later", text="Ann Lee and 田中 are back, as they asked.", data_subjects=["ann"])
    assert restored(new_tenant(service.url), archive, "old")[0].list_records()["items"] == []
    assert restored(space, space.send("export").content, "new")[0].get_record("later")


def test_a_space_whose_evidence_keeps_expiring_can_be_exported(deployment):
    deployment.start_worker(), deployment.start_api(batch_size=1)
    space, now = new_tenant(deployment.url).new_space(), int(time.time() * 1000)
    space.put_records(records=[{"id": f"r{n}"} for n in range(300)])
    space.add(*(claim(f"c{n}", predicate="uses", source={"expires_at": now + 1500 + n * 100}) for n in range(50)))
    eventually(lambda: len(space.memories()) < 50)
    copy, _ = restored(space, space.send("export").content, "copy")
    assert len(copy.list_records(limit=256)["items"]) == 256
    eventually(lambda: space.memories() == {})


def test_a_download_that_breaks_says_why_and_leaves_no_file(deployment, tmp_path):
    deployment.start_worker(), deployment.start_api(batch_size=1)
    space = new_tenant(deployment.url).new_space()
    space.put_records(records=[{"id": f"r{n}"} for n in range(5000)])

    def erase_meanwhile():
        eventually(lambda: deployment.sql("SELECT FROM audit WHERE action = 'export'"))
        space.erase(record_ids=["r1"], scrub=False)

    (erasing := threading.Thread(target=erase_meanwhile)).start()
    done = space.cli("export", "--space", space.space, "-o", tmp_path / "archive", check=False)
    erasing.join()
    assert "an erasure or a new embedder changed the space" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("format", "options"), [("csv", ["--one", "deploys_with"]), ("jsonl", [])])
def test_a_table_gives_todays_answers(space, tmp_path, format, options):
    space.add(*(claim(city, city, year, subject="Ann") for city, year in [("Oslo", "2020"), ("Rome", "2022")]))
    space.add(*(claim(city, city, year, subject="Bob") for city, year in [("Bern", "2020"), ("Riga", "2022")]))
    space.add(claim("premise", predicate="has"), claim("rests", predicate="needs", depends_on=["premise"]))
    space.add(
        claim("first", "A", "2020", subject="Cy"), claim("second", "B", "2022", subject="Cy", depends_on=["premise"])
    )
    space.forget(assertion_ids=["Rome"]), space.fix("premise", "retracted")
    space.cli("export", "--space", space.space, "--format", format, "-o", path := tmp_path / "flat")
    space.cli("import", path, "--space", "copy", *options)
    copy = space.but(space="copy")
    assert copy.ids() == space.ids() == ["Riga"]
    assert copy.ids(valid_at="2021", predicate="deploys_with") == ["Bern", "Oslo", "first"]
    if format == "csv":
        assert {row["id"]: row["valid_to"] for row in csv.DictReader(path.open())}["Oslo"] == "2022-01-01"


def test_an_access_request_is_private_and_can_be_handed_over(tenant, tmp_path):
    space = tenant.new_space(**ONE)
    for n in range(9):
        space.remember(text=f"Ann's fact number {n}.", subject="Ann")
    space.add(claim("a", "A", "2020", subject="Ann"), claim("b", "B", "2021", subject="Ann"))
    (text := tmp_path / "ann.txt").touch(0o644)
    for path in (text, tmp_path / "ann.jsonl"):
        space.cli("access-request", "--subject", "Ann", "-o", path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and path.stat().st_size < 7000
    assert (
        "A statement\n    Ann's fact number 8.\n" in text.read_text()
        and "superseded until 2021-01-01" in text.read_text()
    )
    assert json.loads((tmp_path / "ann.jsonl").read_text().splitlines()[-1])["counts"]["claims"] == 11
    space.cli("export", "--space", space.space, "-o", tmp_path / "archive")
    assert stat.S_IMODE((tmp_path / "archive").stat().st_mode) == 0o600


def test_a_backup_restored_after_its_folder_is_lost_brings_nobody_back(tmp_path):
    with serving(tmp_path / "old") as server:
        space = Api(server.url).new_space()
        kept, forgotten = (space.remember(text=text)["result"]["memory_id"] for text in ("Bob stays.", "Cy goes."))
        space.remember(text="Ann goes.")
        space.cli("backup", tmp_path / "backup", "--data-dir", tmp_path / "old")
        space.erase(mentions=["Ann"], scrub=False), space.forget(assertion_ids=[forgotten])
    shutil.rmtree(tmp_path / "old")
    assert "Ann" not in (tmp_path / "backup.ledger").read_text()
    space.cli("backup", "--restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
    with serving(tmp_path / "new") as server:
        space = space.but(url=server.url)
        assert space.ids() == [kept]
        size = (tmp_path / "backup.ledger").stat().st_size
        assert (
            space.erase(mentions=["Bob"])["level"] == "wal_cleared"
            and (tmp_path / "backup.ledger").stat().st_size > size
        )


def test_an_api_does_not_serve_a_restored_database_until_it_is_erased_again(servers, deployment, tmp_path):
    file = {"ledger_file": tmp_path / "ledger"}
    api, worker = deployment.start_api(**file), deployment.start_worker(**file)
    space = new_tenant(deployment.url).new_space()
    space.add(claim("ann", subject="Ann"), claim("bob", subject="Bob"), claim("cy", subject="Cy"))
    space.erase(subjects=["Cy"], scrub=False)
    deployment.sql("UPDATE erasure SET erased_xid = '4000000000'")  # as from an older and busier cluster
    other = new_tenant(deployment.url)  # which erases nothing
    leaked = other.call("create_own_key")
    subprocess.run([programs() / "pg_dump", "-Fc", "-f", tmp_path / "dump", deployment.owner_url], check=True)
    space.erase(subjects=["Ann"], scrub=False)
    other.call("revoke_own_key", {"id": leaked["id"]})
    deployment.kill(api), deployment.kill(worker)
    with Deployment(servers, migrated=False, **file) as new:
        subprocess.run([programs() / "pg_restore", "-d", new.owner_url, tmp_path / "dump"], check=True)
        new.start_worker(maintenance_url=new.owner_url), new.start_api()
        space = space.but(url=new.url)
        assert space.ids() == ["bob"]
        keys = (other.key, leaked["key"])
        assert [other.but(url=new.url, key=key).send("spaces").status_code for key in keys] == [200, 401]
        new.sql("UPDATE job SET run_at = 0 WHERE kind = 'scrub'")
        eventually(lambda: {erasure["level"] for erasure in space.erasures()["items"]} == {"wal_cleared"})
        new.start_api()
        assert len(space.erasures()["items"]) == 2 and not new.sql("SELECT FROM ledger WHERE NOT saved")


def test_a_ledgers_file_outlives_a_torn_write_and_a_missing_copy(tmp_path):
    path, copy = tmp_path / "ledger", tmp_path / "disk" / "copy"
    copy.parent.mkdir(), ledger.append(path, [b'{"n":1}']), ledger.keep_copy(path, copy)
    path.write_bytes(path.read_bytes() + ledger.HEADER + b'\n{"n":' + b"9" * 2000)
    assert ledger.last_entry(path) == b'{"n":1}'
    copy.parent.rename(tmp_path / "unplugged")
    assert ledger.append(path, [b'{"n":2}']) == [copy]
    (tmp_path / "unplugged").rename(copy.parent)
    assert ledger.append(path, []) == [] and copy.read_bytes() == path.read_bytes() and b"999" not in copy.read_bytes()


def test_a_named_space_is_on_the_server_that_the_environment_names(tenant, monkeypatch):
    monkeypatch.setenv("HITHERTO_URL", tenant.url), monkeypatch.setenv("HITHERTO_API_KEY", tenant.key)
    with hitherto.AgentMemory(2, space="kept") as kept, hitherto.AgentMemory(2) as throwaway:
        kept.add("a", [1, 0]), throwaway.add("a", [1, 0])
    assert [item["space"] for item in tenant.spaces()["items"]] == ["kept"]
