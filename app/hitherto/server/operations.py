"""What answers each action, follows up each write and advances each job. Every edge calls `perform`."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from hitherto.core.call import Call
from hitherto.core.caller import Caller
from hitherto.core.jobs import receipts
from hitherto.core.jobs.job import JobKind
from hitherto.core.memory import events, scope
from hitherto.core.memory.regrouping import Regrouping
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write
from hitherto.core.users import narrow_to_user
from hitherto.features.branches import diff, lineage, merge, purge
from hitherto.features.claims import explain, reading, remembering, replacing, settling, writing
from hitherto.features.embedding import indexing
from hitherto.features.embedding import job as embedding_job
from hitherto.features.erasure import access, deletion, expiry, forgetting, ledger, moving, scrub
from hitherto.features.erasure import job as erasure_job
from hitherto.features.erasure import requests as erasures
from hitherto.features.erasure.plan import Deleting, Erasing
from hitherto.features.extraction import extracting, judging, proposals
from hitherto.features.hints import at_once
from hitherto.features.hints import candidates as claim_candidates
from hitherto.features.hints import job as hint_job
from hitherto.features.identity import (
    candidates,
    corrections,
    declaring,
    entity_proposals,
    episodes,
    name_search,
    relationships,
    views,
)
from hitherto.features.identity import job as regrouping_job
from hitherto.features.identity import listing as entity_listing
from hitherto.features.intake import job as import_job
from hitherto.features.intake import observing, upload
from hitherto.features.learning import brief, consolidation, use
from hitherto.features.portable import archive_export, archive_restore, entries, entry_import
from hitherto.features.recall import listing, recall
from hitherto.features.records import reading as record_reading
from hitherto.features.records import writing as record_writing
from hitherto.features.spaces import changes, configure, overview, spaces
from hitherto.features.tenants import audit, keys, tenants, usage
from hitherto.features.webhooks import delivering, webhooks
from hitherto.wire import actions as a
from hitherto.wire.actions import Action
from hitherto.wire.base import ForUser, Strict
from hitherto.wire.errors import Code
from hitherto.wire.receipts import Receipt

Request = TypeVar("Request", bound=Strict)
Response = TypeVar("Response")

_OPERATIONS: dict[Action[Any, Any], Callable[[Call, Any], Awaitable[Any]]] = {}


def _answers(action: Action[Request, Response], operation: Callable[[Call, Request], Awaitable[Response]]) -> None:
    _OPERATIONS[action] = operation


def _reads(action: Action[Request, Response], read: Callable[[Scope, Request], Awaitable[Response]]) -> None:
    async def operation(call: Call, request: Request) -> Response:
        async with scope.reading(call, request) as view:
            return await read(view, request)

    _answers(action, operation)


def _writes(action: Action[Request, Receipt], apply: Callable[[Write, Request], Awaitable[None]]) -> None:
    _answers(action, lambda call, request: receipts.write_once(call, request, apply))


def _proposes(action: Action[Request, Receipt], apply: Callable[[Write, Request], Awaitable[None]]) -> None:
    """An id that the caller chose is content, so the stored receipt lacks it."""

    async def operation(call: Call, request: Request) -> Receipt:
        receipt = await receipts.write_once(call, request, apply)
        receipt.proposal_id = (receipt.result or {}).get("proposal_id") or getattr(request, "id", None)
        return receipt

    _answers(action, operation)


_answers(a.CREATE, spaces.create)
_answers(a.PUT_SPACE, spaces.put_space)
_answers(a.SPACES, spaces.list_spaces)
_reads(a.INSPECT, spaces.inspect)
_reads(a.OVERVIEW, overview.overview)
_writes(a.CONFIGURE, configure.configure)
_reads(a.CONFIGURATION, spaces.configuration)
_answers(a.CHANGES, changes.changes)

_writes(a.REMEMBER, remembering.remember)
_writes(a.OBSERVE, observing.observe)
_writes(a.ASSERTIONS, observing.add_claims)
_answers(a.IMPORT, upload.start_import)
_writes(a.CORRECT, writing.correct)
_writes(a.REPLACE, replacing.replace_afterwards)
_writes(a.SETTLE, settling.settle_dispute)
_writes(a.OUTCOME, writing.record_outcome)

_answers(a.RECALL, recall.recall)
_reads(a.LIST, listing.list_claims)
_reads(a.GET, reading.get)
_reads(a.HISTORY, reading.history)
_reads(a.EVIDENCE, reading.evidence)
_reads(a.EXPLAIN, explain.explain)

_writes(a.PUT_ENTITY, declaring.put_entity)
_writes(a.ALIAS, declaring.add_aliases)
_writes(a.CORRECT_ENTITY, corrections.correct_entity)
_reads(a.ENTITIES, entity_listing.list_entities)
_reads(a.NAMES, name_search.find_names)
_reads(a.ENTITY, views.resolve)
_reads(a.ENTITY_VIEW, views.view)
_reads(a.ENTITY_CANDIDATES, candidates.candidates)
_reads(a.EPISODES, episodes.list_episodes)
_reads(a.EPISODE, episodes.episode)

_proposes(a.PROPOSE_ENTITY, entity_proposals.propose)
_reads(a.ENTITY_PROPOSALS, entity_proposals.list_proposals)
_reads(a.ENTITY_PROPOSAL, entity_proposals.get)
_writes(a.REVIEW_ENTITY, entity_proposals.review)
_proposes(a.PROPOSE_RELATIONSHIP, relationships.propose)
_reads(a.RELATIONSHIP_PROPOSAL, relationships.get)
_writes(a.REVIEW_RELATIONSHIP, relationships.review)

_reads(a.BRIEF, brief.brief)
_writes(a.PIN, use.pin)
_writes(a.ACCESS, use.access)
_reads(a.USAGE, use.usage)
_reads(a.OUTCOMES, use.list_outcomes)
_reads(a.CONSOLIDATE, consolidation.consolidate)

_answers(a.FORK, lineage.fork)
_answers(a.FORK_LINEAGE, lineage.fork)
_reads(a.BRANCHES, lineage.list_branches)
_reads(a.LINEAGE, lineage.lineage)
_answers(a.DIFF, diff.diff)
_answers(a.MERGE, merge.merge)
_answers(a.DISCARD, lineage.discard)
_writes(a.CHECKPOINT, lineage.checkpoint)
_reads(a.CHECKPOINTS, lineage.list_checkpoints)
_writes(a.RELEASE, lineage.release)
_writes(a.REVERT, merge.revert)
_writes(a.PURGE, purge.purge)

_writes(a.PUT_RECORD, record_writing.put_record)
_writes(a.PUT_RECORDS, record_writing.put_records)
_writes(a.DELETE_RECORD, record_writing.delete_record)
_reads(a.GET_RECORD, record_reading.get_record)
_reads(a.LIST_RECORDS, record_reading.list_records)
_answers(a.SEARCH_RECORDS, record_reading.search_records)

_writes(a.FORGET, forgetting.forget)
_reads(a.PREVIEW_FORGET, forgetting.preview_forget)
_answers(a.ERASE, erasures.erase)
_answers(a.ERASURE, erasures.get_erasure)
_answers(a.ERASURES, erasures.list_erasures)
_answers(a.ACCESS_REQUEST, access.access_request)
_answers(a.DELETE_SPACE, erasures.delete_space)

_reads(a.MEMORY_MD, entries.export)
_writes(a.IMPORT_ENTRIES, entry_import.import_entries)
_reads(a.COMPARE_ENTRIES, entry_import.compare)
_answers(a.EXPORT, archive_export.export)
_answers(a.RESTORE, archive_restore.restore)

_reads(a.PROPOSALS, proposals.list_proposals)
_reads(a.PROPOSAL, proposals.get_proposal)
_reads(a.RIVALS, claim_candidates.candidates)
_proposes(a.PROPOSE_SUPERSESSION, proposals.propose)
_writes(a.VERDICT, proposals.give_verdict)

_answers(a.OPERATION, receipts.operation)
_answers(a.OPERATIONS, receipts.operations)
_answers(a.RETRY, receipts.retry)
_answers(a.DISMISS, receipts.dismiss)

_answers(a.WHOAMI, tenants.whoami)
_answers(a.CREATE_OWN_KEY, keys.create)
_answers(a.OWN_KEYS, keys.list_keys)
_answers(a.REVOKE_OWN_KEY, keys.revoke)
_answers(a.OWN_USAGE, usage.read)
_answers(a.CREATE_WEBHOOK, webhooks.create)
_answers(a.WEBHOOKS, webhooks.list_webhooks)
_answers(a.DELETE_WEBHOOK, webhooks.delete)
_answers(a.DELIVERIES, webhooks.list_deliveries)

_answers(a.CREATE_TENANT, tenants.create_tenant)
_answers(a.TENANTS, tenants.list_tenants)
_answers(a.SET_LIMITS, tenants.set_limits)
_answers(a.CREATE_KEY, keys.create)
_answers(a.KEYS, keys.list_keys)
_answers(a.REVOKE_KEY, keys.revoke)
_answers(a.TENANT_USAGE, usage.read)
_answers(a.DELETE_TENANT, erasures.delete_tenant)
_answers(a.ANY_ERASURE, erasures.get_any_erasure)
_answers(a.EXPORT_LEDGER, ledger.export)
_answers(a.REPLAY_LEDGER, ledger.replay)
_answers(a.AUDIT, audit.read)

_AUDITED: set[object] = {a.CREATE_TENANT, a.SET_LIMITS, a.DELETE_TENANT, a.CREATE_KEY, a.REVOKE_KEY, a.EXPORT_LEDGER}
_AUDITED |= {a.REPLAY_LEDGER, a.EXPORT, a.RESTORE, a.ACCESS_REQUEST, a.ERASE, a.FORGET, a.DELETE_SPACE}
_AUDITED |= {a.CREATE_OWN_KEY, a.REVOKE_OWN_KEY, a.CREATE_WEBHOOK, a.DELETE_WEBHOOK}
# These only name what is stored, configure the screening itself, or screen each of their lines.
_UNSCREENED: set[object] = {a.FORGET, a.DELETE_RECORD, a.ACCESS, a.MERGE, a.DISCARD, a.RELEASE, a.REVERT}
_UNSCREENED |= {a.CREATE, a.PUT_SPACE, a.CONFIGURE, a.IMPORT, a.IMPORT_ENTRIES}

# So a key that acts for one user may call them.
_HOLD_NO_MEMORY: set[object] = {a.SPACES, a.OPERATION, a.RETRY, a.WHOAMI}

FOLLOW_UPS = [at_once.follow_up, embedding_job.follow_up]
FOLLOW_UPS += [expiry.follow_up, purge.follow_up, extracting.follow_up, judging.follow_up, events.follow_up]

JOB_KINDS: list[JobKind[Any]] = [
    JobKind(import_job.Importing, import_job.step),
    JobKind(configure.Configuring, configure.step),
    JobKind(Regrouping, regrouping_job.step),
    JobKind(merge.Merging, merge.merge_step),
    JobKind(merge.Reverting, merge.revert_step),
    JobKind(purge.Purging, purge.purge_step),
    JobKind(purge.Retaining, purge.retention_step),
    JobKind(purge.Reclaiming, purge.reclaim_step),
    JobKind(Erasing, erasure_job.step),
    JobKind(Deleting, deletion.step),
    JobKind(expiry.Expiring, expiry.step),
    JobKind(scrub.Scrubbing, scrub.step),
    JobKind(moving.Moving, moving.step),
    JobKind(archive_restore.Discarding, archive_restore.discard_step),
    JobKind(indexing.Indexing, indexing.step),
    JobKind(extracting.Extracting, extracting.step),
    JobKind(judging.Judging, judging.step),
    JobKind(hint_job.Hinting, hint_job.step),
    JobKind(embedding_job.Embed, embedding_job.step),
    JobKind(embedding_job.Dropping, embedding_job.drop_step),
    JobKind(delivering.Delivering, delivering.step),
]


def authorize(action: Action[Any, Any], caller: Caller) -> None:
    grants = action.grants.split()
    if caller.bound_to and not (issubclass(action.request, ForUser) or action in _HOLD_NO_MEMORY):
        raise Code.FORBIDDEN.error(f"{action.name} affects every user, and this key acts for only one")
    if not any(map(caller.has, grants)):
        needed = "the operator's key" if grants == ["operator"] else f"a tenant's key with the {grants[0]} grant"
        raise Code.FORBIDDEN.error(f"{action.name} takes {needed}")


async def perform(action: Action[Request, Response], call: Call, request: Request) -> Response:
    authorize(action, call.caller)
    if "\0" in call.space + call.tenant:
        raise Code.INVALID_CHARACTER.error("the name in the path contains a NUL character; remove it")
    request.check()
    if isinstance(request, ForUser):
        narrow_to_user(call, request)
    call.owes_audit, call.screened = action in _AUDITED, action not in _UNSCREENED
    operation = partial(_OPERATIONS[action], call, request)
    # A read can be begun again as a whole. A write knows which part of it can: see `write_once`.
    response: Response = await (call.patiently(operation) if action.reads_only else operation())
    if call.owes_audit:  # it has only read; the entry is there before anything is handed out
        async with call.acting():
            pass
    return response
