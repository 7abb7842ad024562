"""Every action, defined once. Routes, OpenAPI, the client and the CLI all derive from this table."""

from typing import Any

from hitherto.wire import (
    branches,
    changes,
    claims,
    entities,
    entity_proposals,
    erasure,
    explain,
    files,
    learning,
    overview,
    proposals,
    recall,
    receipts,
    records,
    spaces,
    tenants,
    webhooks,
)
from hitherto.wire.action import ACTIONS as ACTIONS
from hitherto.wire.action import SPACE as SPACE
from hitherto.wire.action import Action as Action
from hitherto.wire.action import Download as Download
from hitherto.wire.action import Request
from hitherto.wire.base import Named, NamedForUser, Nothing, Page, Read, ReadOne
from hitherto.wire.receipts import Receipt

TENANT = "/admin/v1/tenants/{tenant}"


def _write(
    name: str, routes: str, request: type[Request], grants: str, summary: str, **options: Any
) -> Action[Request, Receipt]:
    return Action(name, routes, request, Receipt, grants, summary, keyed=True, **options)


# fmt: off
CREATE = _write(
    "create", "POST /memory/v1/spaces", spaces.CreateSpace, "admin",
    "Create a space: one memory, with its own rules and revisions.", status=201)
PUT_SPACE = _write(
    "put_space", "PUT ~", spaces.Config, "admin",
    "Create the space named in the path from a bare config.", status=201)
SPACES = Action(
    "spaces", "GET /memory/v1/spaces", Page, spaces.Spaces, "read",
    "List the spaces that the key may use.")
INSPECT = Action(
    "inspect", "GET ~", Read, spaces.Inspection, "read write",
    "Read a space's config and revision.")
OVERVIEW = Action(
    "overview", "GET ~/overview", overview.AskOverview, overview.Overview, "read",
    "Count what a space holds, and page through its claims from the one that changed last.")
CONFIGURE = _write(
    "configure", "PATCH ~", spaces.Configure, "admin",
    "Change a space's config. Stored claims are reconciled again under new rules.")
CONFIGURATION = Action(
    "configuration", "GET ~/configurations/{id}", Named, spaces.Config, "read",
    "Read an earlier config by its generation: 1, or the revision of a configure.")
CHANGES = Action(
    "changes", "POST ~/changes, GET ~/changes", changes.ListChanges, changes.Changes, "read",
    "Follow what changes in a space, in order, from a cursor or since a time.")

REMEMBER = _write(
    "remember", "POST ~/remember", claims.Remember, "write",
    "Store one fact, preference or lesson that a later task will need. Text alone is enough. "
    "If it changes something remembered, give that memory's id in replaces. A time is ISO 8601, now or today.")
OBSERVE = _write(
    "observe", "POST ~/observations", claims.Observation, "write",
    "Store evidence and the claims drawn from it. Give valid_from so that a new value replaces the old "
    "in the right order, whenever it arrives.")
ASSERTIONS = _write(
    "assertions", "POST ~/assertions", claims.AddClaims, "write",
    "Store claims that cite evidence stored earlier.")
IMPORT = _write(
    "import", "POST ~/imports", claims.Import, "write",
    "Load JSON Lines, an observation a line, on a worker.", upload="application/x-ndjson")
CORRECT = _write(
    "correct", "POST ~/corrections", claims.Correction, "write curator",
    "Mark a claim retracted (never true), superseded (no longer true), disputed or active. Its history is kept. "
    "To change a value, store a newer claim that replaces it.")
REPLACE = _write(
    "replace", "POST ~/replacements", claims.Replacement, "write curator",
    "Say that a stored memory replaces older ones. They end where it starts, and their past is kept.")
SETTLE = _write(
    "settle", "POST ~/settlements", claims.Settlement, "write curator",
    "Settle a dispute for one claim. Each rival gives up the time that it shares with it.")
OUTCOME = _write(
    "outcome", "POST ~/outcomes", claims.Outcome, "write",
    "Record whether a task went well and which memories it used.")

RECALL = Action(
    "recall", "POST ~/recall", recall.Recall, recall.Recollection, "read",
    "Find what is true now, or was at valid_at, by a question or by filters. "
    "Use it before answering from memory.")
