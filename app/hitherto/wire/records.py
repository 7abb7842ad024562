"""Records."""

from typing import Annotated

from msgspec import Meta, Struct

from hitherto.wire.base import (
    ForUser,
    Ids,
    Json,
    PageSize,
    Read,
    ReadOne,
    check_each,
    check_id,
    check_ids,
    check_text,
)
from hitherto.wire.claims import Vector
from hitherto.wire.errors import Code
from hitherto.wire.recall import Where, check_query

MAX_BATCH = 10_000
MAX_BATCH_BYTES = 32 * 2**20


class Record(ForUser, kw_only=True):
    id: str = ""
    text: str = ""
    embedding: Vector | None = None
    more_embeddings: Annotated[
        list[Vector], Meta(max_length=MAX_BATCH, description="Further vectors. A search takes the nearest.")
    ] = []
    metadata: Json = {}
    data_subjects: Ids = []

    def check(self, at: str = "") -> None:
        check_id(f"{at}id", self.id)
        check_id(f"{at}user_id", self.user_id)
        check_text(f"{at}text", self.text, least=0)
        check_ids(f"{at}data_subjects", self.data_subjects)
        if self.more_embeddings and self.embedding is None:
            raise Code.INVALID_REQUEST.at(f"{at}more_embeddings", "needs a first vector in embedding")


class PutRecords(ForUser, kw_only=True):
    records: Annotated[list[Record], Meta(max_length=MAX_BATCH)] = []
    delete: Annotated[list[str], Meta(max_length=MAX_BATCH, description="Ids to delete first, if they exist.")] = []

    def check(self, at: str = "") -> None:
        check_each("records", self.records)
        check_ids("delete", self.delete)


class GetRecord(ReadOne, kw_only=True):
    include_embedding: bool = False


class ListRecords(Read, kw_only=True):
    prefix: Annotated[str, Meta(max_length=256, description="Only ids that begin with this.")] = ""
    where: Where | None = None
    limit: PageSize = 64
    cursor: str | None = None


class SearchRecords(Read, kw_only=True):
    query: str = ""
    embedding: Vector | None = None
    k: Annotated[int, Meta(ge=1, le=MAX_BATCH)] = 10
    where: Where | None = None
    include_embedding: bool = False

    def check(self, at: str = "") -> None:
        super().check()
        check_query(self.query)
        if bool(self.query.strip()) == (self.embedding is not None):
            raise Code.INVALID_REQUEST.at("query", "give it or an embedding, and not both")


class StoredRecord(Struct, kw_only=True):
    id: str
    text: str = ""
    metadata: Json = {}
    data_subjects: list[str] = []
    user_id: str | None = None
    embedding: Annotated[list[float], Meta(description="Scaled to length 1, in half precision.")] | None = None
    distance: Annotated[float, Meta(description="Cosine distance; null if it was found by words.")] | None = None
    revision: int
    recorded_from: int
    recorded_at: int


class Records(Struct, kw_only=True):
    items: list[StoredRecord]
    revision: int
    next_cursor: str | None = None
    unembedded: int = 0
    warnings: list[str] = []
