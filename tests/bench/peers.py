"""Hitherto over HTTP beside its peers: `python -m tests.bench.peers [--locomo LOCOMO.json] [--scale 0.02]`."""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

import numpy

from hitherto.embedded.stack import OWNER_ROLE
from tests.bench.measure import Wire, medians, running, synthetic, words
from tests.bench.peer_common import share_found, timings
from tests.bench.profile import print_profile
from tests.bench.quality import WITH_MODEL, conversation_space, questions, turns
from tests.bench.turns import by_turns, peer
from tests.support.api import ONE, Api, json_lines, new_tenant, observation
from tests.support.deployment import Deployment, embedded_servers, eventually, free_port, sql

LEAST_RECALL = 0.95
ANTFLY_BATCH = 256  # its largest
LOADS = 5


def row(what, ours, name, theirs, *, faster=None, within=None, unit="ms", note="", sound=True):
    cost = ours / theirs if unit == "ms" else theirs / ours
    if faster:
        ratio, met = f"{1 / cost:.2f} times as fast (target at least {faster}", 1 / cost >= faster
    else:
        ratio, met = f"{cost:.2f} times as long (target at most {within}", cost <= within
    verdict = "met" if met and sound else "MISSED"
    print(f"{what}: Hitherto {ours:,.2f} {unit}, {name} {theirs:,.2f} {unit}, {ratio}: {verdict}){note}", flush=True)


def posting(api, path):
    return partial(timings, partial(Wire(api).post, path))


def own_database(deployment, name):
    sql(deployment.servers.url(OWNER_ROLE), f"CREATE DATABASE {name}")
    return deployment.servers.url(OWNER_ROLE, name)


def newer(turn, number):
    """An observation that supersedes what holds for the subject of claim `number`."""
    fields = {"value": f"new{turn}", "valid_from": 1_500_000_000_000 + turn, "evidence": [{"id": f"ev-n{turn}"}]}
    return observation(synthetic(number, id=f"n{turn}", **fields))


