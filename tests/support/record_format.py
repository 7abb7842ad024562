"""Record what a release stores and answers, for tests/project/test_upgrade.py:

    python -m tests.support.record_format path/to/release/.venv/bin/hitherto tests/data/format-2

A recording is never made again: a new format adds a folder. It is written on a clock set back to `WRITTEN`, and
asked on the true one, so whatever was going to fall due has done so on any day on which the test can run.
"""

import http.client
import json
import lzma
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from hitherto.wire.actions import ACTIONS
from tests.support.api import ONE, Api, claim, json_lines, observation
from tests.support.deployment import HITHERTO, OPERATOR_KEY, embedded_servers, eventually
from tests.support.endpoint import LETTERS, ScriptedEndpoint
from tests.support.upgrade import CHAT, Recording, differences, new_deployment, wait_for_jobs

WRITTEN = datetime(2025, 1, 15, 12, tzinfo=UTC)
DAY = 86_400_000
GRANTS = {"root": ["admin"], "ann": ["read", "write"], "bob": ["read", "write"], "cat": ["read", "write", "curator"]}
BASE = ONE | {"change_retention_ms": 10**14}
EMBEDDED = {"features": {"semantic_recall": True}, "models": {"embedder": LETTERS}}
EXTRACTING = {"features": {"assertion_distillation": True}, "processing": "managed", "models": {"generator": CHAT}}
JUDGING = {"features": {"reconciliation": "model"}, "models": {"decider": CHAT}}
EXTERNAL = {"provider": "external", "model": "axes", "revision": "1", "dimensions": 3}
KINDS = """configure delete_spaces discard_restore drop_vectors embed erase expire extract import judge merge purge
           reclaim retention revert scrub"""
FILES = {
    "chat.json": json.dumps(
        [
            {"role": "user", "name": "Zoë", "content": "Where is the offsite?"},
            {"role": "user", "name": "Omar", "content": "In Lisbon, by the river."},
            {"role": "assistant", "content": "Noted: Lisbon."},
        ]
    ),
    "MEMORY.md": "# Memory\n\n## 2024-04-11: Invoices\n\nNumbers restart in January.\n\n"
    "## 2024-04-02: Staging\n\nIt is rebuilt each Monday.\n",
    "people.csv": "subject,predicate,value,valid_from\nDana,lives_in,Oslo,2019\nDana,lives_in,Köln,2022-06-01\n",
}
# Takes a job's lease away after its first piece of work, which leaves the row as a killed worker does.
STALL = [
    """CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        NEW.lease = gen_random_uuid(); NEW.run_at = now_ms() + 3600000; RETURN NEW;
    END $$""",
    """CREATE TRIGGER stall BEFORE UPDATE ON job FOR EACH ROW
    WHEN (NEW.phase = 'running' AND NEW.done > 0) EXECUTE FUNCTION stall()""",
]


def team(id, value=None, valid_from=None, **fields):
    return claim(id, value, valid_from, visibility="team", **fields)


def fact(id, subject, predicate, value, valid_from=None, **fields):
    statement = f"{subject} {predicate.replace('_', ' ')} {value}."
    return team(id, value, valid_from, subject=subject, predicate=predicate, statement=statement, **fields)


HELM = observation(team("helm", "Helm", "2021", source={"source_id": "runbook", "author": "Zoë"}))


