import random
import subprocess
import sys

import chronovec
import numpy as np
import pytest
from chronovec.collection import stable_id

from hitherto import AgentMemory, BranchConflictError, BranchError, NotFoundError

IDS = [0, 1, 2, 3, "1", "2", "a/b", "..", "é", ""]
UNHASHED = {stable_id(id): id for id in IDS}  # ChronoVec names by its hash an id that the fork did not have


@pytest.fixture
def at(service, tenant):
    return {"where": service.url, "api_key": tenant.key}


def assert_same(ours, theirs, vector, **options):
    got, expected = ours.search(vector, k=50, **options), theirs.search(vector, k=50, **options)
    assert {r.id: (r.payload, r.branch) for _, r in got} == {r.id: (r.payload, r.branch) for _, r in expected}
    distances = {record.id: hit.distance for hit, record in expected}
    assert {record.id: hit.distance for hit, record in got} == pytest.approx(distances, abs=0.001)
    nearest = [hit.distance for hit, _ in ours.search(vector, k=3, **options)]
    assert nearest == pytest.approx([hit.distance for hit, _ in expected[:3]], abs=0.001)


def merged(branch, strategy):
    try:
        return branch.merge(strategy=strategy)
    except (BranchConflictError, chronovec.BranchError):
        return "conflict"


@pytest.mark.parametrize("seed", range(2))
def test_random_operations_agree_with_chronovec(at, tmp_path, seed):
    rng = random.Random(seed)
    ours, theirs = AgentMemory(8, **at), chronovec.AgentMemory(8)

    def vector():
        return [rng.gauss(0, 1) for _ in range(8)]

    def held(view, **when):
        return {record.id for _, record in view.search([1] * 8, k=50, **when)}

    first = vector()
    snapshots = [(ours.add(0, first), theirs.add(0, first))]
    for step in range(130):
        name = rng.choice([None, None, *theirs.branches()])
        mine, model = (ours.get_branch(name), theirs.get_branch(name)) if name else (ours, theirs)
        id, point, roll = rng.choice(IDS), vector(), rng.random()
        if step == 80:
            ours.save(tmp_path / "saved")
            ours.close()
            ours = AgentMemory.load(tmp_path / "saved", space="loaded", **at)
        elif roll < 0.45:
            revisions = mine.add(id, point, step=step), model.add(id, point, step=step)
            snapshots += [] if name else [revisions]
        elif roll < 0.6:
            # Deleting on a branch what its fork never had is a documented difference.
            if id in (held(theirs, as_of=model.base_snapshot) if name else held(theirs)):
                mine.delete(id), model.delete(id)
        elif roll < 0.7 and not name:
            here, there = rng.choice([*snapshots[-4:], (None, None)])
            ours.branch(f"b{step}", snapshot=here), theirs.branch(f"b{step}", snapshot=there)
        elif roll < 0.75 and name:
            assert {k: set(ids) for k, ids in mine.diff().items()} == {k: set(ids) for k, ids in model.diff().items()}
            # So is a conflict over what main no longer has, if the fork or the branch does not have it either.
            moot = set(IDS) - held(theirs) - (held(model) & held(theirs, as_of=model.base_snapshot))
            conflicts = {UNHASHED.get(id, id) for id in model.conflicts()}
            assert set(mine.conflicts()) == conflicts - moot
            strategy = None if moot & conflicts else rng.choice(["fail_on_conflict", None])
            assert merged(mine, strategy) == merged(model, strategy)
            assert_same(ours, theirs, point)
        elif roll < 0.78 and name:
            assert mine.discard() == model.discard()
        else:
            assert_same(mine, model, point)
    assert list(ours.branches()) == list(theirs.branches())
    for here, there in snapshots[::3]:
        assert {record.id for _, record in ours.search(first, k=50, as_of=here)} == held(theirs, as_of=there)
    ours.close()