def load_both(antfly, deployment, tenant, count):
    """Antfly's one load comes in parts. Before each, Hitherto loads all of it into a new space. Returns the last."""
    load = [observation(synthetic(number)) for number in range(count)]
    batches = [load[start : start + ANTFLY_BATCH] for start in range(0, count, ANTFLY_BATCH)]
    batches = [{part: [item for one in batch for item in one[part]] for part in load[0]} for batch in batches]
    ours, theirs = [], 0
    for part in range(LOADS):
        space, started = tenant.new_space(**ONE), time.perf_counter()
        done = space.call("import", {"skip_invalid": True}, content=json_lines(load), headers={"Prefer": "wait=60"})
        ours.append(time.perf_counter() - started)
        assert done["result"]["claims"] == count
        deployment.sql("VACUUM")  # or it would run by itself during the next turn
        theirs += sum(antfly("observe", batches[part * len(batches) // LOADS : (part + 1) * len(batches) // LOADS])[0])
    row("Bulk load", count / statistics.mean(ours), "Antfly", count / theirs * 1000, faster=20, unit="claims/s")
    return space


def beside_antfly(python, deployment, tenant, count):
    numbers = [turn * 7919 % count for turn in range(800)]
    by_subject = [{"subject": f"service{number // 5}", "limit": 10} for number in numbers]
    by_words = [{"query": words(Random(f"query{turn}"), 3), "limit": 10} for turn in range(800)]
    writes = [newer(turn, number) for turn, number in enumerate(numbers)]
    with peer(python, "antfly", config=ONE, batch=ANTFLY_BATCH) as antfly:

        def rested(work, bodies):
            """Its background work is done outside its timings, as PostgreSQL's mostly is."""
            answer = antfly(work, bodies)
            antfly("rest", [None] if work == "observe" else [])
            return answer

        antfly("rest", [None])
        space = load_both(antfly, deployment, tenant, count)
        antfly("rest", [None])
        for what, path, work, bodies, faster in [
            ("Recall by subject", "/recall", "recall", by_subject, 100),
            ("Recall by words", "/recall", "recall", by_words, 40),
            (f"One observation, {count:,} claims stored", "/observations", "observe", writes, 8),
        ]:
            # It is slow, so it gets every fifth request.
            sides = (posting(space, path), bodies[:500]), (partial(rested, work), bodies[:500:5])
            (ours, answers), (theirs, counts) = by_turns(*sides)
            assert any(counts) and any(answer.get("items") or work == "observe" for answer in answers)
            row(what, ours, "Antfly", theirs, faster=faster)
            print_profile(deployment, space, work, bodies[500:])
    return space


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
    server = subprocess.Popen([sys.executable, Path(__file__).with_name("peer_litestar.py"), url, str(port)])
    try:
        eventually(lambda: listens(port) or server.poll() is not None)
        assert server.poll() is None, "the bare handler did not start"
        bodies = [{"subject": f"service{turn * 7919 % count // 5}"} for turn in range(2000)]
        bare = Api(f"http://127.0.0.1:{port}", space.key, "bare")
        (ours, _), (theirs, _) = by_turns(*((posting(api, "/recall"), bodies) for api in (space, bare)))
        row("Recall by subject, in runs of 200", ours, "bare Litestar", theirs, within=2.2)
        # Left alone, the bare handler stays in the processor's cache. Alternating, neither does.
        ours, theirs = medians(*(lambda turn, w=w: w.post("/recall", bodies[turn]) for w in map(Wire, (space, bare))))
        row("Recall by subject, alternating", ours, "bare Litestar", theirs, within=2.2)
    finally:
        server.terminate()
        server.wait()


def beside_memory_stores(python, deployment, tenant, path, scale):
    sample = json.loads(Path(path).read_text())[0]
    asked, gold = zip(*list(questions(sample))[: max(20, round(150 * scale))], strict=True)
    texts = {item["id"]: item["text"] for turn in turns(sample["conversation"]) for item in turn["evidence"]}
    space = conversation_space(tenant, sample, WITH_MODEL)
    deployment.sql("VACUUM")
    bodies = [{"query": text, "limit": 10, "token_budget": 8192} for text in asked]
    for name, target in [("mem0", {"within": 1}), ("LangGraph", {"within": 1.3})]:
        url = own_database(deployment, name.lower())
        with peer(python, name.lower(), url=url, turns=texts, questions=asked) as store:
            search = posting(space, "/recall")
            search(bodies)  # the peer sees them too, in choosing its setting
            sides = [(search, bodies), (partial(store, "search"), asked)]
            (ours, answers), (theirs, ids), (model, _) = by_turns(*sides, (partial(store, "embed"), asked))
        found = share_found([[item["memory"]["assertion"]["id"] for item in one["items"]] for one in answers], gold)
        note = f"; recall@10 {found:.2f} and {share_found(ids, gold):.2f}; the model alone {model:.2f} ms"
        row(f"Hybrid recall, {len(texts)} turns", ours, name, theirs, note=note, **target)
    print_profile(deployment, space, "recall", bodies)


def clustered(count):
    """Vectors around 200 topics that, as embeddings do, vary in far fewer directions than they have dimensions."""
    random = numpy.random.default_rng(0)
    topics, directions = random.normal(size=(200, 32)), random.normal(size=(32, 384)) / 32**0.5
    places = topics[random.integers(len(topics), size=count)] + 0.7 * random.normal(size=(count, 32))
    return (places @ directions + 0.2 * random.normal(size=(count, 384))).astype(numpy.float32)


def beside_chronovec(python, count):
    made = clustered(count + 500) * 20
    # Whole numbers keep a batch of 2,000 within the largest body, and cosine distance ignores their scale.
    vectors, queries = made[:count].round(), made[count:]
    likeness = queries @ vectors.T / numpy.linalg.norm(vectors, axis=1)
    nearest, queries = [numpy.argpartition(-one, 10)[:10].tolist() for one in likeness], queries.tolist()
    with embedded_servers() as servers, Deployment(servers) as deployment:
        deployment.start_api()
        space = new_tenant(deployment.url).new_space(max_input_bytes=4 * 2**20)
        for start in range(0, count, 2000):
            batch = enumerate(vectors[start : start + 2000].astype(int).tolist(), start)
            space.put_records(records=[{"id": str(id), "text": f"record {id}", "embedding": one} for id, one in batch])
        deployment.sql("VACUUM")
        numpy.save(path := deployment.logs / "vectors.npy", vectors)
        with peer(python, "chronovec", path=str(path), queries=queries, nearest=nearest, least=LEAST_RECALL) as index:
            search, bodies = posting(space, "/records/search"), [{"embedding": query, "k": 10} for query in queries]
            search(bodies)  # the peer has seen them too, in choosing its setting
            numbers = [*range(len(queries))]
            (ours, answers), (theirs, ids) = by_turns((search, bodies), (partial(index, "search"), numbers))
        found = share_found([[int(item["id"]) for item in answer["items"]] for answer in answers], nearest)
        note = f"; recall@10 {found:.3f} and {share_found(ids, nearest):.3f}"
        what = f"Vector search, {count:,} records"
        row(what, ours, "chronovec", theirs, within=3, note=note, sound=found >= LEAST_RECALL)
        print_profile(deployment, space, "search_records", bodies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", help="a LoCoMo file, whose first conversation is used")
    parser.add_argument("--peers-python", default=".venv-peers/bin/python", help="has the packages of peers.txt")
    parser.add_argument("--scale", type=float, default=1, help="shrinks the data, to try the benchmark itself")
    options = parser.parse_args()
    python, count = options.peers_python, max(10, round(10_000 * options.scale))
    with running() as (deployment, tenant):
        space = beside_antfly(python, deployment, tenant, count)
        beside_bare_handler(deployment, space, count)
        if options.locomo:
            beside_memory_stores(python, deployment, tenant, options.locomo, options.scale)
        else:
            print("Hybrid recall: skipped, as --locomo names no file", flush=True)
    beside_chronovec(python, count * 10)


if __name__ == "__main__":
    main()
