"""Following links: `python -m tests.bench.links CLAIMS HUB [FACT-CONSOLIDATION.json]`. A size of 0 skips its part."""

import json
import sys
from pathlib import Path
from random import Random
from statistics import mean

from tests.bench.measure import Wire, medians, report, running
from tests.support.api import observation
from tests.support.deployment import eventually
from tests.support.links import SETS, judge, link, read_links, space_of

WAYS = {"words only": {}, "built-in model": {"features": {"semantic_recall": True}}}
MODEL = {"provider": "external", "model": "random", "revision": "1", "dimensions": 384}
RELATIONS = ["owner", "manager", "supplier", "auditor", "sponsor", "landlord", "insurer", "mentor", "rival", "partner"]
EACH = 5  # links from an entity


def report_answers(name, tenant, facts, questions, one=()):
    for way, config in WAYS.items():
        space = space_of(tenant, facts, one=one, **config)
        eventually(lambda space=space: not space.recall(limit=1)["unembedded"], 600)
        for hops in (None, 4, "auto"):
            among, first = zip(*(judge(space, q["ask"], q["answers"], hops=hops) for q in questions), strict=True)
            line = f"among ten items {mean(among):.0%}, ends the first path {mean(first):.0%}"
            print(f"{name}, {way}, hops {hops}: {line}", flush=True)


def vector(seed):
    random = Random(seed)
    return {"embedding": [random.randint(-99, 99) for _ in range(MODEL["dimensions"])], "embedding_model": MODEL}


def loaded(deployment, tenant, claims, **config):
    predicates = [{"name": name, "cardinality": "many"} for name in [*RELATIONS, "stocks", "buys_from"]]
    space, claims = tenant.new_space(predicates=predicates, intake_screening={"mode": "off"}, **config), iter(claims)
    while part := [one for _, one in zip(range(10_000), claims, strict=False)]:
        batches = (part[at : at + 100] for at in range(0, len(part), 100))
        space.load(
            {
                "evidence": observation(first)["evidence"],
                "assertions": [c | {"evidence": first["evidence"]} for c in (first, *rest)],
            }
            for first, *rest in batches
        )
    deployment.sql("VACUUM")
    return Wire(space)


def report_hops(deployment, tenant, count):
    """A random graph, in which each question has a true answer four links away."""
    random, firms = Random(0), count // EACH
    graph = [{name: random.randrange(firms) for name in random.sample(RELATIONS, EACH)} for _ in range(firms)]
    edges = ((firm, name, other) for firm, links in enumerate(graph) for name, other in links.items())
    claims = (
        link(f"c{n}", f"Firm {firm}", name, f"Firm {other}", f"The {name} of Firm {firm} is Firm {other}.", **vector(n))
        for n, (firm, name, other) in enumerate(edges)
    )
    wire = loaded(deployment, tenant, claims, features={"semantic_recall": True}, models={"embedder": MODEL})
    asked, answers = [], []
    for turn in range(110):
        text = f"Firm {(firm := random.randrange(firms))}"
        for _ in range(4):
            name, firm = random.choice(list(graph[firm].items()))
            text = f"the {name} of {text}"
        asked.append({"query": f"Who is {text}?", "limit": 10, **vector(-1 - turn)})
        answers.append(f"Firm {firm}")
    works = [lambda n, more=more: wire.post("/recall", asked[n] | more) for more in ({}, {"hops": 4})]
    report(f"Hybrid recall -> four hops, {count} claims", *medians(*works, rounds=100, warm=10), 5)
    words = [{"query": body["query"], "limit": 10} for body in asked]
    works = [lambda n, more=more: wire.post("/recall", words[n] | more) for more in ({}, {"hops": 4})]
    report("The same by words alone", *medians(*works, rounds=100, warm=10))
    found = [judge(wire.api, b["query"], [a], hops=4)[1] for b, a in zip(asked, answers, strict=True)]
    print(f"By words alone, the answer ends the first path: {mean(found):.0%}", flush=True)


def hub(count):
    """Half of its links lead out and half in. The two that the question needs are in the middle."""
    for n in range(count):
        yield link(f"c{n}", "Acme", "stocks", f"part {n}") if n % 2 else link(f"c{n}", f"Shop {n}", "buys_from", "Acme")
        if n == count // 2:
            yield link("first", "Acme", "auditor", "Vera Holt", "The auditor of Acme is Vera Holt.")
            yield link("second", "Vera Holt", "mentor", "Ivo Lang", "The mentor of Vera Holt is Ivo Lang.")


def report_hubs(deployment, tenant, count):
    wires = [loaded(deployment, tenant, hub(size)) for size in (1000, count)]
    body = {"query": "Who is the mentor of the auditor of Acme?", "hops": 4, "limit": 10}
    assert all(wire.post("/recall", body)["paths"][0]["memory_ids"] == ["first", "second"] for wire in wires)
    works = [lambda _, wire=wire: wire.post("/recall", body) for wire in wires]
    report(f"An entity with 1000 links -> {count}", *medians(*works, rounds=100), 2)


def main(claims="100000", links="100000", facts=None):
    with running() as (deployment, tenant):
        for name in SETS:
            report_answers(name, tenant, **read_links(name))
        for size, data in json.loads(Path(facts).read_text()).items() if facts else ():
            rows = [(fact["subject"], fact["predicate"], fact["value"], fact["text"]) for fact in data["facts"]]
            report_answers(f"FactConsolidation {size}", tenant, rows, data["multi_hop"], {row[1] for row in rows})
        if int(claims):
            report_hops(deployment, tenant, int(claims))
        if int(links):
            report_hubs(deployment, tenant, int(links))


if __name__ == "__main__":
    main(*sys.argv[1:])
