"""Facts that lead from one to another, and questions that take several of them."""

import json
from pathlib import Path

from tests.support.api import claim, observation

SETS = ("workplace", "museum")


def link(id, subject, predicate, value, statement=None, since=None, **fields):
    statement = statement or f"{subject} {predicate.replace('_', ' ')} {value}."
    return claim(id, value, since, subject=subject, predicate=predicate, statement=statement, **fields)


def read_links(name):
    return json.loads((Path(__file__).parents[1] / "data" / "links" / f"{name}.json").read_text())


def space_of(tenant, facts, *, one=(), **config):
    """Each fact is a subject, a predicate, a value and a statement, and is dated a day after the one before."""
    predicates = [{"name": p, "cardinality": "one" if p in one else "many"} for p in {fact[1] for fact in facts}]
    space = tenant.new_space(predicates=predicates, intake_screening={"mode": "off"}, **config)
    space.load(observation(link(f"f{n}", *fact, 10**12 + n * 86_400_000)) for n, fact in enumerate(facts))
    return space


def judge(space, question, answers, **body):
    """Whether an answer is among ten items, and whether the first path leads to one."""
    found = space.recall(query=question, limit=10, **body)
    claims = {item["memory"]["assertion"]["id"]: item["memory"]["assertion"] for item in found["items"]}
    ends = {id: {one["subject"], one["value"]} for id, one in claims.items()}
    *before, last = found["paths"][0]["memory_ids"] if found["paths"] else [None]
    reached = ends.get(last, set()) - (ends[before[-1]] if before else set())
    return any(names & set(answers) for names in ends.values()), bool(reached & set(answers))
