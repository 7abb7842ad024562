"""Each version of a record is an item. Writing one makes the version before it absent."""

from msgspec.structs import replace

from hitherto.core.memory.bodies import body_of
from hitherto.core.memory.model import Draft
from hitherto.core.memory.storing import store
from hitherto.core.memory.vectors import check_vector, insert_vectors
from hitherto.core.memory.write import Write
from hitherto.core.users import adopt
from hitherto.wire.base import NamedForUser
from hitherto.wire.errors import Code
from hitherto.wire.records import PutRecords, Record
from hitherto_sql.names import Kind, Lifecycle


async def put_record(write: Write, record: Record) -> None:
    await _write(write, {"": record}, [])


async def put_records(write: Write, request: PutRecords) -> None:
    records = {f"records[{index}].": record for index, record in enumerate(request.records)}
    for at, record in records.items():
        adopt(record, request.user_id, at)
    await _write(write, records, request.delete)


async def delete_record(write: Write, request: NamedForUser) -> None:
    await write.find(Kind.RECORD, request.id)
    await _write(write, {}, [request.id])


async def _write(write: Write, records: dict[str, Record], deletes: list[str]) -> None:
    """`records` go by their paths in the request. Of several with one id, the last wins."""
    drafts = {record.id: _draft(write, record, at) for at, record in records.items()}
    present = await write.unfiltered.states_named((Kind.RECORD, name) for name in {*drafts, *deletes})
    for at, record in records.items():
        holder = present.get((Kind.RECORD, record.id)) or drafts[record.id].state
        if holder.user_key != write.call.user_key(record.user_id):
            raise Code.ASSERTION_CONFLICT.at(f"{at}id", "is taken, as all users share the ids; use a new id")
    present = {name: state for name, state in present.items() if write.caller.reaches(state.audience)}
    versions = await write.items(state.item_id for state in present.values())
    gone = []
    for (_, name), state in present.items():
        if name in drafts and drafts[name].item.digest == versions[state.item_id].digest:
            del drafts[name]
            continue
        write.caller.require_acting_for(state.audience, "a record to delete")
        gone.append(replace(state, lifecycle=Lifecycle.ABSENT))
        if name in drafts:
            drafts[name].state.recorded_from = state.recorded_from
    await store(write, list(drafts.values()), gone)
    latest = {record.id: record for record in records.values()}
    more = {draft.item.item_id: latest[draft.item.name].more_embeddings for draft in write.stored}
    await insert_vectors(write, write.space.vectors.active.generation, more, first_part=1)


def _draft(write: Write, record: Record, at: str) -> Draft:
    vectors = write.space.vectors
    if record.embedding is not None:
        check_vector(record.embedding, vectors.active.dimensions, f"{at}embedding")
        if vectors.next and not record.text:
            raise Code.CONFIGURATION_TRANSITION.at(f"{at}text", "is needed while the space changes its embedder")
        vectors.active.dimensions = len(record.embedding)
    for index, vector in enumerate(record.more_embeddings):
        check_vector(vector, vectors.active.dimensions, f"{at}more_embeddings[{index}]")
    item = write.new_item(Kind.RECORD, record.id, body_of(record), private=False, said=record, user_id=record.user_id)
    return Draft(item, write.first_state(item), record.embedding)
