"""Loading what a release stored, and asking about it. The recorder and the upgrade test ask in the same way."""

import asyncio
import io
import json
import lzma
import re
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import asyncpg

import hitherto_sql
from tests.support.api import Api
from tests.support.deployment import OPERATOR_KEY, Deployment
from tests.support.endpoint import completion, data

DATA = Path(__file__).parents[1] / "data"
HASH_KEY = "hash-key-of-recorded-formats"
CHAT = {"provider": "scripted", "model": "recorded-formats", "revision": "1"}
_COPY = re.compile(r"^COPY public\.(\w+) \((.*?)\) FROM stdin;\n(.*?)^\\\.$", re.MULTILINE | re.DOTALL)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BUSY = """SELECT kind, phase, error FROM job
           WHERE phase IN ('pending', 'running') AND run_at < now_ms() + 600000 AND queue = ANY ($1)"""


def chat(request):
    """A model that reads "<subject> uses <value>." and holds that the newer of two claims replaces the older."""
    if "text" not in (asked := data(request)):
        return completion({"verdict": "replaces", "reason": "It is newer."})
    claims = [
        {"quote": found[0], "subject": found[1], "predicate": "uses", "value": found[2], "statement": found[0]}
        for found in re.finditer(r"(\w+) uses (\w+)\.", asked["text"])
    ]
    return completion({"claims": claims})


def new_deployment(servers, endpoint, **settings):
    endpoint.scripts[CHAT["model"]] = chat
    return Deployment(servers, hash_key=HASH_KEY, endpoints=endpoint.setting, **settings)


def wait_for_jobs(deployment, queues=("jobs", "maintenance")):
    """Until no job is left but those that sleep for long."""
    deadline = time.monotonic() + 200  # a cluster takes long over its scrubs
    while busy := deployment.sql(_BUSY, queues):
        assert time.monotonic() < deadline, f"these jobs did not end: {[tuple(job) for job in busy]}"
        time.sleep(0.1)


async def load_database(url, dump):
    tables = {table: (columns.replace('"', "").split(", "), rows) for table, columns, rows in _COPY.findall(dump)}
    today = {migration.name: migration.sql for migration in hitherto_sql.migrations()}
    connection = await asyncpg.connect(url)
    try:
        await connection.execute("SET citus.enable_ddl_propagation = off")
        for name, applied in sorted(line.split("\t\\\\x") for line in tables["migration"][1].splitlines()):
            same = sha256(today.get(name, "").encode()).hexdigest() == applied
            assert same, f"the released migration {name} was edited or removed; restore it, and add a new one"
            await connection.execute(today[name])
        await connection.execute("""
            CREATE TABLE migration (name text PRIMARY KEY, hash bytea NOT NULL);
            CALL create_partitions();
            SET session_replication_role = replica;
            DELETE FROM shard""")
        for table, (columns, rows) in tables.items():
            await connection.copy_to_table(table, source=io.BytesIO(rows.encode()), columns=columns)
        await connection.execute("".join(re.findall(r"^SELECT pg_catalog\.setval.*$", dump, re.MULTILINE)))
        # A transaction id means something only in the cluster that gave it out.
        await connection.execute("UPDATE erasure SET erased_xid = pg_current_xact_id() WHERE erased_xid IS NOT NULL")
    finally:
        await connection.close()


