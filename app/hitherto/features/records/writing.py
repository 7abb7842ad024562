"""Each version of a record is an item. Writing one makes the version before it absent."""

from msgspec.structs import replace

from hitherto.core.memory.bodies import body_of
from hitherto.core.memory.model import Draft
from hitherto.core.memory.storing import store
from hitherto.core.memory.vectors import check_vector
from hitherto.core.memory.write import Write
from hitherto.wire.base import Named
from hitherto.wire.errors import Code
from hitherto.wire.records import PutRecords, Record
from hitherto_sql.names import Kind, Lifecycle


async def put_record(write: Write, record: Record) -> None:
    await _write(write, {"": record}, [])


async def put_records(write: Write, request: PutRecords) -> None:
    await _write(write, {f"records[{index}].": record for index, record in enumerate(request.records)}, request.delete)


async def delete_record(write: Write, request: Named) -> None:
    await write.find(Kind.RECORD, request.id)
    await _write(write, {}, [request.id])


async def _write(write: Write, records: dict[str, Record], deletes: list[str]) -> None:
    """`records` go by their paths in the request. Of several with one id, the last wins."""
    drafts = {record.id: _draft(write, record, at) for at, record in records.items()}
    present = await write.states_named((Kind.RECORD, name) for name in {*drafts, *deletes})
    versions = await write.items(state.item_id for state in present.values())
    gone = []
    for (_, name), state in present.items():
        if name in drafts and drafts[name].item.digest == versions[state.item_id].digest:
            del drafts[name]
            continue
        gone.append(replace(state, lifecycle=Lifecycle.ABSENT))
        if name in drafts:
            drafts[name].state.recorded_from = state.recorded_from
    await store(write, list(drafts.values()), gone)


def _draft(write: Write, record: Record, at: str) -> Draft:
    vectors = write.space.vectors
    if record.embedding is not None:
        check_vector(record.embedding, vectors.active.dimensions, f"{at}embedding")
        if vectors.next and not record.text:
            raise Code.CONFIGURATION_TRANSITION.at(f"{at}text", "is needed while the space changes its embedder")
        vectors.active.dimensions = len(record.embedding)
    item = write.new_item(Kind.RECORD, record.id, body_of(record), private=False, said=record)
    return Draft(item, write.first_state(item), record.embedding)