LIST = Action(
    "list", "GET ~/memories", recall.ListClaims, claims.Memories, "read",
    "Page through claims by filters, in order of id, with no ranking.")
GET = Action(
    "get", "GET ~/memories/{id}", ReadOne, claims.Memory, "read",
    "Read one claim, whatever its lifecycle.")
HISTORY = Action(
    "history", "GET ~/memories/{id}/history", claims.History, claims.Memories, "read",
    "Read each state that a claim has had, oldest first.")
EVIDENCE = Action(
    "evidence", "GET ~/evidence/{id}", ReadOne, claims.StoredEvidence, "read",
    "Read one item of evidence.")
EXPLAIN = Action(
    "explain", "POST ~/memories/{id}/explain, POST ~/explain", explain.Explain, explain.Explanation, "read",
    "Show why a claim is believed or was replaced: its evidence, decisions and successor.")

PUT_ENTITY = _write(
    "put_entity", "PUT ~/entities/{id}", entities.PutEntity, "write curator",
    "Declare an entity, or change its name, type or aliases.")
ALIAS = _write(
    "alias", "POST ~/aliases", entities.AddAliases, "write curator",
    "Say that other names mean the same subject. What is stored under any of them becomes one history.")
CORRECT_ENTITY = _write(
    "correct_entity", "POST ~/entity-corrections", entities.CorrectEntity, "write curator",
    "Merge two names into one entity, part them again, mark them as distinct, or hide an entity.")
ENTITIES = Action(
    "entities", "GET ~/entities", entities.ListEntities, entities.Entities, "read",
    "Page through the entities: those declared, and every subject.")
NAMES = Action(
    "names", "GET ~/names", entities.FindNames, entities.FoundNames, "read",
    "Find entities by the start of a name, or by a misspelling.")
ENTITY = Action(
    "entity", "GET ~/entities/{id}", ReadOne, entities.Resolution, "read",
    "Read the entity that a name means, with its other names.")
ENTITY_VIEW = Action(
    "entity_view", "POST ~/entities/{id}/view", entities.AskView, entities.View, "read",
    "Describe an entity by the claims that are about it or point at it.")
ENTITY_CANDIDATES = Action(
    "entity_candidates", "POST ~/entities/{id}/candidates", entities.AskCandidates, entities.Candidates, "read",
    "Find the entities that may be the same as this one. It changes nothing.")
EPISODES = Action(
    "episodes", "GET ~/episodes", entities.ListEpisodes, entities.Episodes, "read",
    "List the threads of evidence, each with its first turn.")
EPISODE = Action(
    "episode", "GET ~/episodes/{id}", entities.ReadEpisode, entities.Episode, "read",
    "Read a thread's turns in order, with the entities that each mentions.")

PROPOSE_ENTITY = _write(
    "propose_entity", "POST ~/entity-proposals", entity_proposals.ProposeEntity, "curator",
    "Propose a merge or another correction of entities, for review.")
ENTITY_PROPOSALS = Action(
    "entity_proposals", "GET ~/entity-proposals", entities.ListEntities, entity_proposals.EntityProposals, "curator",
    "List the proposals about entities, open and decided.")
ENTITY_PROPOSAL = Action(
    "entity_proposal", "GET ~/entity-proposals/{id}", ReadOne, entity_proposals.EntityProposal, "curator",
    "Read a proposal about entities.")
REVIEW_ENTITY = _write(
    "review_entity", "POST ~/entity-proposals/{id}/verdict", entity_proposals.Review, "curator",
    "Accept a proposal about entities, which applies it, or reject or defer it.")
PROPOSE_RELATIONSHIP = _write(
    "propose_relationship", "POST ~/relationship-proposals", entity_proposals.ProposeRelationship, "curator",
    "Propose a claim that links two entities, for review.")
RELATIONSHIP_PROPOSAL = Action(
    "relationship_proposal", "GET ~/relationship-proposals/{id}", ReadOne, entity_proposals.RelationshipProposal,
    "curator", "Read a proposed relationship.")
REVIEW_RELATIONSHIP = _write(
    "review_relationship", "POST ~/relationship-proposals/{id}/verdict", entity_proposals.Review, "curator",
    "Accept a proposed relationship, which stores its claim, or reject or defer it.")