class Story:
    """Writes with a release, and lists the requests that will be put to it and to its successors."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.operator = Api(deployment.url, OPERATOR_KEY, tenant="acme")
        self.keys = {name: self.operator.create_tenant(name=name)["key"] for name in ("acme", "beta", "gone")}
        self.keys |= {who: self.operator.create_key(principal=who, grants=GRANTS[who])["key"] for who in GRANTS}
        self.reads, self.writes = {}, {}

    def api(self, who, space, branch=""):
        return Api(self.deployment.url, self.keys[who], space, branch)

    def _request(self, into, who, place, name, body, key=None):
        """`place` is a space, or "space@branch". Requests are kept as HTTP, so that they outlive our helpers."""
        space, _, branch = place.partition("@")
        label = f"{who} {place} {name} {json.dumps(body, ensure_ascii=False)}"[:160]
        (method, path), body = ACTIONS[name].endpoints[0], dict(body)
        path = path.format(space=space, tenant=space, id=body.pop("id") if "{id}" in path else "")
        headers = {"X-Antfly-Memory-Branch": branch} if branch else {}
        if ACTIONS[name].keyed:
            headers |= {"Idempotency-Key": key or f"write-{len(into)}", "Prefer": "wait=30"}
        http = {"method": method, "path": path, "headers": headers}
        http["params" if ACTIONS[name].in_query(method) else "json"] = body
        assert label not in into, label
        into[label] = {"who": who, "place": place, "action": name, "http": http}

    def read(self, who, place, name, /, **body):
        self._request(self.reads, who, place, name, body)

    def write(self, who, place, name, key=None, /, **body):
        self._request(self.writes, who, place, name, body, key)

    def space(self, name, *claims, who="root", **config):
        api = self.api(who, name)
        api.create(space=name, config=BASE | config)
        if claims:
            api.add(*claims)
        self.read(who, name, "inspect")
        if name in ("delete", "gone"):
            return api
        self.read(who, name, "operations")
        self.read(who, name, "list", include_history=True)
        self.read(who, name, "changes", start="beginning", limit=256)
        self.read(who, name, "recall", query="deploying")
        return api

    def leave(self, api, name, body=None, **options):
        """Start a job, and do not wait for it."""
        response = api.send(name, body, headers={"Prefer": "respond-async"}, **options)
        assert response.status_code == 202, response.text

    def write_team(self, files):
        """The space that is also archived, with one of everything."""
        root = self.space("team", **EMBEDDED)
        ann, bob, cat = (self.api(who, "team") for who in ("ann", "bob", "cat"))
        self.first = ann.call("observe", HELM, key="helm")
        bob.add(
            team("terraform", "Terraform", "2023", evidence=[{"id": "ev-terraform", "span": {"start": 0, "end": 10}}])
        )
        ann.add(
            team("ansible", "Ansible", "2022"), claim("ann-own", "Nix", "2022", metadata={"lang": "en", "n": [0.5]})
        )
        bob.add(
            claim("bob-own", "Bash", "2022"),
            fact("rollback", "production", "rolls_back", "by hand", depends_on=["terraform"]),
        )
        ann.add(
            fact("eu-a", "europe", "deploys_with", "Argo", "2020"),
            fact("eu-b", "europe", "deploys_with", "Flux", "2020"),
        )
        ann.add(fact("tea", "office", "serves", "tea", "2020"), fact("wrong", "office", "closes_at", "noon"))
        ann.add(fact("coffee", "office", "serves", "coffee", "2024", supersedes=["tea"], kind="preference"))
        cat.fix("wrong", "retracted", reason="It closes at six.")
        note = {"text": "Deploys freeze on Fridays.", "kind": "lesson", "visibility": "team"}
        self.notes = [ann.call("remember", note, key="note")["result"]]
        self.notes.append(bob.remember(text="Priya prefers cafés in 東京.", data_subjects=["priya"])["result"])
        self.notes.append(
            ann.remember(text="Kim moved to Bern.", subject="Kim", predicate="lives_in", value="Bern")["result"]
        )
        ann.cli("ingest", "chat.json", "-s", "team", "--source", "chat", "--event-time", "2024-05-06", cwd=files)
        ann.cli("memory-md", "import", "MEMORY.md", "-s", "team", "--visibility", "team", cwd=files)
        root.cli("import", "people.csv", "-s", "team", "--one", "lives_in", "--visibility", "team", cwd=files)
        ann.put_record("guide", text="Old guide."), ann.put_record("guide", text="How to deploy.", metadata={"v": 2})
        cat.pin("coffee", reason="Asked for often."), ann.pin("ann-own"), ann.access(memory_ids=["terraform"])
        ann.outcome("won", task_id="release", success=True, used_memory_ids=["terraform", "ann-own"], detail="Fine.")
        bob.outcome("lost", task_id="release", success=False, used_memory_ids=["terraform"])
        ann.checkpoint_lineage("spring")
        for api, name, fields in [
            (ann, "trial", {"visibility": "team"}),
            (bob, "mine", {}),
            (ann, "done", {}),
            (ann, "past", {"revision": self.first["revision"]}),
            (ann, "brief", {"ttl_ms": DAY}),
        ]:
            api.call("branch", {"id": name, **fields})
        ann.but(branch="trial").add(team("pulumi", "Pulumi", "2024"))
        ann.but(branch="trial").fix("eu-b", "retracted")
        ann.call("branch", {"id": "nested", "from": "trial"})
        ann.but(branch="nested").put_record("guide", text="A nested guide.")
        bob.but(branch="mine").add(claim("bob-trial", "Make", "2024"))
        ann.but(branch="done").add(fact("merged", "staging", "deploys_with", "Compose", "2023"))
        ann.merge("done")
        ann.add(
            fact("asia-old", "asia", "deploys_with", "Chef", "2019"),
            fact("asia-new", "asia", "deploys_with", "Salt", "2021"),
        )
        ann.forget(assertion_ids=["asia-new"])
        ann.add(fact("mallory", "Mallory", "owns", "billing", data_subjects=["mallory"]))
        root.erase(subjects=["Mallory"], spaces=["team"])
        self.write("ann", "team", "remember", "note", **note)

    def ask_team(self):
        ann, first = self.api("ann", "team"), self.first
        for who in ("root", "ann", "bob"):
            self.read(who, "team", "list", limit=256)
            for action in ("brief", "outcomes", "consolidate", "memory_md", "checkpoints"):
                self.read(who, "team", action)
            for query in (
                "how does production deploy",
                "what did Omar say about the offsite",
                "café 東京",
                "Dana in 2020",
            ):
                self.read(who, "team", "recall", query=query, limit=6)
            for id in ("ann-own", "bob-own", "terraform"):
                self.read(who, "team", "usage", id=id)
                self.read(who, "team", "evidence", id=f"ev-{id}")
            for branch in ("trial", "nested", "mine", "done", "past", "brief"):
                self.read(who, f"team@{branch}", "list", subject="production", include_history=True)
                self.read(who, "team", "diff", id=branch)
        for who in ("ann", "bob"):
            self.read(who, "team", "branches")
            self.read(who, "team", "changes", start="beginning", limit=256)
        for id in [*self.api("root", "team").memories(), "asia-new", "mallory"]:
            for action in ("get", "history", "explain"):
                self.read("root", "team", action, id=id)
        for note in self.notes:
            self.read("root", "team", "evidence", id=note["evidence_id"])
        for when in ({"valid_at": "2022-06-01"}, {"as_of": first["revision"]}, {"known_at": first["created_at"]}):
            self.read("ann", "team", "recall", subject="production", **when)
        self.read("ann", "team", "recall", where={"lang": "en"})
        self.read("ann", "team", "usage", id="coffee")
        self.read("ann", "team@nested", "lineage")
        for place in ("team", "team@nested"):
            self.read("ann", place, "search_records", query="deploy guide", include_embedding=True)
        for format in ("csv", "jsonl"):
            self.read("root", "team", "export", format=format)
        self.read("root", "team", "access_request", data_subjects=["priya"], subjects=["Dana"], spaces=["team"])
        entry = {"date": "2024-04-11", "topic": "Invoices", "fact": "Numbers restart in January.", "line": 1}
        self.read("ann", "team", "compare_entries", entries=[entry, {"fact": "Never stored.", "line": 2}])
        self.read("ann", "team", "list", cursor=ann.list(limit=3)["next_cursor"], limit=3)
        self.read("ann", "team", "changes", cursor=ann.changes()["next_cursor"])

        self.write("ann", "team", "observe", "helm", **HELM)
        self.write("ann", "team", "observe", "helm", evidence=[{"id": "another", "text": "The key is taken."}])
        self.write("ann", "team", "assertions", assertions=HELM["assertions"])
        self.write("ann", "team", "assertions", assertions=[team("asia-new", evidence=[{"id": "ev-helm"}])])
        self.write("ann", "team", "observe", **observation(team("tofu", "OpenTofu", "2024-09-01")))
        self.write("ann", "team", "observe", **observation(fact("asia-mid", "asia", "deploys_with", "Puppet", "2020")))
        self.write("ann", "team", "import_entries", entries=[entry], prune=True, visibility="team")
        self.write("ann", "team", "merge", id="trial", strategy="reconcile")
        self.write(
            "ann",
            "team",
            "forget",
            assertion_ids=[self.notes[0]["memory_id"]],
            evidence_ids=[self.notes[0]["evidence_id"]],
        )
        self.write(
            "root",
            "team",
            "erase",
            data_subjects=["priya"],
            subjects=["Kim"],
            mentions=["Lisbon"],
            spaces=["team"],
        )
        self.write("ann", "team", "branch", id="again", checkpoint="spring")
        self.read("ann", "team@again", "list", include_history=True, limit=256)

    def write_vectors(self):
        space = self.space("vectors", features={"semantic_recall": True}, models={"embedder": EXTERNAL})
        space.add(*(team(id, id, 2020 + n, embedding=[1, n, 0], embedding_model=EXTERNAL) for n, id in enumerate("ab")))
        self.read("root", "vectors", "recall", embedding=[1, 0.1, 0], embedding_model=EXTERNAL, include_history=True)
        space = self.space("records")
        written = space.put_records(
            records=[{"id": id, "embedding": [1, n], "metadata": {"n": n}} for n, id in enumerate("abc")]
        )
        space.delete_record("a")
        self.read("root", "records", "list_records")
        for fields in ({}, {"as_of": written["revision"]}, {"where": {"n": {"$gt": 1}}}):
            self.read("root", "records", "search_records", embedding=[1, 0], include_embedding=True, **fields)

    def stop_jobs_midway(self):
        """Under `STALL`, with batches of two and no worker for scrubs."""
        lines = json_lines(observation(team(f"v{n}", valid_from=f"200{n}")) for n in range(5))
        self.space("half-import")
        self.leave(self.api("ann", "half-import"), "import", content=lines)
        space = self.space(
            "half-configure", *(fact(f"{s}{n}", s, "is", f"v{n}", f"200{n}") for s in "abc" for n in (1, 2))
        )
        self.leave(space, "configure", {"config": {"predicates": [{"name": "is", "cardinality": "one"}]}})
        space = self.space("half-extract", **EXTRACTING)
        self.leave(space, "observe", {"evidence": [{"id": n, "text": f"{n} uses Git."} for n in ("Al", "Bo")]})
        space = self.space("half-purge")
        revisions = [space.put_record("r", text=f"v{n}")["revision"] for n in range(6)]
        self.leave(space, "purge", {"before_revision": revisions[-1]})
        self.read("root", "half-purge", "get_record", id="r", as_of=revisions[1])
        space = self.space(
            "half-erase", *(fact(f"e{n}", "Eve", "has", f"v{n}") for n in range(3)), team("kept"), who="beta"
        )
        self.leave(space, "erase", {"subjects": ["Eve"], "spaces": ["half-erase"]})
        self.leave(self.space("scrub"), "erase", {"subjects": ["Nobody"], "spaces": ["scrub"]})

    def prepare_waiting_jobs(self):
        """Each job has a space of its own, so that no revision depends on the order in which a worker takes them."""
        pair = team("old", valid_from="2020"), team("new", valid_from="2021")
        for name in ("import", "deferred", "merge", "overrule", "revert", "forget", "configure", "embed", "reclaim"):
            self.space(name, *pair)
        self.space("refused", pair[0]), self.space("delete", pair[0]), self.space("gone", pair[0], who="gone")
        self.space("erase", *pair, fact("eve", "Eve", "owns", "billing"), who="beta")
        self.space("drop", pair[0], **EMBEDDED), self.space("extract", **EXTRACTING)
        space = self.space("judge", fact("red", "door", "colour", "red"), **JUDGING)
        space.add(fact("blue", "door", "colour", "blue"))
        self.read("root", "judge", "supersession_proposals")
        for name in ("merge", "overrule", "reclaim"):
            self.api("ann", name).call("branch", {"id": "work"})
            self.read("ann", name, "branches")
            self.api("ann", name, "work").add(team("newest", valid_from="2022"))
        self.api("bob", "overrule").add(team("rival", valid_from="2022"))
        self.api("root", "revert").checkpoint_lineage("before")
        self.api("root", "revert").add(team("newest", valid_from="2022"))
        for name in ("purge", "retention"):
            space = self.space(name)
            revisions = [space.put_record("r", text=f"v{n}")["revision"] for n in range(3)]
            self.read("root", name, "get_record", id="r", as_of=revisions[0])
            self.read("root", name, "get_record", id="r")
        ends = {"soon": "2025-02-01", "late": "2200-01-01"}
        self.space("expire", *(fact(id, id, "is", "here", source={"expires_at": at}) for id, at in ends.items()))

    def leave_jobs_waiting(self):
        def root(space):
            return self.api("root", space)

        newest = team("newest", valid_from="2022")
        self.leave(
            self.api("ann", "import"), "import", content=json_lines([observation(newest), observation(claim("own"))])
        )
        self.leave(self.api("ann", "deferred"), "observe", observation(newest))
        self.leave(
            self.api("ann", "deferred"), "observe", observation(fact("built", "a", "is", "b", depends_on=["newest"]))
        )
        self.leave(self.api("ann", "merge"), "merge", {"id": "work"})
        # These two need more than Ann's grants, so they succeed only if a job forgets who asked for it.
        self.leave(self.api("ann", "overrule"), "merge", {"id": "work", "strategy": "branch_wins"})
        self.leave(self.api("ann", "refused"), "observe", observation(newest | {"supersedes": ["old"]}))
        self.leave(root("revert"), "revert_lineage", {"checkpoint": "before"})
        self.leave(root("purge"), "purge", {"before_revision": root("purge").inspect()["state"]["revision"]})
        self.leave(root("configure"), "configure", {"config": {"predicates": [], "language": "none"}})
        self.leave(root("embed"), "configure", {"config": EMBEDDED})
        self.leave(root("extract"), "observe", {"evidence": [{"id": "said", "text": "Cy uses Vim."}]})
        self.leave(root("forget"), "forget", {"assertion_ids": ["new"]})
        self.leave(root("delete"), "delete_space")
        self.leave(self.api("beta", "erase"), "erase", {"mentions": ["eve"], "spaces": ["erase"]})
        self.leave(self.operator.but(tenant="gone"), "delete_tenant")
        root("drop").configure(config={"features": {"semantic_recall": False}, "models": {"embedder": None}})
        root("retention").configure(config={"history_retention_ms": DAY})
        root("judge").add(fact("green", "door", "colour", "green"))
        self.api("ann", "reclaim").discard("work")
        self.api("ann", "team").add(fact("unembedded", "backups", "run", "nightly"))
        for who in ("root", "beta"):
            self.read(who, "", "spaces"), self.read(who, "", "erasures")
        self.read("operator", "", "tenants"), self.read("operator", "acme", "keys")

    def abandon_upload(self, path, start):
        """Returns the connection, which has to stay open until the server is killed."""
        count = "SELECT count(*) FROM job WHERE cursor ->> 'stage' = 'upload'"
        before = self.deployment.sql(count)
        connection = http.client.HTTPConnection(self.deployment.url.removeprefix("http://"))
        headers = {
            "Authorization": f"Bearer {self.keys['root']}",
            "Idempotency-Key": "cut",
            "Content-Length": "9999999",
        }
        connection.request("POST", f"/memory/v1/spaces/{path}", start, headers)
        eventually(lambda: self.deployment.sql(count) != before)
        return closing(connection)

    def script(self):
        def archived(requests):
            """An archive holds no receipts, and a cursor belongs to the server that made it."""
            return {
                name: request
                for name, request in requests.items()
                if request["place"].partition("@")[0] == "team"
                and request["action"] not in ("operations", "remember")
                and '"cursor"' not in name
            }

        asked = {"reads": self.reads, "writes": self.writes}
        archive = {part: archived(requests) for part, requests in asked.items()}
        return {"keys": self.keys, "grants": GRANTS, "database": asked, "archive": archive}


def write(servers, endpoint, folder):
    with new_deployment(servers, endpoint, batch_size=2) as deployment, tempfile.TemporaryDirectory() as files:
        for name, text in FILES.items():
            Path(files, name).write_text(text, "utf-8")
        back = int((time.time() - WRITTEN.timestamp()) * 1000)
        deployment.sql(f"""CREATE OR REPLACE FUNCTION now_ms() RETURNS bigint LANGUAGE sql VOLATILE
                           RETURN floor(extract(epoch FROM clock_timestamp()) * 1000) - {back}""")
        api, worker = deployment.start_api(), deployment.start_worker(maintenance_url=deployment.owner_url)
        story = Story(deployment)
        story.write_team(files), story.write_vectors(), story.prepare_waiting_jobs()
        wait_for_jobs(deployment), deployment.kill(worker)

        for statement in STALL:
            deployment.sql(statement)
        story.stop_jobs_midway()
        worker = deployment.start_worker()
        wait_for_jobs(deployment, ["jobs"]), deployment.kill(worker)

        story.leave_jobs_waiting(), story.ask_team()
        archive = story.api("root", "team").send("export").content
        lines = json_lines(observation(claim(f"cut{n}")) for n in range(2))
        # Under another uid, the archive is not that of a space from which this server has erased.
        start = re.sub(rb'"uid":"[0-9a-f]{8}', b'"uid":"00000000', b"".join(archive.splitlines(True)[:4]))
        with story.abandon_upload("import/imports", lines), story.abandon_upload("cut/restore", start):
            deployment.kill(api)
        waiting = deployment.sql("SELECT kind, phase, done FROM job WHERE phase IN ('pending', 'running') ORDER BY 1")
        print(*(tuple(job) for job in waiting), sep="\n")
        assert {job["kind"] for job in waiting} == set(KINDS.split())
        deployment.sql("UPDATE turn SET served_at = $1", WRITTEN)
        command = [servers.stack.programs / "pg_dump", "--data-only", deployment.owner_url]
        dump = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    folder.mkdir(exist_ok=True)
    (folder / "database.sql").write_text(re.sub(r"(?m)^(--.*|SET .*|\\(un)?restrict .*|)\n", "", dump), "utf-8")
    (folder / "space.archive.xz").write_bytes(lzma.compress(archive))
    return story.script()


def main(command, folder):
    def save():
        (folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(script).encode()))

    if (folder / "database.sql").exists():
        sys.exit(f"{folder} holds a recording already; name a new folder")
    HITHERTO[:] = [command]  # what the helpers run
    with embedded_servers() as servers, ScriptedEndpoint() as endpoint:
        script = write(servers, endpoint, folder)
        save()
        recording = Recording(folder)
        for part, opened in (("database", recording.database), ("archive", recording.restored)):
            with opened(servers, endpoint) as (_, stages):
                script[part]["answers"] = dict(stages)
            with opened(servers, endpoint) as (_, stages):
                unsteady = list(differences(script[part]["answers"], dict(stages)))
            assert not unsteady, "\n".join(["The release does not answer the same way twice:", *unsteady])
        save()


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).absolute()), Path(sys.argv[2]))
