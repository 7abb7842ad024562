"""Hitherto over HTTP beside its peers: `python -m tests.bench.peers [--locomo LOCOMO.json] [--scale 0.02]`."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy

from hitherto.embedded.stack import OWNER_ROLE
from tests.bench.measure import Wire, medians, running, synthetic, words
from tests.bench.peer_common import share_found, timed
from tests.bench.quality import WITH_MODEL, conversation_space, questions, turns
from tests.support.api import ONE, Api, new_tenant, observation
from tests.support.deployment import Deployment, embedded_servers, eventually, free_port, sql

HERE = Path(__file__).parent
NO_TELEMETRY = {
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}
LEAST_RECALL, INDEXED_FROM = 0.95, 20_000


def peer(python, name, **task):
    """The figures of one peer, or None once it has said why there are none."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | NO_TELEMETRY | {"MEM0_DIR": folder, "TMPDIR": folder, "PYTHONPATH": ""}
        options = {"input": json.dumps(task), "env": environment, "capture_output": True, "text": True}
        try:
            done = subprocess.run([python, HERE / f"peer_{name}.py"], timeout=1200, check=True, **options)
            return json.loads(done.stdout.splitlines()[-1])
        except subprocess.CalledProcessError as failure:
            print(f"{name} failed: {failure.stderr.strip()[-600:] or failure}", flush=True)
        except (OSError, subprocess.TimeoutExpired) as failure:
            print(f"{name} failed: {failure}", flush=True)


def row(what, ours, name, theirs, *, faster=None, within=None, unit="ms", note="", sound=True):
    line = f"{what}: Hitherto {ours:,.2f} {unit}, {name} "
    if theirs is None:
        print(f"{line}not measured", flush=True)
        return
    cost = ours / theirs if unit == "ms" else theirs / ours
    if faster:
        ratio, met = f"{1 / cost:.2f} times as fast (target at least {faster}", 1 / cost >= faster
    else:
        ratio, met = f"{cost:.2f} times as long (target at most {within}", cost <= within
    print(f"{line}{theirs:,.2f} {unit}, {ratio}: {'met' if met and sound else 'MISSED'}){note}", flush=True)


def own_database(deployment, name):
    sql(deployment.servers.url(OWNER_ROLE), f"CREATE DATABASE {name}")
    return deployment.servers.url(OWNER_ROLE, name)


def newer(turn, number):
    """An observation that supersedes what holds for the subject of claim `number`."""
    fields = {"value": f"new{turn}", "valid_from": 1_500_000_000_000 + turn, "evidence": [{"id": f"ev-n{turn}"}]}
    return observation(synthetic(number, id=f"n{turn}", **fields))


def beside_antfly(python, deployment, space, count):
    load = [observation(synthetic(number)) for number in range(count)]
    started = time.perf_counter()
    space.load(load, skip_invalid=True)
    rate = count / (time.perf_counter() - started)
    deployment.sql("VACUUM")
    numbers = [turn * 7919 % count for turn in range(300)]
    bodies = {
        "by_subject": [{"subject": f"service{number // 5}", "limit": 10} for number in numbers],
        "by_words": [{"query": words(Random(f"query{turn}"), 3), "limit": 10} for turn in range(300)],
        "observations": [newer(turn, number) for turn, number in enumerate(numbers)],
    }
    wire, ours = Wire(space), {}
    for work in ("by_subject", "by_words"):
        ours[work], answers = timed(lambda body: wire.post("/recall", body), bodies[work])
        assert any(answer["items"] for answer in answers)
    ours["observations"], _ = timed(lambda body: wire.post("/observations", body), bodies["observations"])
    # It is slow, so it gets only the first of the same requests.
    theirs = peer(python, "antfly", config=ONE, load=load, **{work: some[:50] for work, some in bodies.items()}) or {}
    for what, work, faster in [
        (f"One observation, {count:,} claims stored", "observations", 6),
        ("Recall by subject", "by_subject", 40),
        ("Recall by words", "by_words", 25),
    ]:
        row(what, ours[work], "Antfly", theirs.get(work), faster=faster)
    row("Bulk load", rate, "Antfly", theirs.get("load"), faster=15, unit="claims/s")


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def beside_bare_handler(deployment, space, count):
    url, port = own_database(deployment, "bare"), free_port()
    # One row for each subject, as recall answers with the one version that holds.
    claims = [synthetic(number) for number in range(4, count, 5)]
    columns = [[made[field] for made in claims] for field in ("id", "subject", "statement")]
    sql(url, "CREATE TABLE claims (id text, subject text PRIMARY KEY, statement text)")
    sql(url, "INSERT INTO claims SELECT * FROM unnest($1::text[], $2::text[], $3::text[])", *columns)
    sql(url, "VACUUM ANALYZE")
    server = subprocess.Popen([sys.executable, HERE / "peer_litestar.py", url, str(port)])
    try:
        eventually(lambda: listens(port) or server.poll() is not None)
        if server.poll() is not None:
            print(f"Litestar failed with status {server.returncode}", flush=True)
            return
        works = [
            lambda turn, wire=wire: wire.post("/recall", {"subject": f"service{turn * 7919 % count // 5}"})
            for wire in (Wire(space), Wire(Api(f"http://127.0.0.1:{port}", space.key, "bare")))
        ]
        ours, theirs = medians(*works, rounds=1000)
        row("Recall by subject", ours, "bare Litestar", theirs, within=3)
    finally:
        server.terminate()
        server.wait()