BRIEF = Action(
    "brief", "POST ~/brief, GET ~/brief", learning.AskBrief, learning.Brief, "read",
    "Get what to know before starting a task: pins, constraints, preferences and lessons first.")
PIN = _write(
    "pin", "POST ~/pins", learning.Pin, "write curator",
    "Keep a claim at the top of the brief, or release it.")
ACCESS = _write(
    "access", "POST ~/accesses", learning.Access, "write",
    "Record that these memories were used. Reading alone never counts.")
USAGE = Action(
    "usage", "GET ~/memories/{id}/usage", ReadOne, learning.MemoryUsage, "read",
    "See how often a claim was used, and how the tasks that used it went.")
OUTCOMES = Action(
    "outcomes", "GET ~/outcomes", learning.ListOutcomes, learning.Outcomes, "read",
    "List outcomes, newest first, by memory or by task.")
CONSOLIDATE = Action(
    "consolidate", "POST ~/consolidation", learning.Consolidate, learning.Consolidation, "read",
    "Report the claims that need attention: disputed, duplicated, stale or harmful. It changes nothing.")

FORK = _write(
    "branch", "POST ~/branches", branches.Fork, "write",
    "Fork the memory, from now or the past, to try something without committing to it. Nothing is copied.")
FORK_LINEAGE = _write(
    "fork_lineage", "POST ~/forks", branches.Fork, "write",
    "The same as branch, under Antfly's name.")
BRANCHES = Action(
    "branches", "GET ~/branches", Page, branches.Branches, "read",
    "List the open branches.")
LINEAGE = Action(
    "lineage", "GET ~/lineage", Read, branches.Lineage, "read",
    "See where the selected branch comes from.")
DIFF = Action(
    "diff", "GET ~/branches/{id}/diff", branches.AskDiff, branches.Diff, "read",
    "See what a branch has added, changed and removed, and what conflicts with its parent.")
MERGE = _write(
    "merge", "POST ~/branches/{id}/merge", branches.Merge, "write",
    "Apply a branch to its parent as one revision, and close it.")
DISCARD = _write(
    "discard", "DELETE ~/branches/{id}", branches.Close, "write",
    "Throw a branch away and free its name.", destructive=True)
CHECKPOINT = _write(
    "checkpoint_lineage", "POST ~/checkpoints", branches.NamedWrite, "write",
    "Name the present state of the selected branch, to fork from or revert to later.")
CHECKPOINTS = Action(
    "checkpoints", "GET ~/checkpoints", Page, branches.Checkpoints, "read",
    "List the checkpoints.")
RELEASE = _write(
    "release_checkpoint", "DELETE ~/checkpoints/{id}", branches.NamedWrite, "write",
    "Release a checkpoint, so that a purge may reclaim what only it sees.", destructive=True)
REVERT = _write(
    "revert_lineage", "POST ~/reverts", branches.Revert, "write",
    "Return the selected branch to a checkpoint or revision. On main it takes admin.", destructive=True)
PURGE = _write(
    "purge", "POST ~/purges", branches.Purge, "admin",
    "Reclaim old versions. Revisions before before_revision can no longer be read.", destructive=True)

PUT_RECORD = _write(
    "put_record", "PUT ~/records/{id}", records.Record, "write",
    "Add or replace a record: an id with text, a vector and metadata.")
PUT_RECORDS = _write(
    "put_records", "POST ~/records", records.PutRecords, "write",
    "Add, replace and delete many records as one revision.", max_body=records.MAX_BATCH_BYTES)
DELETE_RECORD = _write(
    "delete_record", "DELETE ~/records/{id}", NamedForUser, "write",
    "Delete a record. It stays readable as_of earlier revisions.", destructive=True)
GET_RECORD = Action(
    "get_record", "GET ~/records/{id}", records.GetRecord, records.StoredRecord, "read",
    "Read a record.")
LIST_RECORDS = Action(
    "list_records", "GET ~/records", records.ListRecords, records.Records, "read",
    "Page through records in order of id.")
SEARCH_RECORDS = Action(
    "search_records", "POST ~/records/search", records.SearchRecords, records.Records, "read",
    "Find the records nearest to a vector or a query.")