def test_a_save_keeps_open_branches_and_an_incomplete_one_is_rejected(at, tmp_path):
    path = tmp_path / "new" / "memory"
    with AgentMemory(2, branch_merge_strategy="fail_on_conflict", checkpoint_path=path, **at) as memory:
        memory.add(np.int64(7), np.array([1, 0], np.float32), z=np.float32(0.5), a="\0")
        memory.branch("open").add(7, [0, 1], text="branch")
        memory.add(7, [1, 0], z=0.5, a="\0")
    with AgentMemory.load(path, space="copy", **at) as loaded:
        [(_, record)] = loaded.search([1, 0])
        assert (loaded.dimensions, record.id, list(record.payload.items())) == (2, 7, [("z", 0.5), ("a", "\0")])
        assert loaded.get_branch("open").search([1, 0])[0][1].payload == {"text": "branch"}
        with pytest.raises(BranchConflictError):
            loaded.get_branch("open").merge()
    whole = path.read_bytes()
    for size in (0, len(whole) // 2, len(whole) - 10):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cannot load"):
            AgentMemory.load(path, space="cut", **at)


def test_purge_waits_for_branches_and_ends_history(at):
    with AgentMemory(2, **at) as memory:
        old = memory.add("a", [1, 0], n=1)
        empty = memory.branch("empty", snapshot=0)
        memory.add("a", [1, 0], n=2)
        assert empty.search([1, 0]) == empty.as_of_fork([1, 0]) == []
        assert memory.purge() == 0
        assert empty.search([1, 0]) == empty.as_of_fork([1, 0]) == []
        empty.discard()
        assert memory.purge() == 1
        assert memory.search([1, 0], as_of=10**6)[0][1].payload == {"n": 2}
        with pytest.raises(NotFoundError):
            memory.search([1, 0], as_of=old)


@pytest.mark.parametrize("names_snapshot", [True, False])
def test_a_purge_past_an_open_branch_keeps_all_that_the_branch_sees(at, names_snapshot):
    def payloads(found):
        return {record.id: record.payload["n"] for _, record in found}

    with AgentMemory(2, **at) as memory:
        old = memory.add("a", [1, 0], n=1)
        memory.add("a", [1, 0], n=2), memory.add("b", [0, 1], n=2)
        branch = memory.branch("older")
        branch.add("c", [1, 1], n=3)
        memory.add("a", [1, 0], n=4), memory.delete("b")
        assert (memory.purge(oldest_snapshot=memory.snapshot()) if names_snapshot else memory.purge()) == 1
        with pytest.raises(NotFoundError):
            memory.search([1, 0], as_of=old)
        assert payloads(branch.search([1, 0])) == {"a": 2, "b": 2, "c": 3}
        assert payloads(branch.as_of_fork([1, 0])) == {"a": 2, "b": 2}
        assert branch.merge() == 1
        assert memory.purge() == 2
        assert payloads(memory.search([1, 0])) == {"a": 4, "c": 3}


@pytest.mark.parametrize("engine", ["delta", "labels"])
def test_both_engine_names_give_branches_that_keep_their_writes_apart(at, engine):
    with AgentMemory(dimensions=3, branch_engine=engine, **at) as memory:
        memory.branch("trial").add("a", [1, 0, 0])
        assert memory.search([1, 0, 0]) == []
        memory.get_branch("trial").merge()
        assert [hit.id for hit, _ in memory.search([1, 0, 0])] == ["a"]


def test_mistakes_are_refused(at):
    with AgentMemory(2, nprobe=4, **at) as memory:
        closed = memory.branch("b")
        closed.discard()
        memory.branch("b")
        for kind, mistake in [
            (KeyError, lambda: memory.delete("missing")),
            (TypeError, lambda: memory.add(True, [1, 0])),
            (TypeError, lambda: memory.add(1, [1, 0], thing=object())),
            (ValueError, lambda: memory.add(1, [1, 0, 0])),
            (ValueError, lambda: memory.branch("future", snapshot=10**6)),
            (ValueError, lambda: AgentMemory(2, metric="l2", **at)),
            (ValueError, lambda: AgentMemory(2, branch_engine="other", **at)),
            (ValueError, lambda: AgentMemory(3, **at)),
            (BranchError, lambda: memory.branch("b")),
            (BranchError, lambda: memory.get_branch("missing")),
            (BranchError, lambda: closed.add(1, [1, 0])),
        ]:
            with pytest.raises(kind):
                mistake()


def test_importing_it_loads_no_framework():
    heavy = {"numpy", "langchain_core", "langgraph", "asyncpg", "litestar"}
    subprocess.run([sys.executable, "-c", f"import sys, hitherto; assert not {heavy} & set(sys.modules)"], check=True)
