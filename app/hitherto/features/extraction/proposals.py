"""Opening, listing and settling proposals. A proposal is an item, and its verdict is a correction of it."""

from msgspec.structs import replace

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import Draft, Link, State
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.claims.replacing import draft_replacements
from hitherto.features.claims.writing import draft_correction
from hitherto.features.hints.candidates import fingerprint
from hitherto.features.hints.proposals import BUILT_IN, is_hint_name, open_hint, open_hints, store_if_hint
from hitherto.wire.base import Json, ReadOne
from hitherto.wire.errors import Code
from hitherto.wire.proposals import GiveVerdict, ListProposals, Proposal, Proposals, ProposeSupersession
from hitherto_sql.names import Kind, Lifecycle, Relation

VERDICTS = ("replaces", "replaced_by", "restates", "unrelated")


async def list_proposals(scope: Scope, request: ListProposals) -> Proposals:
    """The stored ones come first, and then the open hints. Among those, a cursor holds a name and not a row id."""
    scope, after = await resume(scope, request, request.cursor, None)
    among_hints, wanted = isinstance(after, str), request.limit + 1
    rows = (
        []
        if among_hints
        else await scope.fetch("list_proposals", after=after or 0, status=request.status, limit=wanted)
    )
    page = [State.from_row(row) for row in rows[: request.limit]]
    proposals = await _describe(scope, page)
    hints = []
    if request.status != "settled" and len(rows) < wanted:
        hints = await open_hints(scope, after if among_hints else "", wanted - len(rows))
    proposals += hints[: request.limit - len(page)]
    cursor = None
    if len(rows) + len(hints) == wanted:
        cursor = next_cursor(scope, request, proposals[-1].id if len(proposals) > len(page) else page[-1].item_id)
    return Proposals(items=proposals, next_cursor=cursor, revision=scope.revision)


async def _describe(scope: Scope, page: list[State]) -> list[Proposal]:
    items = await scope.items(item_id for state in page for item_id in (state.item_id, state.correction_id))
    return [
        Proposal(
            id=state.name,
            memory_id=items[state.item_id].links[0].name or "",
            other_id=items[state.item_id].links[1].name or "",
            status="settled" if state.correction_id else "open",
            settled_as=items[state.correction_id].body["verdict"] if state.correction_id else None,
            recorded_at=state.recorded_from,
            **items[state.item_id].sent,
        )
        for state in page
    ]


async def get_proposal(scope: Scope, request: ReadOne) -> Proposal:
    if hint := await open_hint(scope, request.id):
        return hint
    return (await _describe(scope, [await scope.find(Kind.PROPOSAL, request.id)]))[0]


async def propose(write: Write, request: ProposeSupersession) -> None:
    """It is as private as either claim, and belongs to the user whose they are."""
    write.expect_revision(request.expected_revision)
    if is_hint_name(request.id) or await write.unfiltered.states_named([(Kind.PROPOSAL, request.id)]):
        raise Code.ENTITY_CONFLICT.at("id", "is taken, or has the form of a hint's id; use another")
    pins = {"incoming": request.incoming, "previous": request.previous}
    incoming, previous = states = await write.find_all(Kind.CLAIM, {f"{path}.id": pin.id for path, pin in pins.items()})
    for (path, pin), state in zip(pins.items(), states, strict=True):
        if (pin.revision, pin.fingerprint) != (state.known_from, fingerprint(write, state)):
            raise Code.RESOURCE_CHANGED.at(path, "is not the claim as it is now; ask for the candidates again")
    readers = {incoming.reader, previous.reader} - {None}
    together = (incoming.subject_key, incoming.user_key) == (previous.subject_key, previous.user_key)
    if incoming.item_id == previous.item_id or not together or len(readers) > 1:
        raise Code.INVALID_SUPERSESSION.at("previous", "must be another claim with the same subject, user and owner")
    write.caller.require_acting_for(incoming.audience, "incoming")
    body = {
        "verdict": "replaces",
        "reason": "a caller asked for a review",
        "model": request.actor or write.caller.principal,
    }
    links, user_id = (
        [Link(Relation.JUDGES, s.item_id, s.name) for s in states],
        (await write.item(incoming.item_id)).user_id,
    )
    item = write.new_item(
        Kind.PROPOSAL, request.id, body, private=bool(readers), said=request, links=links, user_id=user_id
    )
    item.owner = next(filter(None, readers), item.owner)
    await store(write, [Draft(item, write.first_state(item))])


async def give_verdict(write: Write, request: GiveVerdict) -> None:
    proposal = await store_if_hint(write, request.id) or await write.find(Kind.PROPOSAL, request.id)
    await apply_verdict(write, proposal, request.verdict, request.reason)


async def apply_verdict(
    write: Write, proposal: State, verdict: str | None, reason: str, *, by_model: bool = False
) -> None:
    """Refuses before it writes anything."""
    if proposal.correction_id:
        raise Code.ENTITY_CONFLICT.at("id", "the proposal is settled; to undo that, correct the claim to active")
    item = await write.item(proposal.item_id)
    verdict, pair = verdict or item.body["verdict"], item.targets(Relation.JUDGES)
    corrections = [(proposal, {"verdict": verdict})]
    replacements = []
    if verdict == "unrelated":
        write.caller.require_change(item, "id")
    else:
        states = await write.states(pair)
        if len(states) < 2 or any(state.lifecycle == Lifecycle.RETRACTED for state in states.values()):
            raise Code.INVALID_SUPERSESSION.at("verdict", "one of the claims no longer stands; settle it as unrelated")
        winner, loser = (states[item_id] for item_id in (pair[::-1] if verdict == "replaced_by" else pair))
        if verdict == "restates":  # the earlier stays, or else the older
            winner, loser = sorted(
                states.values(), key=lambda state: (state.valid_from == UNDATED, state.valid_from, state.item_id)
            )
        claim = await write.item(loser.item_id)
        write.caller.require_change(claim, "id")
        source = (
            f"{'Proposed' if verdict == item.body['verdict'] else 'Against the proposal made'} by {item.body['model']}"
        )
        body: Json = {"lifecycle": "superseded", "reason": f"{source}: {reason or item.body['reason']}"}
        if verdict == "replaces" and item.body["model"] == BUILT_IN:
            successor = Draft(await write.item(winner.item_id), winner)
            replacements = await draft_replacements(write, successor, {"verdict": loser}, body["reason"])
        else:
            corrections.append((loser, body | _ending(winner, loser, verdict, by_model=by_model)))
    drafts = [draft_correction(write, state, body) for state, body in corrections]
    await write.insert_items(drafts)
    edits = [replace(state, correction_id=draft.item_id) for (state, _), draft in zip(corrections, drafts, strict=True)]
    await store(write, replacements, edits)


def _ending(winner: State, loser: State, verdict: str, *, by_model: bool) -> Json:
    """A verdict settles what the dates leave open, and never takes from a claim a time that they give it alone."""
    if verdict == "restates":
        against = loser.valid_to > winner.valid_to
    elif winner.valid_from == UNDATED:
        against = by_model and loser.valid_from != UNDATED
    else:
        against = not loser.valid_from <= winner.valid_from < loser.valid_to
    if against:
        raise Code.INVALID_SUPERSESSION.at(
            "verdict", "goes against the claims' dates; correct a claim if its dates are wrong"
        )
    return {"ends_at": winner.valid_from} if verdict != "restates" and winner.valid_from > loser.valid_from else {}