FORGET = _write(
    "forget", "POST ~/forget", erasure.Forget, "write curator",
    "Delete claims or evidence for good, with the claims that rest on them, from every branch and revision. "
    "For a fact that is merely wrong or outdated, use correct.", destructive=True)
PREVIEW_FORGET = Action(
    "preview_forget", "POST ~/forget/preview", erasure.PreviewForget, erasure.ForgetPreview, "read",
    "See all that forgetting these claims or this evidence would delete. It changes nothing.")
ERASE = Action(
    "erase", "POST /memory/v1/erasures", erasure.Erase, erasure.Erasure, "admin",
    "Erase a person from all the tenant's spaces, down to the disk. Try it with dry_run first.",
    keyed=True, destructive=True)
ERASURE = Action(
    "erasure", "GET /memory/v1/erasures/{id}", Named, erasure.Erasure, "admin",
    "See which level an erasure has reached.")
ERASURES = Action(
    "erasures", "GET /memory/v1/erasures", Page, erasure.Erasures, "admin",
    "List erasures, newest first.")
ACCESS_REQUEST = Action(
    "access_request", "POST /memory/v1/access-requests", erasure.AccessRequest, Download, "admin",
    "Stream all that is held about a person.", download="application/x-ndjson text/plain")
DELETE_SPACE = Action(
    "delete_space", "DELETE ~", Nothing, erasure.Erasure, "admin",
    "Erase a whole space and free its name.", keyed=True, destructive=True)

MEMORY_MD = Action(
    "memory_md", "GET ~/memory.md", Read, Download, "read",
    "Read the current, settled facts as a MEMORY.md file.", download="text/markdown")
IMPORT_ENTRIES = _write(
    "import_entries", "POST ~/memory.md", files.ImportEntries, "write",
    "Store the entries of a MEMORY.md file.", max_body=records.MAX_BATCH_BYTES)
COMPARE_ENTRIES = Action(
    "compare_entries", "POST ~/memory.md/comparison", files.CompareEntries, files.Unknown, "read",
    "Find which entries of a MEMORY.md file were never stored.", max_body=records.MAX_BATCH_BYTES)
EXPORT = Action(
    "export", "GET ~/export", files.Export, Download, "admin",
    "Stream the whole space as an archive, or its claims as a table.", download="application/x-ndjson text/csv")
RESTORE = Action(
    "restore", "POST ~/restore", Nothing, files.Restored, "admin",
    "Make a new space from an archive.", status=201, upload="application/x-ndjson")

PROPOSALS = Action(
    "supersession_proposals", "GET ~/supersession-proposals", proposals.ListProposals, proposals.Proposals, "read",
    "List what a model has proposed about claims that the rules cannot order.")
PROPOSAL = Action(
    "supersession_proposal", "GET ~/supersession-proposals/{id}", ReadOne, proposals.Proposal, "read",
    "Read one proposal about two claims.")
RIVALS = Action(
    "supersession_candidates", "POST ~/memories/{id}/supersession-candidates", proposals.AskRivals, proposals.Rivals,
    "read", "Find the claims about the same subject that this one may replace or restate.")
PROPOSE_SUPERSESSION = _write(
    "propose_supersession", "POST ~/supersession-proposals", proposals.ProposeSupersession, "curator",
    "Propose that one claim replaces another, for review.")
VERDICT = _write(
    "verdict", "POST ~/supersession-proposals/{id}/verdict", proposals.GiveVerdict, "write curator",
    "Settle a proposal. It becomes a correction, which a later one can undo.")

OPERATION = Action(
    "operation", "GET ~/operations/{id}", Named, Receipt, "read write curator",
    "Read a write's receipt, to see how far its job has come.")
OPERATIONS = Action(
    "operations", "GET ~/operations", receipts.ListOperations, receipts.Receipts, "read",
    "List receipts, newest first.")
RETRY = Action(
    "retry", "POST ~/operations/{id}/retry", Named, Receipt, "write",
    "Run a failed job again from where it stopped.")
DISMISS = Action(
    "dismiss", "POST ~/operations/{id}/dismiss", Named, Receipt, "write",
    "Give up a failed job. What it has done stays, and it can no longer be retried.", destructive=True)