def beside_memory_stores(python, deployment, tenant, path, scale):
    sample = json.loads(Path(path).read_text())[0]
    asked, gold = zip(*list(questions(sample))[: max(20, round(150 * scale))], strict=True)
    texts = {item["id"]: item["text"] for turn in turns(sample["conversation"]) for item in turn["evidence"]}
    space = conversation_space(tenant, sample, WITH_MODEL)
    deployment.sql("VACUUM")
    wire = Wire(space)
    ours, answers = timed(lambda text: wire.post("/recall", {"query": text, "limit": 10, "token_budget": 8192}), asked)
    found = share_found([[item["memory"]["assertion"]["id"] for item in one["items"]] for one in answers], gold)
    for name, target in [("mem0", {"faster": 3}), ("LangGraph", {"within": 1.3})]:
        url = own_database(deployment, name.lower())
        theirs = peer(python, name.lower(), url=url, turns=texts, questions=asked) or {}
        note = theirs and f"; recall@10 {found:.2f} and {share_found(theirs['found'], gold):.2f}"
        row(f"Hybrid recall, {len(texts)} turns", ours, name, theirs.get("ms"), note=note, **target)


def clustered(count):
    """Vectors around 200 topics that, as embeddings do, vary in far fewer directions than they have dimensions."""
    random = numpy.random.default_rng(0)
    topics, directions = random.normal(size=(200, 32)), random.normal(size=(32, 384)) / 32**0.5
    places = topics[random.integers(len(topics), size=count)] + 0.7 * random.normal(size=(count, 32))
    return (places @ directions + 0.2 * random.normal(size=(count, 384))).astype(numpy.float32)


def beside_chronovec(python, count):
    made = clustered(count + 200) * 20
    # Whole numbers keep a batch of 2,000 within the largest body, and cosine distance ignores their scale.
    vectors, queries = made[:count].round(), made[count:]
    likeness = queries @ vectors.T / numpy.linalg.norm(vectors, axis=1)
    nearest, queries = [numpy.argpartition(-one, 10)[:10].tolist() for one in likeness], queries.tolist()
    with embedded_servers() as servers, Deployment(servers, hnsw="on") as deployment:
        deployment.start_api()
        space = new_tenant(deployment.url).new_space(max_input_bytes=4 * 2**20)
        for start in range(0, count, 2000):
            batch = enumerate(vectors[start : start + 2000].astype(int).tolist(), start)
            space.put_records(records=[{"id": str(id), "text": f"record {id}", "embedding": one} for id, one in batch])
        # Only now, as building the index once is quicker than adding to it.
        deployment.start_worker(maintenance_url=deployment.owner_url)
        if count >= INDEXED_FROM:
            built = "SELECT FROM pg_index WHERE indexrelid::regclass::text LIKE 'hnsw_%' AND indisvalid"
            eventually(lambda: deployment.sql(built) or time.sleep(1), 600)
        deployment.sql("VACUUM")
        wire = Wire(space)
        ours, answers = timed(lambda query: wire.post("/records/search", {"embedding": query, "k": 10}), queries)
    found = share_found([[int(item["id"]) for item in answer["items"]] for answer in answers], nearest)
    with tempfile.TemporaryDirectory() as folder:
        numpy.save(path := f"{folder}/vectors.npy", vectors)
        theirs = peer(python, "chronovec", path=path, queries=queries, nearest=nearest, least=LEAST_RECALL) or {}
    note = theirs and f"; recall@10 {found:.3f} and {theirs['recall']:.3f}, with nprobe {theirs['nprobe']}"
    what = f"Vector search, {count:,} records"
    row(what, ours, "chronovec", theirs.get("ms"), within=4, note=note, sound=found >= LEAST_RECALL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", help="a LoCoMo file, whose first conversation is used")
    parser.add_argument("--peers-python", default=".venv-peers/bin/python", help="has the packages of peers.txt")
    parser.add_argument("--scale", type=float, default=1, help="shrinks the data, to try the benchmark itself")
    options = parser.parse_args()
    python, count = options.peers_python, max(10, round(10_000 * options.scale))
    with running() as (deployment, tenant):
        space = tenant.new_space(**ONE)
        beside_antfly(python, deployment, space, count)
        beside_bare_handler(deployment, space, count)
        if options.locomo:
            beside_memory_stores(python, deployment, tenant, options.locomo, options.scale)
        else:
            print("Hybrid recall: skipped, as --locomo names no file", flush=True)
    beside_chronovec(python, count * 10)


if __name__ == "__main__":
    main()
