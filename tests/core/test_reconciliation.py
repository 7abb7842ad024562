"""The reconciler against a naive model: alone, and through the database in any order and batching."""

import copy
from random import Random

import pytest

from hitherto.core.reconcile.rules import FOREVER, UNDATED, Contender, Superseder, reconcile
from hitherto_sql.names import Lifecycle
from tests.support import naive
from tests.support.api import claim, observation

LIFECYCLES = ["active", "disputed", "superseded", "retracted"]


def contenders(claims):
    number = {c.id: index + 1 for index, c in enumerate(claims)}

    def start(c):
        return UNDATED if c.start is None else c.start

    return [
        Contender(
            item_id=number[c.id],
            name=c.id,
            value=ord(c.value),
            start=start(c),
            end=FOREVER if c.end is None else c.end,
            eligible=not (c.planned or c.provisional),
            authority=c.authority,
            correction=c.correction and Lifecycle[c.correction.upper()],
            corrected_revision=c.corrected_at,
            marked_revision=c.marked_at,
            superseders=[
                Superseder(number[s.id], s.id, start(s), s.marked_at)
                for s in claims
                if c.id in s.supersedes and s.correction != "retracted"
            ],
        )
        for c in claims
    ]


def test_the_rules_agree_with_the_naive_model():
    for seed in range(4000):
        random, claims = Random(seed), []
        for index in range(random.randint(1, 9)):
            claims.append(made := naive.random_claim(random, f"c{random.random():.5f}{index}", claims))
            if random.random() < 0.2:
                made.correction, made.corrected_at = random.choice(LIFECYCLES), random.randrange(9)
            elif random.random() < 0.1:
                made.marked_at = random.randrange(9)
        shuffled = random.sample(contenders(claims), len(claims))
        verdicts, expected = reconcile(shuffled), naive.reconcile(claims)
        for index, c in enumerate(claims, 1):
            if state := expected.get(c.id):
                verdict = verdicts[index]
                assert verdict.lifecycle.name.lower() == state.lifecycle, seed
                assert (verdict.successor_id and claims[verdict.successor_id - 1]) == state.successor, seed
                for time in range(-1, 20):
                    holds = verdict.holds_from <= time < verdict.valid_to and state.lifecycle != "retracted"
                    assert holds == state.holds_at(time), seed


def assert_agrees(space, claims, **clock):
    assert space.timeline(**clock) == naive.timeline(claims)
    states = naive.reconcile(claims)
    conflicts = {name: memory["conflicts_with"] for name, memory in space.memories(**clock).items()}
    assert conflicts == {name: sorted(state.conflicts)[:32] for name, state in states.items()}
    for time in (-1, 3, 8):
        held = space.memories(
            valid_at=f"1970-01-01T00:00:00.{time:03d}Z" if time > 0 else "1969", include_history=False, **clock
        )
        assert set(held) == {name for name, state in states.items() if state.holds_at(time)}


@pytest.mark.parametrize("seed", range(16))
def test_any_order_and_batching_gives_the_state_of_the_naive_model(tenant, seed):
    """Long slots with no undated claim are the ones that are reconciled by windows."""
    random, pending = Random(seed), []
    long = seed % 2
    for index in range(70 if long else 14):
        shape = {"span": 150, "undated": 0} if long else {"subjects": ("production", "staging")}
        pending.append(naive.random_claim(random, f"c{index}", pending, **shape))
    space, stored, past = tenant.new_space(**naive.CONFIG), [], {}
    while pending:
        batch = []
        for _ in range(random.choice([1, 1, 1, 4])):
            known = {c.id for c in stored + batch}
            if ready := [c for c in pending if known.issuperset(c.supersedes)]:
                batch.append(pending.pop(pending.index(random.choice(ready))))
        how = random.choice([{}, {}, {}, {"Prefer": "respond-async"}])
        receipt = space.add(*map(naive.on_the_wire, batch), headers=how)
        stored += batch
        if random.random() < 0.4:
            target = random.choice(stored)
            target.correction, stability = random.choice(LIFECYCLES), random.choice([None, "settled", "provisional"])
            target.provisional = stability == "provisional" if stability else target.provisional
            receipt = space.fix(target.id, target.correction, stability=stability)
        assert space.timeline() == naive.timeline(stored)
        past[receipt["revision"]] = copy.deepcopy(stored)
    assert_agrees(space, stored)
    for revision in random.sample(sorted(past), 3):
        assert_agrees(space, past[revision], as_of=revision)


def test_configure_reconciles_the_stored_claims_both_ways(tenant):
    random, claims = Random(1), []
    for index in range(700):
        claims.append(naive.random_claim(random, f"c{index}", claims, subjects=[f"s{n}" for n in range(90)]))
    space = tenant.new_space()
    space.load(observation(naive.on_the_wire(c)) for c in claims)
    before = space.inspect()["state"]["revision"]
    assert space.configure(config=naive.CONFIG)["result"] == {"slots": 90}
    assert space.timeline() == naive.timeline(claims)
    assert space.timeline(as_of=before) == naive.timeline(claims, single_valued=False)
    space.configure(config={"predicates": []})
    assert space.timeline() == naive.timeline(claims, single_valued=False)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        pytest.param((2030, 2040), ("active", 2020, None), id="apart"),
        pytest.param((2020, 2030), ("active", 2020, None), id="touching"),
        pytest.param((2015, 2030), ("superseded", 2015, "b"), id="overlapping"),
        pytest.param((2012, 2014), ("superseded", 2012, "b"), id="inside"),
        pytest.param((2000, 2030), ("active", 2020, None), id="covering"),
        pytest.param((2010, 2015), ("disputed", 2020, None), id="sharing the start"),
        pytest.param((2015, 2020), ("superseded", 2015, "b"), id="sharing the end"),
    ],
)
def test_each_way_that_two_periods_relate(space, other, expected):
    space.add(claim("b", "B", *other))
    space.add(claim("a", "A", 2010, 2020))
    assert space.timeline()["a"] == expected


def test_a_dispute_among_many_lists_a_few_and_counts_them_all(space):
    space.add(*(claim(f"c{index:02d}") for index in range(40)))
    memory = space.get("c00")
    assert (len(memory["conflicts_with"]), memory["conflicts_total"]) == (32, 39)


def test_a_dependent_goes_stale_through_a_long_chain_and_comes_back(space):
    chain = [claim(f"d{n}", predicate="uses", depends_on=[f"d{n - 1}"] if n else []) for n in range(60)]
    alternative = {"evidence": [{"id": "ev-spare"}]}
    space.add(*chain, claim("spare", predicate="uses", depends_on=["d59"], support_sets=[alternative]))
    space.fix("d0", "retracted")
    assert space.ids() == ["spare"]
    assert space.get("d59")["stale"] and not space.get("spare")["stale"]
    space.fix("d0", "active")
    assert len(space.memories(include_history=False)) == 61