class Recording:
    """A folder that `record_format.py` wrote."""

    def __init__(self, folder):
        self.dump = (folder / "database.sql").read_text("utf-8")
        self.archive = lzma.decompress((folder / "space.archive.xz").read_bytes())
        self.script = json.loads(lzma.decompress((folder / "answers.json.xz").read_bytes()))
        self._stored_ids = set(_UUID.findall(self.dump))

    @contextmanager
    def database(self, servers, endpoint):
        """Migrates the stored database. Yields its deployment, and its answers stage by stage."""
        with new_deployment(servers, endpoint, migrated=False, scrub_delay_ms=1) as deployment:
            asyncio.run(load_database(deployment.owner_url, self.dump))
            deployment.run("migrate", *servers.migrate_options, maintenance_url=deployment.owner_url, check=True)
            deployment.start_api()
            yield deployment, self._stages(deployment, self.script["database"], self.script["keys"], time.time())

    @contextmanager
    def restored(self, servers, endpoint):
        """The same for the stored archive, restored on a new server."""
        with new_deployment(servers, endpoint, scrub_delay_ms=1) as deployment:
            deployment.start_api()
            since, operator = time.time(), Api(deployment.url, OPERATOR_KEY, tenant="new")
            operator.create_tenant(name="new")
            keys = {
                who: operator.create_key(principal=who, grants=grants)["key"]
                for who, grants in self.script["grants"].items()
            }
            operator.but(key=keys["root"], space="team").call("restore", content=self.archive)
            yield deployment, self._stages(deployment, self.script["archive"], keys, since)

    def _stages(self, deployment, part, keys, since):
        def ask(request):
            api = Api(deployment.url, OPERATOR_KEY if request["who"] == "operator" else keys[request["who"]])
            while (response := api.request(**request["http"])).status_code == 202:
                pass  # its job has outlasted the wait, and its idempotency key leads to the same job
            return self._timeless(_answer(response), since)

        def read():
            return {name: ask(request) for name, request in part["reads"].items()}

        yield "before a worker runs", read()
        deployment.start_worker(1, maintenance_url=deployment.owner_url)  # so that no scrub waits for another
        wait_for_jobs(deployment)
        yield "after the waiting jobs", read()
        written = {}
        for name, request in part["writes"].items():
            written[name] = ask(request)
            wait_for_jobs(deployment, ["jobs"])
        wait_for_jobs(deployment)
        yield "after more writes", written | read()
        logs = "".join(path.read_text() for path in deployment.logs.iterdir())
        assert not [line for line in logs.splitlines() if "_crashed" in line]

    def _timeless(self, answer, since):
        """With a placeholder for each time and random id that was made during this run."""
        now = time.time()
        days = "|".join(f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}" for moment in (since, now))

        def clean(value):
            if isinstance(value, dict):
                value.pop("retained_after", None)  # the clock less a constant
                return {k: "<cursor>" if k == "next_cursor" and v else clean(v) for k, v in value.items()}
            if isinstance(value, list):
                return list(map(clean, value))
            if isinstance(value, str):
                value = re.sub(rf"({days})(T[\d:.]+Z)?", "<today>", value)
                return _UUID.sub(lambda id: id[0] if id[0] in self._stored_ids else "<new id>", value)
            return "<now>" if isinstance(value, int) and since - 60 < value / 1000 < now + 60 else value

        return clean(answer)


def _answer(response):
    kind = response.headers["content-type"]
    if not response.is_success:  # its message may be reworded
        return {"status": response.status_code, "code": response.json()["code"]}
    lines = response.text.splitlines()
    body = list(map(json.loads, lines)) if "ndjson" in kind else response.json() if "json" in kind else lines
    return {"status": response.status_code, "body": body}


def differences(recorded, today, path=""):
    """Each place where `today` departs from `recorded`. An object may have gained fields."""
    if isinstance(recorded, dict) and isinstance(today, dict):
        for name, value in recorded.items():
            if name in today:
                yield from differences(value, today[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is missing"
    elif isinstance(recorded, list) and isinstance(today, list):
        if len(recorded) != len(today):
            yield f"{path} had {len(recorded)} entries, and has {len(today)}"
        for index, pair in enumerate(zip(recorded, today, strict=False)):
            yield from differences(*pair, f"{path}[{index}]")
    # Processors differ in the last digits of a distance.
    elif abs(recorded - today) > 1e-5 if type(recorded) is type(today) is float else recorded != today:
        yield f"{path} was {recorded!r:.200}, and is {today!r:.200}"
