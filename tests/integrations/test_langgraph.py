import json
import random

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from hitherto.integrations.graph_records import Entry, below
from hitherto.integrations.langgraph import HithertoStore

NAMESPACES = [("u",), ("u", "a"), ("u", "ab"), ("u", "a", "x"), ("v", "a"), ("v/é", "x"), ("u", *"abcdefghijklmn")]
FILTERS = [
    *[None] * 4,
    {"n": 2},
    {"n": {"$gte": 1, "$lt": 4}},
    {"tags": "x"},
    {"tags": ["x"]},
    {"tags": {"$ne": []}},
    {"inner": {"on": True}},
    {"absent": None},
    {"n": 2.0, "inner": {"on": 1}},
    {"n": {"$gt": "2", "$ne": 4}},
    {"inner": {"$eq": {"on": False}}},
    {"inner": {"$ne": None}, "tags": ("x", "y")},
]


def embed(texts):
    return [[rng.gauss(0, 1) for _ in range(8)] for rng in map(random.Random, texts)]


@pytest.fixture
def open_store(service, tenant):
    opened = []

    def open_(index=None):
        opened.append(HithertoStore(index=index, where=service.url, api_key=tenant.key))
        return opened[-1]

    yield open_
    for store in opened:
        store.close()


def plain(items):
    return [item and (item.namespace, item.key, item.value) for item in items]


@pytest.mark.parametrize(("seed", "fields"), [(0, ["text", "notes[*]"]), (1, None)])
def test_random_operations_agree_with_the_in_memory_store(open_store, seed, fields):
    rng, index = random.Random(seed), {"dims": 8, "embed": embed, "fields": fields}
    both = ours, model = open_store(index), InMemoryStore(index=index)
    for step in range(220):
        namespace, key, roll = rng.choice(NAMESPACES), rng.choice(["k", "l", "a/b\n" * 99]), rng.random()
        page = {"limit": rng.choice([1, 3, 30]), "offset": rng.choice([0, 0, 2])}
        if roll < 0.35:
            value = {"text": f"t{step}", "notes": [f"n{step}-{i}" for i in range(rng.randrange(3))]}
            value |= {"n": rng.randrange(5), "tags": ["x", "y"][: rng.randrange(3)], "inner": {"on": step % 2 == 0}}
            indexed = rng.choice([None, None, False, ["text"]])
            model._vectors[namespace].pop(key, None)  # it would keep the vectors of the replaced value
            for store in both:
                store.put(namespace, key, value, index=indexed)
        elif roll < 0.47:
            for store in both:
                store.delete(namespace, key)
        elif roll < 0.57:
            assert plain([ours.get(namespace, key)]) == plain([model.get(namespace, key)])
        elif roll < 0.9:
            asked = {"filter": rng.choice(FILTERS), "query": rng.choice([None, f"q{step}"]), **page}
            prefix = namespace[: rng.choice([0, 1, 2, 99])]
            got, expected = (store.search(prefix, **asked) for store in both)
            assert plain(got) == plain(expected)
            assert [item.score for item in got] == pytest.approx([item.score for item in expected], abs=0.001)
        else:
            asked = {"prefix": rng.choice([None, ("u",), ("*", "a")]), "suffix": rng.choice([None, ("x",), ("a", "*")])}
            asked |= {"max_depth": rng.choice([None, 1, 2]), **page}
            assert ours.list_namespaces(**asked) == model.list_namespaces(**asked)
        for empty in [name for name, items in model._data.items() if not items]:
            del model._data[empty]  # it would list every namespace that was ever read


async def test_an_async_embedder(open_store):
    async def aembed(texts):
        return embed(texts)

    store = open_store({"dims": 8, "embed": aembed, "fields": ["text"]})
    await store.aput(("u",), "a", {"text": "tea"})
    await store.aput(("u",), "b", {"text": "coffee"})
    [found] = await store.asearch(("u",), query="coffee", limit=1)
    assert (found.key, found.score) == ("b", pytest.approx(1, abs=0.001))


def test_a_batch_reads_before_it_writes_and_another_store_sees_it(open_store):
    store = open_store()
    store.put(("u",), "k", {"n": 1})
    _, _, before = store.batch([PutOp(("u",), "k", {"n": 2}), PutOp(("u",), "l", {}), GetOp(("u",), "k")])
    [after] = open_store().search(("u",), query="no index", filter={"n": {"$gt": 0}})
    assert (before.value, after.value, after.score) == ({"n": 1}, {"n": 2}, None)
    assert before.created_at == after.created_at < after.updated_at


def test_a_large_value_with_many_vectors_is_stored_once_and_leaves_none_behind(open_store, service, tenant):
    store = open_store({"dims": 8, "embed": embed, "fields": ["notes[*]"]})
    value = {"notes": [f"{n} {'x' * 500}" for n in range(300)]}
    store.put(("u",), "big", value)
    store.put(("u",), "small", {"notes": ["other"]})
    found = store.search(("u",), query=value["notes"][299], limit=2)
    assert [item.key for item in found] == ["big", "small"]
    assert (found[0].value, found[0].score) == (value, pytest.approx(1, abs=0.001))
    assert len(tenant.but(space="langgraph").list_records()["items"]) == 2
    store.delete(("u",), "big")
    assert [item.key for item in store.search(("u",), query=value["notes"][299])] == ["small"]


def test_the_server_filters_and_what_the_release_stored_is_still_found(open_store, tenant, monkeypatch):
    store = open_store({"dims": 8, "embed": embed, "fields": ["text"]})
    store.batch([PutOp(("u",), f"k{n}", {"text": f"t{n}", "n": n, "odd": n % 2 == 1}) for n in range(20)])
    old = Entry(("u",), "old", {"n": 99, "odd": True}, 2, 1, 1, 1)
    metadata = {"entry": json.dumps(old), "below": [below(()), below(("u",))]}
    copies = [{"id": id, "metadata": metadata, "embedding": embed([id])[0]} for id in old.ids()]
    tenant.but(space="langgraph").put_records(records=copies)
    read, of = set(), Entry.of
    monkeypatch.setattr(Entry, "of", lambda record: read.add(of(record).key) or of(record))
    for query in (None, "any"):
        found = store.search(("u",), query=query, filter={"n": {"$gte": 16}, "odd": True})
        assert {item.key for item in found} == read == {"k17", "k19", "old"}
    store.delete(("u",), "old")
    assert len(tenant.but(space="langgraph").list_records()["items"]) == 20
