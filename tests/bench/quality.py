"""How often recall is right: `python -m tests.bench.quality LOCOMO.json YAGO.csv [FACTS.json]`."""

import csv
import json
import re
import sys
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import mean, median

from tests.bench import untidy
from tests.bench.measure import Wire, running
from tests.support.deployment import eventually

WITH_MODEL = {"features": {"semantic_recall": True}}


def turns(conversation):
    """An observation for each turn: one item of evidence and one episodic claim."""
    for part in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
        moment = datetime.strptime(conversation[f"{part}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for ordinal, turn in enumerate(conversation[part]):
            id, speaker, text = turn["dia_id"], turn["speaker"], f"{turn['speaker']}: {turn['text']}"
            place = {"thread_id": part, "ordinal": ordinal, "author": speaker, "event_time": moment.isoformat()}
            claim = {"subject": speaker, "predicate": "said", "value": text, "statement": text, "kind": "episodic"}
            claim |= {"id": id, "valid_from": moment.isoformat(), "evidence": [{"id": id}]}
            yield {"evidence": [{"id": id, "text": text, **place}], "assertions": [claim]}


def questions(sample):
    known = {observation["evidence"][0]["id"] for observation in turns(sample["conversation"])}
    for entry in sample["qa"]:
        gold = set(re.findall(r"D\d+:\d+", " ".join(entry["evidence"]))) & known
        if entry["category"] <= 4 and gold:
            yield entry["question"], gold


def embedded(space):
    eventually(lambda: space.recall(subject="nobody")["unembedded"] == 0, 1200)
    return space


def judged(deployment, space):
    waits = "SELECT usage ->> 'judged_to' IS NOT NULL FROM space WHERE name = $1"
    eventually(lambda: not deployment.sql(waits, space.space)[0][0], 1200)
    return space


def conversation_space(tenant, sample, config):
    space = tenant.new_space(intake_screening={"mode": "off"}, **config)
    space.load(turns(sample["conversation"]))
    return embedded(space)


def score_conversations(samples, spaces, **options):
    shares = defaultdict(list)
    for sample, space in zip(samples, spaces, strict=True):
        wire = Wire(space)
        for question, gold in questions(sample):
            answer = wire.post("/recall", {"query": question, "limit": 10, "token_budget": 8192, **options})
            shares["ms"].append((answer["reranked"] or {}).get("milliseconds", 0))
            found = [item["memory"]["assertion"]["id"] for item in answer["items"]]
            for k in (5, 10):
                shares[k].append(len(gold.intersection(found[:k])) / len(gold))
    cost = f", reranked in {median(shares['ms']):.0f} ms" if options else ""
    return f"recall@5 {mean(shares[5]):.1%}, recall@10 {mean(shares[10]):.1%}, {len(shares[5])} questions{cost}"


def score_marriages(space, path, count=500):
    """A year inside a marriage that the file dates; right is any of that person's marriages that held then."""
    marriages, random = defaultdict(list), Random(0)
    with Path(path).open() as file:
        people = sorted({row["subject"] for row in csv.DictReader(file) if row["predicate"] == "isMarriedTo"})
    for person in random.sample(people, count):
        for memory in space.memories(subject=person, predicate="isMarriedTo").values():
            claim = memory["assertion"]
            if claim["valid_from"] is not None and claim["valid_from"] > -3 * 10**13:
                marriages[person].append((claim["id"], claim["valid_from"], claim["valid_to"] or 2**62))
    right = []
    for person, held in marriages.items():
        _, start, end = random.choice(held)
        year = datetime.fromtimestamp(random.randrange(start, min(end, start + 10**12)) / 1000, UTC).year
        first, last = (datetime(y, 1, 1, tzinfo=UTC).timestamp() * 1000 for y in (year, year + 1))
        then = {id for id, start, end in held if start < last and end > first}
        right.append(bool(then.intersection(space.ids(f"Who was {person} married to in {year}?", limit=1))))
    return f"first {mean(right):.1%} of {len(right)} questions"


def main(locomo, yago, facts=None):
    samples = json.loads(Path(locomo).read_text())
    with running() as (deployment, tenant):
        for name, config in [("words only", {}), ("built-in model", WITH_MODEL)]:
            spaces = [conversation_space(tenant, sample, config) for sample in samples]
            print(f"LoCoMo, {name}: {score_conversations(samples, spaces)}", flush=True)
        tenant.cli("import", yago, "--space", "yago", "--one", "isMarriedTo", "--one", "worksAt", "--skip-invalid")
        space = tenant.but(space="yago")
        print(f"YAGO, words only: {score_marriages(judged(deployment, space), yago)}", flush=True)
        space.send("configure", {"config": WITH_MODEL})
        print(f"YAGO, built-in model: {score_marriages(embedded(space), yago)}", flush=True)
    untidy.main(facts)


if __name__ == "__main__":
    main(*sys.argv[1:])