WHOAMI = Action(
    "whoami", "GET /memory/v1/whoami", Nothing, tenants.Whoami, "read write curator",
    "See who the key acts as, and what it may do.")
CREATE_OWN_KEY = Action(
    "create_own_key", "POST /memory/v1/keys", tenants.CreateKey, tenants.NewKey, "admin",
    "Create a key that reaches no further than this one. Its secret is shown only now.", status=201)
OWN_KEYS = Action(
    "own_keys", "GET /memory/v1/keys", Page, tenants.Keys, "admin",
    "List the tenant's keys that reach no further than this one.")
REVOKE_OWN_KEY = Action(
    "revoke_own_key", "DELETE /memory/v1/keys/{id}", Named, tenants.Key, "admin",
    "Revoke one of those keys at once.", destructive=True)
OWN_USAGE = Action(
    "own_usage", "GET /memory/v1/usage", tenants.AskUsage, tenants.DailyUsage, "admin",
    "See the tenant's requests, storage and model tokens, by day.")
CREATE_WEBHOOK = Action(
    "create_webhook", "POST /memory/v1/webhooks", webhooks.CreateWebhook, webhooks.NewWebhook, "admin",
    "Have events sent to a URL. The secret that signs them is shown only now.", status=201)
WEBHOOKS = Action(
    "webhooks", "GET /memory/v1/webhooks", Nothing, webhooks.Webhooks, "admin",
    "List the webhooks.")
DELETE_WEBHOOK = Action(
    "delete_webhook", "DELETE /memory/v1/webhooks/{id}", Named, webhooks.Webhook, "admin",
    "Delete a webhook with its deliveries, sent or not.", destructive=True)
DELIVERIES = Action(
    "deliveries", "GET /memory/v1/webhooks/{id}/deliveries", webhooks.ListDeliveries, webhooks.Deliveries, "admin",
    "See how a webhook's deliveries went, newest first.")

CREATE_TENANT = Action(
    "create_tenant", "POST /admin/v1/tenants", tenants.CreateTenant, tenants.NewTenant, "operator",
    "Create a tenant and its first key, which has every grant.", status=201)
TENANTS = Action(
    "tenants", "GET /admin/v1/tenants", Nothing, tenants.Tenants, "operator",
    "List tenants with their limits and usage.")
SET_LIMITS = Action(
    "set_limits", f"PATCH {TENANT}", tenants.SetLimits, tenants.Tenant, "operator",
    "Change a tenant's limits.")
CREATE_KEY = Action(
    "create_key", f"POST {TENANT}/keys", tenants.CreateKey, tenants.NewKey, "operator",
    "Create a key, by default with read and write. Its secret is shown only now.", status=201)
KEYS = Action(
    "keys", f"GET {TENANT}/keys", Nothing, tenants.Keys, "operator",
    "List a tenant's keys.")
REVOKE_KEY = Action(
    "revoke_key", f"DELETE {TENANT}/keys/{{id}}", Named, tenants.Key, "operator",
    "Revoke a key at once.", destructive=True)
TENANT_USAGE = Action(
    "tenant_usage", f"GET {TENANT}/usage", tenants.AskUsage, tenants.DailyUsage, "operator",
    "See a tenant's requests, storage and model tokens, by day.")
DELETE_TENANT = Action(
    "delete_tenant", f"DELETE {TENANT}", Nothing, erasure.Erasure, "operator",
    "Revoke a tenant's keys at once and erase all that it stored.", destructive=True)
ANY_ERASURE = Action(
    "any_erasure", "GET /admin/v1/erasures/{id}", Named, erasure.Erasure, "operator",
    "See which level any tenant's erasure has reached.")
EXPORT_LEDGER = Action(
    "export_ledger", "GET /admin/v1/ledger", Nothing, Download, "operator",
    "Stream the identifiers of all that has been erased.", download="application/x-ndjson")
REPLAY_LEDGER = Action(
    "replay_ledger", "POST /admin/v1/ledger", Nothing, erasure.Replayed, "operator",
    "Erase again whatever an exported ledger lists.", upload="application/x-ndjson", destructive=True)
AUDIT = Action(
    "audit", "GET /admin/v1/audit", Page, tenants.AuditTrail, "operator",
    "Read what was done to keys, tenants, exports and erasures, newest first.")
# fmt: on
