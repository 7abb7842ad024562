import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_tests.integration_tests import VectorStoreIntegrationTests

from hitherto.integrations.langchain import HithertoVectorStore


@pytest.fixture
def store(service, tenant):
    opened = HithertoVectorStore(DeterministicFakeEmbedding(size=6), 6, where=service.url, api_key=tenant.key)
    yield opened
    opened.close()


class TestLangChainsOwnSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, store):
        return store


def texts(store, **options):
    return {found.page_content for found in store.as_retriever(search_kwargs={"k": 10, **options}).invoke("any")}


def test_a_branch_is_discarded_unless_kept(store):
    store.add_texts(["dark"], ids=["theme"])
    with store.branch("hypothesis") as scratch:
        scratch.add_texts(["light"])
        assert (texts(scratch), texts(store)) == ({"dark", "light"}, {"dark"})
    with pytest.raises(ZeroDivisionError), store.branch("hypothesis") as scratch:
        scratch.delete(["theme"])
        scratch.keep()
        raise ZeroDivisionError
    assert texts(store) == {"dark"}
    with store.branch("hypothesis") as scratch:
        store.add_texts(["grey"], ids=["theme"])
        with scratch.branch() as inner:
            inner.add_texts(["sepia"], ids=["theme"])
            inner.keep()
        scratch.keep()
    assert texts(store) == {"sepia"}


def test_the_past_can_be_read_and_forked_but_not_written(store):
    store.add_texts(["old"], ids=["docs/a b.md"])
    past = store.as_of(store.snapshot())
    store.add_texts(["new"], ids=["docs/a b.md"])
    assert (texts(past), texts(store)) == ({"old"}, {"new"})
    assert past.get_by_ids(["docs/a b.md"])[0].page_content == "old"
    with past.branch() as scratch:
        assert texts(scratch) == {"old"}
    with pytest.raises(ValueError, match="read-only"):
        past.add_texts(["more"])


async def test_filters_scores_and_retrievers(store):
    await store.aadd_texts(["a", "b", "c"], [{"n": 1, "tags": ["x"]}, {"n": 2, "tags": ["x", "y"]}, {"n": 3}])
    assert texts(store, filter={"n": {"$gte": 2}}) == {"b", "c"}
    assert texts(store, filter={"tags": "x"}) == {"a", "b"}
    assert store.similarity_search_with_score("b", 1)[0][1] == pytest.approx(0, abs=0.001)
    close = store.as_retriever(search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.99})
    assert [found.page_content for found in await close.ainvoke("b")] == ["b"]
    varied = await store.as_retriever(search_type="mmr", search_kwargs={"k": 2}).ainvoke("c")
    assert (len(varied), varied[0].page_content) == (2, "c")


def test_what_a_pdf_loader_gives_is_stored_and_an_impossible_id_is_not_found(store):
    store.add_texts(["a\0b\ud83d"], [{"ti\0tle": ["c\0"]}], ids=["page"])
    [found] = store.get_by_ids(["x" * 300, "", "a\nb", "page"])
    assert (found.page_content, found.metadata) == ("ab", {"title": ["c"]})
    assert texts(store, filter={"title": "c\0"}) == {"ab"}
    assert store.delete(["x" * 300, "page"]) and texts(store) == set()
