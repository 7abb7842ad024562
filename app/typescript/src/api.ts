// Generated from the OpenAPI document by `make typescript-types`. Do not edit.

/** A date, epoch milliseconds, ISO 8601 text, "now" or "today". */
export type Time = Date | number | string;

export interface Actions {
  access: [request: Access, reply: Receipt];
  access_request: [request: AccessRequest, reply: Response];
  alias: [request: AddAliases, reply: Receipt];
  any_erasure: [request: Named & { id: string }, reply: Erasure];
  assertions: [request: AddClaims, reply: Receipt];
  audit: [request: Page, reply: AuditTrail];
  branch: [request: Fork, reply: Receipt];
  branches: [request: Page, reply: Branches];
  brief: [request: AskBrief, reply: Brief];
  changes: [request: ListChanges, reply: Changes];
  checkpoint_lineage: [request: NamedWrite, reply: Receipt];
  checkpoints: [request: Page, reply: Checkpoints];
  compare_entries: [request: CompareEntries, reply: Unknown];
  configuration: [request: Named & { id: string }, reply: ConfigReply];
  configure: [request: Configure, reply: Receipt];
  consolidate: [request: Consolidate, reply: Consolidation];
  correct: [request: Correction, reply: Receipt];
  correct_entity: [request: CorrectEntity, reply: Receipt];
  create: [request: CreateSpace, reply: Receipt];
  create_key: [request: CreateKey & { tenant: string }, reply: NewKey];
  create_own_key: [request: CreateKey, reply: NewKey];
  create_tenant: [request: CreateTenant, reply: NewTenant];
  create_webhook: [request: CreateWebhook, reply: NewWebhook];
  delete_record: [request: NamedForUser & { id: string }, reply: Receipt];
  delete_space: [request: Nothing, reply: Erasure];
  delete_tenant: [request: Nothing & { tenant: string }, reply: Erasure];
  delete_webhook: [request: Named & { id: string }, reply: Webhook];
  deliveries: [request: ListDeliveries & { id: string }, reply: Deliveries];
  diff: [request: AskDiff & { id: string }, reply: Diff];
  discard: [request: Close & { id: string }, reply: Receipt];
  dismiss: [request: Named & { id: string }, reply: Receipt];
  entities: [request: ListEntities, reply: Entities];
  entity: [request: ReadOne & { id: string }, reply: Resolution];
  entity_candidates: [request: AskCandidates & { id: string }, reply: Candidates];
  entity_proposal: [request: ReadOne & { id: string }, reply: EntityProposal];
  entity_proposals: [request: ListEntities, reply: EntityProposals];
  entity_view: [request: AskView & { id: string }, reply: View];
  episode: [request: ReadEpisode & { id: string }, reply: Episode];
  episodes: [request: ListEpisodes, reply: Episodes];
  erase: [request: Erase, reply: Erasure];
  erasure: [request: Named & { id: string }, reply: Erasure];
  erasures: [request: Page, reply: Erasures];
  evidence: [request: ReadOne & { id: string }, reply: StoredEvidence];
  explain: [request: Explain & { id: string }, reply: Explanation];
  export: [request: Export, reply: Response];
  export_ledger: [request: Nothing, reply: Response];
  forget: [request: Forget, reply: Receipt];
  fork_lineage: [request: Fork, reply: Receipt];
  get: [request: ReadOne & { id: string }, reply: Memory];
  get_record: [request: GetRecord & { id: string }, reply: StoredRecord];
  history: [request: History & { id: string }, reply: Memories];
  import: [request: Import & { upload: string | Blob }, reply: Receipt];
  import_entries: [request: ImportEntries, reply: Receipt];
  inspect: [request: Read, reply: Inspection];
  keys: [request: Nothing & { tenant: string }, reply: Keys];
  lineage: [request: Read, reply: Lineage];
  list: [request: ListClaims, reply: Memories];
  list_records: [request: ListRecords, reply: Records];
  memory_md: [request: Read, reply: Response];
  merge: [request: Merge & { id: string }, reply: Receipt];
  names: [request: FindNames, reply: FoundNames];
  observe: [request: Observation, reply: Receipt];
  operation: [request: Named & { id: string }, reply: Receipt];
  operations: [request: ListOperations, reply: Receipts];
  outcome: [request: Outcome, reply: Receipt];
  outcomes: [request: ListOutcomes, reply: Outcomes];
  overview: [request: AskOverview, reply: Overview];
  own_keys: [request: Page, reply: Keys];
  own_usage: [request: AskUsage, reply: DailyUsage];
  pin: [request: Pin, reply: Receipt];
  preview_forget: [request: PreviewForget, reply: ForgetPreview];
  propose_entity: [request: ProposeEntity, reply: Receipt];
  propose_relationship: [request: ProposeRelationship, reply: Receipt];
  propose_supersession: [request: ProposeSupersession, reply: Receipt];
  purge: [request: Purge, reply: Receipt];
  put_entity: [request: PutEntity & { id: string }, reply: Receipt];
  put_record: [request: PlainRecord & { id: string }, reply: Receipt];
  put_records: [request: PutRecords, reply: Receipt];
  put_space: [request: Config, reply: Receipt];
  recall: [request: Recall, reply: Recollection];
  relationship_proposal: [request: ReadOne & { id: string }, reply: RelationshipProposal];
  release_checkpoint: [request: NamedWrite & { id: string }, reply: Receipt];
  remember: [request: Remember, reply: Receipt];
  replace: [request: Replacement, reply: Receipt];
  replay_ledger: [request: Nothing & { upload: string | Blob }, reply: Replayed];
  restore: [request: Nothing & { upload: string | Blob }, reply: Restored];
  retry: [request: Named & { id: string }, reply: Receipt];
  revert_lineage: [request: Revert, reply: Receipt];
  review_entity: [request: Review & { id: string }, reply: Receipt];
  review_relationship: [request: Review & { id: string }, reply: Receipt];
  revoke_key: [request: Named & { tenant: string } & { id: string }, reply: Key];
  revoke_own_key: [request: Named & { id: string }, reply: Key];
  search_records: [request: SearchRecords, reply: Records];
  set_limits: [request: SetLimits & { tenant: string }, reply: Tenant];
  settle: [request: Settlement, reply: Receipt];
  spaces: [request: Page, reply: Spaces];
  supersession_candidates: [request: AskRivals & { id: string }, reply: Rivals];
  supersession_proposal: [request: ReadOne & { id: string }, reply: Proposal];
  supersession_proposals: [request: ListProposals, reply: Proposals];
  tenant_usage: [request: AskUsage & { tenant: string }, reply: DailyUsage];
  tenants: [request: Nothing, reply: Tenants];
  usage: [request: ReadOne & { id: string }, reply: MemoryUsage];
  verdict: [request: GiveVerdict & { id: string }, reply: Receipt];
  webhooks: [request: Nothing, reply: Webhooks];
  whoami: [request: Nothing, reply: Whoami];
}

export const routes = {
  access: {"method": "POST", "path": "/memory/v1/spaces/{space}/accesses", "sends": "application/json", "keyed": true, "forUser": true},
  access_request: {"method": "POST", "path": "/memory/v1/access-requests", "sends": "application/json", "download": true},
  alias: {"method": "POST", "path": "/memory/v1/spaces/{space}/aliases", "sends": "application/json", "keyed": true, "forUser": true},
  any_erasure: {"method": "GET", "path": "/admin/v1/erasures/{id}", "readsOnly": true},
  assertions: {"method": "POST", "path": "/memory/v1/spaces/{space}/assertions", "sends": "application/json", "keyed": true, "forUser": true},
  audit: {"method": "GET", "path": "/admin/v1/audit", "readsOnly": true},
  branch: {"method": "POST", "path": "/memory/v1/spaces/{space}/branches", "sends": "application/json", "keyed": true},
  branches: {"method": "GET", "path": "/memory/v1/spaces/{space}/branches", "readsOnly": true},
  brief: {"method": "POST", "path": "/memory/v1/spaces/{space}/brief", "sends": "application/json", "readsOnly": true, "forUser": true},
  changes: {"method": "POST", "path": "/memory/v1/spaces/{space}/changes", "sends": "application/json", "readsOnly": true, "forUser": true},
  checkpoint_lineage: {"method": "POST", "path": "/memory/v1/spaces/{space}/checkpoints", "sends": "application/json", "keyed": true},
  checkpoints: {"method": "GET", "path": "/memory/v1/spaces/{space}/checkpoints", "readsOnly": true},
  compare_entries: {"method": "POST", "path": "/memory/v1/spaces/{space}/memory.md/comparison", "sends": "application/json", "readsOnly": true, "forUser": true},
  configuration: {"method": "GET", "path": "/memory/v1/spaces/{space}/configurations/{id}", "readsOnly": true},
  configure: {"method": "PATCH", "path": "/memory/v1/spaces/{space}", "sends": "application/json", "keyed": true},
  consolidate: {"method": "POST", "path": "/memory/v1/spaces/{space}/consolidation", "sends": "application/json", "readsOnly": true, "forUser": true},
  correct: {"method": "POST", "path": "/memory/v1/spaces/{space}/corrections", "sends": "application/json", "keyed": true, "forUser": true},
  correct_entity: {"method": "POST", "path": "/memory/v1/spaces/{space}/entity-corrections", "sends": "application/json", "keyed": true, "forUser": true},
  create: {"method": "POST", "path": "/memory/v1/spaces", "sends": "application/json", "keyed": true},
  create_key: {"method": "POST", "path": "/admin/v1/tenants/{tenant}/keys", "sends": "application/json", "forUser": true},
  create_own_key: {"method": "POST", "path": "/memory/v1/keys", "sends": "application/json", "forUser": true},
  create_tenant: {"method": "POST", "path": "/admin/v1/tenants", "sends": "application/json"},
  create_webhook: {"method": "POST", "path": "/memory/v1/webhooks", "sends": "application/json"},
  delete_record: {"method": "DELETE", "path": "/memory/v1/spaces/{space}/records/{id}", "keyed": true, "forUser": true},
  delete_space: {"method": "DELETE", "path": "/memory/v1/spaces/{space}", "keyed": true},
  delete_tenant: {"method": "DELETE", "path": "/admin/v1/tenants/{tenant}"},
  delete_webhook: {"method": "DELETE", "path": "/memory/v1/webhooks/{id}"},
  deliveries: {"method": "GET", "path": "/memory/v1/webhooks/{id}/deliveries", "readsOnly": true},
  diff: {"method": "GET", "path": "/memory/v1/spaces/{space}/branches/{id}/diff", "readsOnly": true, "forUser": true},
  discard: {"method": "DELETE", "path": "/memory/v1/spaces/{space}/branches/{id}", "keyed": true},
  dismiss: {"method": "POST", "path": "/memory/v1/spaces/{space}/operations/{id}/dismiss", "sends": "application/json"},
  entities: {"method": "GET", "path": "/memory/v1/spaces/{space}/entities", "readsOnly": true, "forUser": true},
  entity: {"method": "GET", "path": "/memory/v1/spaces/{space}/entities/{id}", "readsOnly": true, "forUser": true},
  entity_candidates: {"method": "POST", "path": "/memory/v1/spaces/{space}/entities/{id}/candidates", "sends": "application/json", "readsOnly": true, "forUser": true},
  entity_proposal: {"method": "GET", "path": "/memory/v1/spaces/{space}/entity-proposals/{id}", "readsOnly": true, "forUser": true},
  entity_proposals: {"method": "GET", "path": "/memory/v1/spaces/{space}/entity-proposals", "readsOnly": true, "forUser": true},
  entity_view: {"method": "POST", "path": "/memory/v1/spaces/{space}/entities/{id}/view", "sends": "application/json", "readsOnly": true, "forUser": true},
  episode: {"method": "GET", "path": "/memory/v1/spaces/{space}/episodes/{id}", "readsOnly": true, "forUser": true},
  episodes: {"method": "GET", "path": "/memory/v1/spaces/{space}/episodes", "readsOnly": true, "forUser": true},
  erase: {"method": "POST", "path": "/memory/v1/erasures", "sends": "application/json", "keyed": true},
  erasure: {"method": "GET", "path": "/memory/v1/erasures/{id}", "readsOnly": true},
  erasures: {"method": "GET", "path": "/memory/v1/erasures", "readsOnly": true},
  evidence: {"method": "GET", "path": "/memory/v1/spaces/{space}/evidence/{id}", "readsOnly": true, "forUser": true},
  explain: {"method": "POST", "path": "/memory/v1/spaces/{space}/memories/{id}/explain", "sends": "application/json", "readsOnly": true, "forUser": true},
  export: {"method": "GET", "path": "/memory/v1/spaces/{space}/export", "readsOnly": true, "forUser": true, "download": true},
  export_ledger: {"method": "GET", "path": "/admin/v1/ledger", "readsOnly": true, "download": true},
  forget: {"method": "POST", "path": "/memory/v1/spaces/{space}/forget", "sends": "application/json", "keyed": true, "forUser": true},
  fork_lineage: {"method": "POST", "path": "/memory/v1/spaces/{space}/forks", "sends": "application/json", "keyed": true},
  get: {"method": "GET", "path": "/memory/v1/spaces/{space}/memories/{id}", "readsOnly": true, "forUser": true},
  get_record: {"method": "GET", "path": "/memory/v1/spaces/{space}/records/{id}", "readsOnly": true, "forUser": true},
  history: {"method": "GET", "path": "/memory/v1/spaces/{space}/memories/{id}/history", "readsOnly": true, "forUser": true},
  import: {"method": "POST", "path": "/memory/v1/spaces/{space}/imports", "sends": "application/x-ndjson", "keyed": true, "forUser": true},
  import_entries: {"method": "POST", "path": "/memory/v1/spaces/{space}/memory.md", "sends": "application/json", "keyed": true, "forUser": true},
  inspect: {"method": "GET", "path": "/memory/v1/spaces/{space}", "readsOnly": true, "forUser": true},
  keys: {"method": "GET", "path": "/admin/v1/tenants/{tenant}/keys", "readsOnly": true},
  lineage: {"method": "GET", "path": "/memory/v1/spaces/{space}/lineage", "readsOnly": true, "forUser": true},
  list: {"method": "GET", "path": "/memory/v1/spaces/{space}/memories", "readsOnly": true, "forUser": true},
  list_records: {"method": "GET", "path": "/memory/v1/spaces/{space}/records", "readsOnly": true, "forUser": true},
  memory_md: {"method": "GET", "path": "/memory/v1/spaces/{space}/memory.md", "readsOnly": true, "forUser": true, "download": true},
  merge: {"method": "POST", "path": "/memory/v1/spaces/{space}/branches/{id}/merge", "sends": "application/json", "keyed": true},
  names: {"method": "GET", "path": "/memory/v1/spaces/{space}/names", "readsOnly": true, "forUser": true},
  observe: {"method": "POST", "path": "/memory/v1/spaces/{space}/observations", "sends": "application/json", "keyed": true, "forUser": true},
  operation: {"method": "GET", "path": "/memory/v1/spaces/{space}/operations/{id}", "readsOnly": true},
  operations: {"method": "GET", "path": "/memory/v1/spaces/{space}/operations", "readsOnly": true},
  outcome: {"method": "POST", "path": "/memory/v1/spaces/{space}/outcomes", "sends": "application/json", "keyed": true, "forUser": true},
  outcomes: {"method": "GET", "path": "/memory/v1/spaces/{space}/outcomes", "readsOnly": true, "forUser": true},
  overview: {"method": "GET", "path": "/memory/v1/spaces/{space}/overview", "readsOnly": true, "forUser": true},
  own_keys: {"method": "GET", "path": "/memory/v1/keys", "readsOnly": true},
  own_usage: {"method": "GET", "path": "/memory/v1/usage", "readsOnly": true},
  pin: {"method": "POST", "path": "/memory/v1/spaces/{space}/pins", "sends": "application/json", "keyed": true, "forUser": true},
  preview_forget: {"method": "POST", "path": "/memory/v1/spaces/{space}/forget/preview", "sends": "application/json", "readsOnly": true, "forUser": true},
  propose_entity: {"method": "POST", "path": "/memory/v1/spaces/{space}/entity-proposals", "sends": "application/json", "keyed": true, "forUser": true},
  propose_relationship: {"method": "POST", "path": "/memory/v1/spaces/{space}/relationship-proposals", "sends": "application/json", "keyed": true, "forUser": true},
  propose_supersession: {"method": "POST", "path": "/memory/v1/spaces/{space}/supersession-proposals", "sends": "application/json", "keyed": true, "forUser": true},
  purge: {"method": "POST", "path": "/memory/v1/spaces/{space}/purges", "sends": "application/json", "keyed": true},
  put_entity: {"method": "PUT", "path": "/memory/v1/spaces/{space}/entities/{id}", "sends": "application/json", "keyed": true, "forUser": true},
  put_record: {"method": "PUT", "path": "/memory/v1/spaces/{space}/records/{id}", "sends": "application/json", "keyed": true, "forUser": true},
  put_records: {"method": "POST", "path": "/memory/v1/spaces/{space}/records", "sends": "application/json", "keyed": true, "forUser": true},
  put_space: {"method": "PUT", "path": "/memory/v1/spaces/{space}", "sends": "application/json", "keyed": true},
  recall: {"method": "POST", "path": "/memory/v1/spaces/{space}/recall", "sends": "application/json", "readsOnly": true, "forUser": true},
  relationship_proposal: {"method": "GET", "path": "/memory/v1/spaces/{space}/relationship-proposals/{id}", "readsOnly": true, "forUser": true},
  release_checkpoint: {"method": "DELETE", "path": "/memory/v1/spaces/{space}/checkpoints/{id}", "keyed": true},
  remember: {"method": "POST", "path": "/memory/v1/spaces/{space}/remember", "sends": "application/json", "keyed": true, "forUser": true},
  replace: {"method": "POST", "path": "/memory/v1/spaces/{space}/replacements", "sends": "application/json", "keyed": true, "forUser": true},
  replay_ledger: {"method": "POST", "path": "/admin/v1/ledger", "sends": "application/x-ndjson"},
  restore: {"method": "POST", "path": "/memory/v1/spaces/{space}/restore", "sends": "application/x-ndjson"},
  retry: {"method": "POST", "path": "/memory/v1/spaces/{space}/operations/{id}/retry", "sends": "application/json"},
  revert_lineage: {"method": "POST", "path": "/memory/v1/spaces/{space}/reverts", "sends": "application/json", "keyed": true},
  review_entity: {"method": "POST", "path": "/memory/v1/spaces/{space}/entity-proposals/{id}/verdict", "sends": "application/json", "keyed": true, "forUser": true},
  review_relationship: {"method": "POST", "path": "/memory/v1/spaces/{space}/relationship-proposals/{id}/verdict", "sends": "application/json", "keyed": true, "forUser": true},
  revoke_key: {"method": "DELETE", "path": "/admin/v1/tenants/{tenant}/keys/{id}"},
  revoke_own_key: {"method": "DELETE", "path": "/memory/v1/keys/{id}"},
  search_records: {"method": "POST", "path": "/memory/v1/spaces/{space}/records/search", "sends": "application/json", "readsOnly": true, "forUser": true},
  set_limits: {"method": "PATCH", "path": "/admin/v1/tenants/{tenant}", "sends": "application/json"},
  settle: {"method": "POST", "path": "/memory/v1/spaces/{space}/settlements", "sends": "application/json", "keyed": true, "forUser": true},
  spaces: {"method": "GET", "path": "/memory/v1/spaces", "readsOnly": true},
  supersession_candidates: {"method": "POST", "path": "/memory/v1/spaces/{space}/memories/{id}/supersession-candidates", "sends": "application/json", "readsOnly": true, "forUser": true},
  supersession_proposal: {"method": "GET", "path": "/memory/v1/spaces/{space}/supersession-proposals/{id}", "readsOnly": true, "forUser": true},
  supersession_proposals: {"method": "GET", "path": "/memory/v1/spaces/{space}/supersession-proposals", "readsOnly": true, "forUser": true},
  tenant_usage: {"method": "GET", "path": "/admin/v1/tenants/{tenant}/usage", "readsOnly": true},
  tenants: {"method": "GET", "path": "/admin/v1/tenants", "readsOnly": true},
  usage: {"method": "GET", "path": "/memory/v1/spaces/{space}/memories/{id}/usage", "readsOnly": true, "forUser": true},
  verdict: {"method": "POST", "path": "/memory/v1/spaces/{space}/supersession-proposals/{id}/verdict", "sends": "application/json", "keyed": true, "forUser": true},
  webhooks: {"method": "GET", "path": "/memory/v1/webhooks", "readsOnly": true},
  whoami: {"method": "GET", "path": "/memory/v1/whoami", "readsOnly": true},
} as const;

export const statuses = {
  InvalidResolverAliasCycle: 400,
  MemoryDependencyCycle: 400,
  MemoryDependencyMissing: 400,
  MemoryDependencyStale: 400,
  MemoryEmbeddingMismatch: 400,
  MemoryEntityRequired: 400,
  MemoryEvidenceRequired: 400,
  MemoryExternalVectorRequired: 400,
  MemoryIdempotencyKeyRequired: 400,
  InvalidMemoryArchive: 400,
  InvalidMemoryAssertion: 400,
  InvalidCharacter: 400,
  InvalidMemoryConfig: 400,
  InvalidResolverCurationRequest: 400,
  InvalidMemoryCursor: 400,
  InvalidEnumTag: 400,
  InvalidMemoryId: 400,
  InvalidNumber: 400,
  InvalidMemoryRequest: 400,
  InvalidMemorySpan: 400,
  MemoryInvalidSupersession: 400,
  MemoryManagedProcessingDisabled: 400,
  MissingField: 400,
  MemoryOntologyMismatch: 400,
  ResolverRedirectExists: 400,
  MemorySecretDetected: 400,
  Setup: 400,
  SuppressedResolverRedirectTarget: 400,
  UnexpectedToken: 400,
  UnknownField: 400,
  Unauthorized: 401,
  Forbidden: 403,
  MemoryQuotaExceeded: 403,
  MemoryVisibilityConflict: 403,
  MemoryEntitySuppressed: 404,
  MemoryNotFound: 404,
  MemoryRevisionNotFound: 404,
  MemoryRouteNotFound: 404,
  TableNotFound: 404,
  MethodNotAllowed: 405,
  MemoryAssertionConflict: 409,
  MemoryBranchClosed: 409,
  MemoryConfigurationChanged: 409,
  MemoryConfigurationTransition: 409,
  MemoryCursorStale: 409,
  MemoryEntityConflict: 409,
  MemoryEvidenceConflict: 409,
  MemoryForgotten: 409,
  MemoryIdempotencyConflict: 409,
  MemoryMergeConflict: 409,
  MemoryOperationConflict: 409,
  MemoryOutcomeConflict: 409,
  MemoryProducerConflict: 409,
  MemoryResourceChanged: 409,
  MemoryRevisionConflict: 409,
  MemorySpaceExists: 409,
  TenantExists: 409,
  MemoryHistoryPurged: 410,
  MemoryInputTooLarge: 413,
  MemoryWorkLimit: 413,
  MemoryBranchTooDeep: 422,
  MemoryCapabilityUnavailable: 422,
  MemoryModelRequired: 422,
  MemoryOverloaded: 429,
  InternalError: 500,
  MemoryModelUnavailable: 503,
  Unavailable: 503,
} as const;

export interface Access {
  /** The end user whose memory this is. */
  user_id?: string | null;
  memory_ids: string[];
}
export interface AccessRequest {
  /** Claims with this subject or value, or another of its names. */
  subjects?: string[];
  /** Items that name this in their data_subjects. */
  data_subjects?: string[];
  source_ids?: string[];
  record_ids?: string[];
  /** All the memory of these end users. */
  user_ids?: string[];
  /** Items with these whole words anywhere, in any letter case. */
  mentions?: string[];
  /** By default every space of the key. */
  spaces?: string[] | null;
  /** For a program, or for the person to read. */
  format?: "jsonl" | "text";
}
export interface AddAliases {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** The name to use from now on. */
  subject: string;
  /** Other names for the same thing. */
  aliases: string[];
  /** By default the team's, unless one of the names is private. */
  visibility?: "private" | "team" | null;
}
export interface AddClaims {
  /** The end user whose memory this is. */
  user_id?: string | null;
  assertions: Claim[];
}
export interface AskBrief {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  subject?: string | null;
  kind?: "alternative" | "constraint" | "decision" | "episodic" | "lesson" | "open_question" | "preference" | "procedural" | "rationale" | "semantic" | "summary" | null;
  /** Match metadata: {"lang": "en"}, or $eq $ne $gt $gte $lt $lte $in $nin $exists $and $or. */
  where?: Record<string, unknown> | null;
  scope?: string | null;
  task?: string | null;
  environment?: string | null;
  include_provisional?: boolean;
  limit?: number;
  token_budget?: number | null;
}
export interface AskCandidates {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
  kind?: "identity" | "relationship";
  limit?: number;
  cursor?: string | null;
}
export interface AskDiff {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  id?: string;
  limit?: number;
  cursor?: string | null;
}
export interface AskOverview {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  limit?: number;
  cursor?: string | null;
}
export interface AskRivals {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
  mode?: "lexical" | "semantic" | "union_search";
  limit?: number;
  /** Of the statements. */
  max_bytes?: number;
  lexical_threshold?: number;
  semantic_threshold?: number;
}
export interface AskUsage {
  /** The first day; by default the 30th from the last. */
  from?: Time | null;
  /** The last day, which is included; by default today. */
  to?: Time | null;
}
export interface AskView {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
  limit?: number;
  /** What was true at this time, rather than now. */
  valid_at?: Time | null;
}
export interface AuditEntry {
  id: number;
  at: number;
  action: string;
  tenant_id: number;
  tenant: string | null;
  key_id: string | null;
  space_id: number | null;
  target: string | null;
}
export interface AuditTrail {
  items: AuditEntry[];
  next_cursor: string | null;
}
export interface Branches {
  items: Lineage[];
  next_cursor: string | null;
  total: number;
}
export interface Brief {
  items: BriefItem[];
  context: string;
  subjects: SubjectCount[];
  guidance: string;
  scanned: number;
  omitted: number;
  complete: boolean;
  token_upper_bound: number;
  revision: number;
  config_generation: number;
}
export interface BriefItem {
  id: string;
  statement: string;
  kind: string;
  subject: string;
  predicate: string;
  scope: string;
  stability: string;
  valid_from: number | null;
  pinned: boolean;
  score: number;
  utility: Utility;
  likely_outdated_by: string | null;
}
export interface Candidate {
  entity: StoredEntity;
  view: View;
  match_score: number;
  description_score: number;
  name_similarity: number;
  view_similarity: number | null;
  semantic_discovered: boolean;
  predicates: string[];
  reasons: string[];
}
export interface Candidates {
  items: Candidate[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
  seed: StoredEntity;
  seed_view: View;
  kind: string;
  relationship_predicates: PredicateReply[];
  config_generation: number;
  omitted: number;
  semantic_discovery: "indexed" | "not_indexed";
  retrieval: string;
  basis: string;
}
export interface Capabilities {
  generator_available: boolean;
}
export interface Change {
  id: string;
  branch: string;
  kind: "assertion_changed" | "assertion_disputed" | "assertion_retracted" | "assertion_superseded" | "configuration_changed" | "context_invalidated" | "evidence_observed" | "lineage_changed" | "record_changed" | "record_deleted";
  target: ChangeTarget | null;
  revision: number;
  recorded_at: number;
  happened?: "added" | "changed" | "corrected" | "disputed" | "ended" | "restored" | null;
  statement?: string | null;
  lifecycle?: "active" | "disputed" | "retracted" | "superseded" | null;
  valid_from?: number | null;
  valid_to?: number | null;
  replaced?: Stated[] | null;
  replaced_by?: Stated | null;
  reason?: string | null;
  user_id?: string | null;
}
export interface ChangeTarget {
  kind: string;
  id: string;
  revision: number;
}
export interface Changes {
  items: Change[];
  next_cursor: string;
  caught_up: boolean;
  revision: number;
  retained_from: number;
  retained_after: number;
}
export interface Checkpoint {
  id: string;
  branch: string;
  revision: number;
  owner: string;
  created_at: number;
}
export interface Checkpoints {
  items: Checkpoint[];
  next_cursor: string | null;
}
export interface Citation {
  id: string;
  span?: Span | null;
}
export interface CitationReply {
  id: string;
  span: SpanReply | null;
}
export interface Claim {
  id: string;
  subject: string;
  predicate: string;
  value: string;
  statement: string;
  evidence: Citation[];
  valid_from?: Time | null;
  valid_to?: Time | null;
  kind?: "alternative" | "constraint" | "decision" | "episodic" | "lesson" | "open_question" | "preference" | "procedural" | "rationale" | "semantic" | "summary";
  scope?: string;
  task?: string | null;
  environment?: string | null;
  role?: "hypothesized" | "inferred" | "observed" | "reported";
  modality?: "actual" | "conditional" | "desired" | "hypothetical" | "planned";
  stability?: "provisional" | "settled";
  visibility?: "private" | "team";
  producer?: string;
  supersedes?: string[];
  depends_on?: string[];
  motivates?: string[];
  rejected_in_favor_of?: string[];
  support_sets?: SupportSet[];
  preconditions?: string[];
  steps?: string[];
  expected_outcome?: string | null;
  reconciliation_reason?: string | null;
  embedding?: number[] | null;
  embedding_model?: Model | null;
  metadata?: Record<string, unknown>;
  data_subjects?: string[];
}
/** A claim as supersession-candidates showed it. */
export interface ClaimPin {
  id: string;
  revision: number;
  fingerprint: string;
}
export interface ClaimReply {
  id: string;
  subject: string;
  predicate: string;
  value: string;
  statement: string;
  evidence: CitationReply[];
  valid_from: number | null;
  valid_to: number | null;
  kind: "alternative" | "constraint" | "decision" | "episodic" | "lesson" | "open_question" | "preference" | "procedural" | "rationale" | "semantic" | "summary";
  scope: string;
  task: string | null;
  environment: string | null;
  role: "hypothesized" | "inferred" | "observed" | "reported";
  modality: "actual" | "conditional" | "desired" | "hypothetical" | "planned";
  stability: "provisional" | "settled";
  visibility: "private" | "team";
  producer: string;
  supersedes: string[];
  depends_on: string[];
  motivates: string[];
  rejected_in_favor_of: string[];
  support_sets: SupportSetReply[];
  preconditions: string[];
  steps: string[];
  expected_outcome: string | null;
  reconciliation_reason: string | null;
  embedding: number[] | null;
  embedding_model: ModelReply | null;
  metadata: Record<string, unknown>;
  data_subjects: string[];
}
export interface ClaimView {
  memory: Memory;
  fingerprint: string;
  config_generation: number;
}
export interface Close {
  /** Refuse unless the space is at this revision. */
  expected_revision?: number | null;
  id?: string;
  /** Refuse if this would do anything that a read at this revision did not show. */
  shown_revision?: number | null;
}
export interface CompareEntries {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  entries: Entry[];
}
export interface Config {
  features?: Features;
  predicates?: Predicate[];
  ontology_pack?: "none" | "software_team_v1";
  semantic_discovery?: SemanticDiscovery;
  source_rules?: SourceRule[];
  processing?: "external" | "hybrid" | "managed";
  models?: Models;
  intake_screening?: Screening;
  /** For stemming: "english", "german", ... or "none". */
  language?: string;
  max_input_bytes?: number;
  max_output_items?: number;
  max_recall_tokens?: number;
  /** Apply a model's proposals without review. */
  apply_verdicts?: boolean;
  max_attempts?: number;
  retention_ms?: number | null;
  history_retention_ms?: number | null;
  change_retention_ms?: number;
  generation?: number;
  embedding_generation?: number;
}
export interface ConfigReply {
  features: FeaturesReply;
  predicates: PredicateReply[];
  ontology_pack: "none" | "software_team_v1";
  semantic_discovery: SemanticDiscoveryReply;
  source_rules: SourceRuleReply[];
  processing: "external" | "hybrid" | "managed";
  models: ModelsReply;
  intake_screening: ScreeningReply;
  /** For stemming: "english", "german", ... or "none". */
  language: string;
  max_input_bytes: number;
  max_output_items: number;
  max_recall_tokens: number;
  /** Apply a model's proposals without review. */
  apply_verdicts: boolean;
  max_attempts: number;
  retention_ms: number | null;
  history_retention_ms: number | null;
  change_retention_ms: number;
  generation: number;
  embedding_generation: number;
}
export interface Configure {
  /** A JSON Merge Patch on the present config. */
  config: Record<string, unknown>;
  expected_revision?: number | null;
}
export interface Conflict {
  id: string;
  kind: string;
  subject: string | null;
  predicate: string | null;
  parent_ids: string[];
  on_branch: Side | null;
  on_parent: Side[];
}
export interface Consolidate {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  limit?: number;
  stale_after_ms?: number;
  cursor?: string | null;
}
export interface Consolidation {
  findings: Finding[];
  stats: Statistics;
  scanned: number;
  omitted: number;
  complete: boolean;
  next_cursor: string | null;
  revision: number;
  config_generation: number;
}
export interface CorrectEntity {
  /** The end user whose memory this is. */
  user_id?: string | null;
  action: "distinct" | "merge" | "suppress" | "unmerge" | "unsuppress";
  from: string;
  to?: string | null;
  /** Merge it even if it is merged into another. */
  replace?: boolean;
  /** With unmerge: also mark the two as distinct. */
  pin_distinct?: boolean;
  /** With suppress: what becomes of names merged into it. */
  absorbed?: "reject" | "release" | "suppress";
  /** By default the team's, unless one of the names is private. */
  visibility?: "private" | "team" | null;
  expected_revision?: number | null;
  reason?: string;
}
export interface Correction {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id: string;
  /** The `revision` of the memory as last read. */
  expected_revision: number;
  lifecycle: "active" | "disputed" | "retracted" | "superseded";
  reason: string;
  stability?: "provisional" | "settled" | null;
  evidence?: Citation[];
  /** With superseded: when it stopped being true. */
  ended_at?: Time | null;
  /** It holds only from this time, later than its own start. */
  started_at?: Time | null;
}
export interface Count {
  name: string;
  memories: number;
}
export interface Counts {
  claims: number;
  evidence: number;
  records: number;
  outcomes: number;
  corrections: number;
  proposals: number;
  names: number;
  pin_reasons: number;
  staged_lines: number;
  spaces: number;
}
export interface CreateKey {
  principal?: string;
  grants?: ("admin" | "curator" | "read" | "write")[];
  spaces?: string[] | null;
  expires_at?: Time | null;
  /** The one end user that the key acts for. */
  user_id?: string | null;
}
export interface CreateSpace {
  space: string;
  config?: Config;
}
export interface CreateTenant {
  name: string;
}
export interface CreateWebhook {
  url: string;
  /** By default all. */
  events?: ("branch.merged" | "claim.added" | "claim.disputed" | "claim.ended" | "erasure.succeeded" | "job.failed")[] | null;
  /** By default all that the key may use. */
  spaces?: string[] | null;
}
export interface DailyUsage {
  items: DayOfUsage[];
}
export interface DayOfUsage {
  day: number;
  requests: {
    [k: string]: number;
  };
  items: number;
  bytes: number;
  model_tokens: number;
}
export interface Deliveries {
  items: Delivery[];
  next_cursor: string | null;
}
export interface Delivery {
  id: string;
  event: Event;
  phase: "failed" | "pending" | "succeeded";
  attempts: number;
  created_at: number;
  attempted_at: number | null;
  next_retry_at: number | null;
  status: number | null;
  error: string | null;
}
export interface Dependency {
  resource: Reference;
  evidence: CitationReply[];
}
export interface Diff {
  added: Difference[];
  changed: Difference[];
  removed: Difference[];
  conflicts: Conflict[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
  /** Open forks of it, which cannot be merged once it closes. */
  children: string[];
}
export interface Difference {
  id: string;
  kind: string;
  text: string;
  lifecycle: string | null;
  previous_lifecycle: string | null;
}
/** What a correction or a `supersedes` said of a claim. */
export interface Disposition {
  provenance: Provenance;
  lifecycle: "active" | "disputed" | "retracted" | "superseded";
  valid_to: number | null;
  superseded_by: string | null;
  superseded_valid_at: number | null;
  recorded_to: number | null;
  conflicts_with: string[];
  reason: string | null;
}
export interface Edge {
  relation: string;
  target: ResourceReply | null;
  status: string;
}
export interface Entities {
  items: StoredEntity[];
  next_cursor: string | null;
  complete: boolean;
}
/** A thing that claims are about. Its `id` is their subject, or their value. */
export interface Entity {
  id: string;
  name: string;
  evidence: Citation[];
  type?: string;
  aliases?: string[];
  distinct_from?: string[];
  visibility?: "private" | "team";
}
export interface EntityProposal {
  proposal: ProposedChange;
  inputs: Inputs;
  reason: string;
  stale_configuration: boolean;
  revision: number;
}
export interface EntityProposals {
  items: EntityProposal[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
}
/** A thing that claims are about. Its `id` is their subject, or their value. */
export interface EntityReply {
  id: string;
  name: string;
  evidence: CitationReply[];
  type: string;
  aliases: string[];
  distinct_from: string[];
  visibility: "private" | "team";
}
/** One fact of a MEMORY.md file. */
export interface Entry {
  /** When it was recorded, in ISO 8601; by default today. */
  date?: string | null;
  /** By default the fact's first words. */
  topic?: string | null;
  fact: string;
  replaces?: string[];
  line?: number;
  /** Its texts without their headings, labels or numbers. It replaces the file's claims of these. */
  parts?: string[];
}
export interface Episode {
  thread_id: string;
  turns: Turn[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
}
export interface Episodes {
  items: Episode[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
}
export interface Erase {
  /** Claims with this subject or value, or another of its names. */
  subjects?: string[];
  /** Items that name this in their data_subjects. */
  data_subjects?: string[];
  source_ids?: string[];
  record_ids?: string[];
  /** All the memory of these end users. */
  user_ids?: string[];
  /** Items with these whole words anywhere, in any letter case. */
  mentions?: string[];
  /** By default every space of the key. */
  spaces?: string[] | null;
  /** Only count, and show a page of what would go. */
  dry_run?: boolean;
  /** Clear the disk now, rather than at the next scheduled scrub. */
  scrub?: boolean;
  /** The rows in a page of a dry run; 20 if omitted. */
  limit?: number | null;
  cursor?: string | null;
  /** Of a preview. Refuse if that no longer shows what would go. */
  fingerprint?: string | null;
}
export interface Erasure {
  id: string | null;
  kind: string;
  phase: "cancelled" | "failed" | "pending" | "running" | "succeeded";
  level: "erased" | "scrubbed" | "wal_cleared" | null;
  verified: boolean;
  counts: Counts;
  requested_by: string;
  requested_at: number;
  finished_at: number | null;
  /** What holds it up, or why it can go no further. */
  note: string | null;
  progress: Progress | null;
  dry_run: boolean;
  sample: Sample[];
  mentions_left: MentionsLeft | null;
  /** In a dry run, the person's other names. */
  names: OtherName[];
  /** Whom the rows are about; the first 1,000. */
  groups: Group[];
  groups_total: number;
  next_cursor: string | null;
  fingerprint: string | null;
}
export interface Erasures {
  items: Erasure[];
  next_cursor: string | null;
  total: number;
}
/** The body that a webhook's URL is sent. */
export interface Event {
  type: "branch.merged" | "claim.added" | "claim.disputed" | "claim.ended" | "erasure.succeeded" | "job.failed";
  timestamp: string;
  data: EventData;
}
/** Where to look. The first three are null if the event is about no space that still exists. */
export interface EventData {
  space: string | null;
  revision: number | null;
  cursor: string | null;
  branch?: string | null;
  merged_branch?: string | null;
  erasure_id?: string | null;
  operation_id?: string | null;
  error_code?: string | null;
}
export interface Evidence {
  id: string;
  text?: string;
  source_id?: string | null;
  source_version?: string | null;
  source_url?: string | null;
  author?: string | null;
  timezone?: string | null;
  thread_id?: string | null;
  turn_id?: string | null;
  event_time?: Time | null;
  ordinal?: number | null;
  visibility?: "private" | "team";
  producer?: string;
  managed?: boolean;
  expires_at?: Time | null;
  metadata?: Record<string, unknown>;
  data_subjects?: string[];
}
export interface EvidenceReply {
  id: string;
  text: string;
  source_id: string | null;
  source_version: string | null;
  source_url: string | null;
  author: string | null;
  timezone: string | null;
  thread_id: string | null;
  turn_id: string | null;
  event_time: number | null;
  ordinal: number | null;
  visibility: "private" | "team";
  producer: string;
  managed: boolean;
  expires_at: number | null;
  metadata: Record<string, unknown>;
  data_subjects: string[];
}
export interface Explain {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
  max_nodes?: number;
  max_depth?: number;
  max_bytes?: number;
  /** The same as `as_of`. */
  revision?: number | null;
  /** The time at which premises are judged. */
  valid_at?: Time | null;
  resource?: Resource | null;
}
export interface Explanation {
  nodes: Node[];
  complete: boolean;
  truncated: boolean;
  missing_evidence: boolean;
  incomplete_history: boolean;
}
export interface Export {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  format?: "archive" | "csv" | "jsonl";
}
/** The body of every error. */
export interface Failure {
  code: string;
  error: string;
  retryable: boolean;
  field?: string | null;
}
export interface Features {
  reconciliation?: "deterministic" | "explicit" | "model";
  semantic_recall?: boolean;
  /** "Billing" is "billing". On unless you say false. */
  fold_names?: boolean | null;
  assertion_distillation?: boolean;
  entity_extraction?: boolean;
  outdated_hints?: boolean;
}
export interface FeaturesReply {
  reconciliation: "deterministic" | "explicit" | "model";
  semantic_recall: boolean;
  /** "Billing" is "billing". On unless you say false. */
  fold_names: boolean | null;
  assertion_distillation: boolean;
  entity_extraction: boolean;
  outdated_hints: boolean;
}
export interface FindNames {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  /** The start of a name or of its words, even misspelt. */
  query: string;
  limit?: number;
}
export interface Finding {
  kind: "dangling_link" | "dispute" | "duplicate" | "harmful" | "promote" | "spelling" | "stale" | "unordered" | "unverified";
  reason: string;
  suggested_action: string;
  memory_ids: string[];
  target_id: string | null;
  entity_id: string | null;
}
export interface Forget {
  /** The end user whose memory this is. */
  user_id?: string | null;
  assertion_ids?: string[];
  evidence_ids?: string[];
  source_ids?: string[];
  all?: boolean;
  /** Of a preview. Refuse if that no longer shows what would go. */
  fingerprint?: string | null;
}
export interface ForgetPreview {
  items: Sample[];
  fingerprint: string;
}
export interface Fork {
  /** Refuse unless the space is at this revision. */
  expected_revision?: number | null;
  id: string;
  /** The branch to fork; by default the selected one. */
  from?: string;
  checkpoint?: string | null;
  revision?: number | null;
  /** Discard the branch after this long. */
  ttl_ms?: number | null;
  visibility?: "private" | "team";
}
export interface FoundName {
  id: string;
  name: string;
  score: number;
}
export interface FoundNames {
  items: FoundName[];
  /** False if the space is too large for every name to be compared. */
  complete: boolean;
}
export interface GetRecord {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
  include_embedding?: boolean;
}
export interface GiveVerdict {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id?: string;
  /** By default the one proposed. */
  verdict?: "replaced_by" | "replaces" | "restates" | "unrelated" | null;
  reason?: string;
}
/** Antfly's way to ask for links to be followed. */
export interface Graph {
  /** Start from these, not the query's. */
  entity_seeds?: string[];
  max_hops?: number;
  max_nodes?: number;
  max_edges?: number;
  include_episodes?: boolean;
}
export interface Group {
  about: string;
  rows: number;
}
export interface History {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
  limit?: number;
  cursor?: string | null;
}
export interface Import {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Store the valid lines even if others are not. */
  skip_invalid?: boolean;
}
export interface ImportEntries {
  /** The end user whose memory this is. */
  user_id?: string | null;
  entries: Entry[];
  /** The file's path in its repository, or its name. */
  source?: string;
  /** Marks of where the file is kept. Files that share none are not the same. */
  origins?: string[];
  /** Texts that the file marks as not so. Its claims of them are retired. */
  withdrawn?: string[];
  /** Retire the entries that have left the file. */
  prune?: boolean;
  /** Prune even if the file has no entries. */
  force?: boolean;
  visibility?: "private" | "team";
}
export interface Inputs {
  revision: number;
  operation: Record<string, unknown>;
  owner: string;
  actor: string | null;
  verdict_actor: string | null;
  config_generation: number;
  entities: PinnedEntity[];
  views: PinnedView[];
  evidence: CitationReply[];
  verdict_revision: number | null;
  model: string | null;
}
export interface Inspection {
  state: SpaceState;
  capabilities: Capabilities;
  warnings: string[];
}
/** What a job was working on when it failed. */
export interface JobCause {
  kind: string;
  id: string;
  source_id: string | null;
}
export interface Key {
  id: string;
  principal: string;
  grants: ("admin" | "curator" | "read" | "write")[];
  spaces: string[] | null;
  user_id: string | null;
  created_at: number;
  expires_at: number | null;
  revoked_at: number | null;
}
export interface Keys {
  items: Key[];
  next_cursor: string | null;
}
/** A tenant's limits. Null means no limit. */
export interface Limits {
  requests_per_second: number | null;
  max_items: number | null;
  max_bytes: number | null;
  max_model_tokens: number | null;
  max_spaces: number | null;
  max_branches: number | null;
}
export interface Lineage {
  id: string;
  root: boolean;
  revision: number;
  owner: string;
  visibility: "private" | "team";
  created_at: number;
  expires_at: number | null;
  parent: string | null;
  inherited_revision: number | null;
  depth: number;
}
export interface ListChanges {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  cursor?: string | null;
  /** By default latest. */
  start?: "beginning" | "latest" | null;
  /** Begin at this time. A cursor goes on from where it is. */
  since?: Time | null;
  /** Say what happened to each claim, with its statement. */
  expand?: boolean;
  limit?: number;
}
export interface ListClaims {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  subject?: string | null;
  predicate?: string | null;
  value?: string | null;
  kind?: "alternative" | "constraint" | "decision" | "episodic" | "lesson" | "open_question" | "preference" | "procedural" | "rationale" | "semantic" | "summary" | null;
  scope?: string | null;
  environment?: string | null;
  task?: string | null;
  modality?: "actual" | "conditional" | "desired" | "hypothetical" | "planned" | null;
  role?: "hypothesized" | "inferred" | "observed" | "reported" | null;
  lifecycle?: "active" | "disputed" | "retracted" | "superseded" | null;
  relationship?: "depends_on" | "motivates" | "rejected_in_favor_of" | "supersedes" | null;
  target_id?: string | null;
  missing_relationship?: "depends_on" | "motivates" | "rejected_in_favor_of" | "supersedes" | null;
  /** Match metadata: {"lang": "en"}, or $eq $ne $gt $gte $lt $lte $in $nin $exists $and $or. */
  where?: Record<string, unknown> | null;
  /** What was true at this time, rather than now. */
  valid_at?: Time | null;
  /** Also ended, future and retracted claims. */
  include_history?: boolean;
  include_provisional?: boolean;
  /** Leave out what came of this conversation. */
  except_thread_id?: string | null;
  cursor?: string | null;
  limit?: number;
}
export interface ListDeliveries {
  limit?: number;
  cursor?: string | null;
  id?: string;
}
export interface ListEntities {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  limit?: number;
  cursor?: string | null;
}
export interface ListEpisodes {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  limit?: number;
  cursor?: string | null;
}
export interface ListOperations {
  limit?: number;
  cursor?: string | null;
  phase?: "cancelled" | "failed" | "pending" | "running" | "succeeded" | null;
}
export interface ListOutcomes {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  memory_id?: string | null;
  task_id?: string | null;
  limit?: number;
  cursor?: string | null;
}
export interface ListProposals {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  status?: "open" | "settled" | null;
  limit?: number;
  cursor?: string | null;
}
export interface ListRecords {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  /** Only ids that begin with this. */
  prefix?: string;
  /** Match metadata: {"lang": "en"}, or $eq $ne $gt $gte $lt $lte $in $nin $exists $and $or. */
  where?: Record<string, unknown> | null;
  limit?: number;
  cursor?: string | null;
}
export interface Memories {
  items: Memory[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
}
/** A claim and what is believed of it. The dates in `assertion` are the effective ones. */
export interface Memory {
  assertion: ClaimReply;
  asserted_valid_to: number | null;
  lifecycle: "active" | "disputed" | "retracted" | "superseded";
  superseded_by: string | null;
  superseded_valid_at: number | null;
  conflicts_with: string[];
  conflicts_total: number;
  reason: string | null;
  revision: number;
  config_generation: number;
  owner: string;
  input_hash: string;
  recorded_from: number;
  recorded_at: number;
  recorded_to: number | null;
  explicit_disposition: Disposition | null;
  stale: boolean;
  asserted_valid_from: number | null;
  user_id: string | null;
}
export interface MemoryUsage {
  recalls: number;
  last_recalled_at: number | null;
  last_verified_at: number | null;
  utility: Utility;
  pinned: boolean;
  pin_reason: string | null;
}
/** Says that some evidence speaks of an entity. */
export interface Mention {
  id: string;
  entity_id: string;
  evidence: Citation[];
  visibility?: "private" | "team";
}
/** What an erasure would leave that names the person. Adding these `mentions` to it removes that too. */
export interface MentionsLeft {
  mentions: string[];
  counts: Counts;
  /** Spaces too large to count in, which may hold more. */
  unread_spaces: number;
}
export interface Merge {
  /** Refuse unless the space is at this revision. */
  expected_revision?: number | null;
  id?: string;
  /** Refuse if this would do anything that a read at this revision did not show. */
  shown_revision?: number | null;
  strategy?: "branch_wins" | "fail_on_conflict" | "reconcile";
}
export interface Model {
  provider: string;
  model: string;
  revision?: string;
  dimensions?: number | null;
}
export interface ModelReply {
  provider: string;
  model: string;
  revision: string;
  dimensions: number | null;
}
export interface Models {
  embedder?: Model | null;
  extractor?: Model | null;
  generator?: Model | null;
  decider?: Model | null;
}
export interface ModelsReply {
  embedder: ModelReply | null;
  extractor: ModelReply | null;
  generator: ModelReply | null;
  decider: ModelReply | null;
}
export interface Named {
  id?: string;
}
export interface NamedForUser {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id?: string;
}
export interface NamedWrite {
  /** Refuse unless the space is at this revision. */
  expected_revision?: number | null;
  id?: string;
}
export interface NewKey {
  id: string;
  key: string;
}
export interface NewTenant {
  name: string;
  key: string;
}
export interface NewWebhook {
  id: string;
  secret: string;
}
export interface Node {
  resource: ResourceReply;
  record: unknown;
  payload_truncated: boolean;
  /** Its premises go on beyond those that were judged, so it may be stale; `get` knows. */
  premises_truncated: boolean;
  links: Edge[];
}
export interface Nothing {}
export interface Observation {
  /** The end user whose memory this is. */
  user_id?: string | null;
  evidence: Evidence[];
  assertions?: Claim[];
  entities?: Entity[];
  mentions?: Mention[];
  /** The claims only repeat this evidence, so forgetting or erasing one removes the other. */
  note?: boolean;
}
export interface Origin {
  origin: "manual" | "model" | "review";
  actor: string;
  reason: string;
  created_at_ms: number;
  revision: number;
  proposal_id: string;
  cascade_from: null;
}
export interface OtherName {
  space: string;
  name: string;
  /** grouped, unmerged, or spelt_alike in a space that does not fold. */
  relation: string;
  erased: boolean;
}
export interface Outcome {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id: string;
  task_id: string;
  success: boolean;
  used_memory_ids: string[];
  detail?: string;
}
export interface Outcomes {
  items: StoredOutcome[];
  next_cursor: string | null;
  complete: boolean;
  revision: number;
}
export interface Overview {
  claims: number;
  holding: number;
  disputed: number;
  evidence: number;
  records: number;
  subjects: Count[];
  subjects_total: number;
  users: Count[];
  users_total: number;
  items: Memory[];
  next_cursor: string | null;
  revision: number;
}
export interface Page {
  limit?: number;
  cursor?: string | null;
}
/** Claims that lead from an entity that the query names to the one that answers it. */
export interface Path {
  memory_ids: string[];
  score: number;
  disputed: boolean;
}
/** How a date in the query was read. */
export interface Period {
  text: string;
  valid_from: number;
  valid_to: number;
}
export interface Pin {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id: string;
  pinned?: boolean;
  reason?: string | null;
}
export interface PinnedEntity {
  id: string;
  revision: number;
}
/** `dependencies` is empty once the view has changed. */
export interface PinnedView {
  id: string;
  canonical_id: string;
  fingerprint: string;
  dependencies: Dependency[];
}
export interface Predicate {
  name: string;
  cardinality?: "many" | "one";
  /** The subject must be a declared entity of this type. */
  subject_type?: string | null;
  /** So must the value, which makes it a relationship. */
  object_type?: string | null;
}
export interface PredicateReply {
  name: string;
  cardinality: "many" | "one";
  /** The subject must be a declared entity of this type. */
  subject_type: string | null;
  /** So must the value, which makes it a relationship. */
  object_type: string | null;
}
export interface PreviewForget {
  /** The end user whose memory this is. */
  user_id?: string | null;
  assertion_ids?: string[];
  evidence_ids?: string[];
}
export interface Progress {
  done: number;
  total: number;
}
export interface Proposal {
  id: string;
  memory_id: string;
  other_id: string;
  /** What memory_id is to other_id. */
  verdict: "replaced_by" | "replaces" | "restates" | "unrelated";
  reason: string;
  model: string;
  status: "open" | "settled";
  /** What memory_id is to other_id. */
  settled_as: "replaced_by" | "replaces" | "restates" | "unrelated" | null;
  recorded_at: number;
}
export interface Proposals {
  items: Proposal[];
  next_cursor: string | null;
  revision: number;
}
export interface ProposeEntity {
  /** The end user whose memory this is. */
  user_id?: string | null;
  action: "distinct" | "merge" | "suppress" | "unmerge" | "unsuppress";
  from: string;
  to?: string | null;
  /** Merge it even if it is merged into another. */
  replace?: boolean;
  /** With unmerge: also mark the two as distinct. */
  pin_distinct?: boolean;
  /** With suppress: what becomes of names merged into it. */
  absorbed?: "reject" | "release" | "suppress";
  /** By default the team's, unless one of the names is private. */
  visibility?: "private" | "team" | null;
  expected_revision?: number | null;
  actor?: string | null;
  evidence?: Citation[];
}
export interface ProposeRelationship {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id: string;
  assertion: Claim;
  actor?: string | null;
  expected_revision?: number | null;
}
export interface ProposeSupersession {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id: string;
  incoming: ClaimPin;
  previous: ClaimPin;
  actor?: string | null;
  expected_revision?: number | null;
}
export interface ProposedChange {
  id: string;
  action: "distinct" | "merge" | "suppress" | "unmerge" | "unsuppress";
  key: string;
  into: string | null;
  options: Record<string, unknown>;
  origin: Origin;
  state: "accepted" | "open" | "rejected";
  decided: Origin | null;
  confidence: null;
  evidence: null;
}
export interface Provenance {
  principal: string;
  recorded_at: number;
  evidence: CitationReply[];
  forgotten: boolean;
}
export interface Purge {
  before_revision: number;
  /** The most versions to reclaim. */
  budget?: number | null;
}
export interface PutEntity {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id?: string;
  name?: string | null;
  type?: string | null;
  /** Other names for the same thing. */
  aliases?: string[] | null;
  /** By default the team's, unless one of the names is private. */
  visibility?: "private" | "team" | null;
  expected_revision?: number | null;
}
export interface PutRecords {
  /** The end user whose memory this is. */
  user_id?: string | null;
  records?: PlainRecord[];
  /** Ids to delete first, if they exist. */
  delete?: string[];
}
export interface Read {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
}
export interface ReadEpisode {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  limit?: number;
  cursor?: string | null;
  /** A thread_id. */
  id?: string;
  /** Give each turn the claims that cite it. */
  include_memories?: boolean;
}
export interface ReadOne {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  id?: string;
}
export interface Recall {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  subject?: string | null;
  predicate?: string | null;
  value?: string | null;
  kind?: "alternative" | "constraint" | "decision" | "episodic" | "lesson" | "open_question" | "preference" | "procedural" | "rationale" | "semantic" | "summary" | null;
  scope?: string | null;
  environment?: string | null;
  task?: string | null;
  modality?: "actual" | "conditional" | "desired" | "hypothetical" | "planned" | null;
  role?: "hypothesized" | "inferred" | "observed" | "reported" | null;
  lifecycle?: "active" | "disputed" | "retracted" | "superseded" | null;
  relationship?: "depends_on" | "motivates" | "rejected_in_favor_of" | "supersedes" | null;
  target_id?: string | null;
  missing_relationship?: "depends_on" | "motivates" | "rejected_in_favor_of" | "supersedes" | null;
  /** Match metadata: {"lang": "en"}, or $eq $ne $gt $gte $lt $lte $in $nin $exists $and $or. */
  where?: Record<string, unknown> | null;
  /** What was true at this time, rather than now. */
  valid_at?: Time | null;
  /** Also ended, future and retracted claims. */
  include_history?: boolean;
  include_provisional?: boolean;
  /** Leave out what came of this conversation. */
  except_thread_id?: string | null;
  cursor?: string | null;
  /** A question or keywords. Empty matches every claim. */
  query?: string;
  limit?: number;
  /** The most tokens of `context`, which also bounds the items. 2048 if omitted. */
  token_budget?: number | null;
  embedding?: number[] | null;
  embedding_model?: Model | null;
  min_score?: number | null;
  utility_weight?: number;
  interpret_dates?: boolean;
  /** Have a slower model look at the best matches again. */
  rerank?: boolean;
  debug?: boolean;
  /** Also give the `total` of all pages. */
  count?: boolean;
  /** Follow up to this many links from what the query names; "auto" does so if the query needs it. */
  hops?: number | "auto" | null;
  graph?: Graph | null;
}
export interface Recalled {
  memory: Memory;
  score: number;
  historical: boolean;
  citations: CitationReply[];
  citations_total: number;
  likely_outdated_by: string | null;
  excerpt: string | null;
  shared_by: string | null;
  debug: {
    [k: string]: number;
  } | null;
}
export interface Receipt {
  id: string;
  request_hash: string;
  action: string;
  owner: string;
  branch: string;
  revision: number;
  config_generation: number;
  created_at: number;
  phase: "cancelled" | "failed" | "pending" | "running" | "succeeded";
  evidence_accepted: boolean;
  assertions_ready: boolean;
  attempts: number;
  error_code: string | null;
  error_message: string | null;
  next_retry_at: number | null;
  intake_screening: ScreeningCounts;
  warnings: string[];
  result: Record<string, unknown> | null;
  progress: Progress | null;
  proposal_id: string | null;
  cause: JobCause | null;
}
export interface Receipts {
  items: Receipt[];
  next_cursor: string | null;
  total: number | null;
}
export interface Recollection {
  items: Recalled[];
  context: string;
  next_cursor: string | null;
  complete: boolean;
  truncated: boolean;
  scanned: number;
  omitted: number;
  token_upper_bound: number;
  revision: number;
  config_generation: number;
  retrieval: "graph" | "lexical" | "lexical_vector";
  interpreted_date: Period | null;
  reranked: Reranked | null;
  unembedded: number;
  warnings: string[];
  paths: Path[];
  entities: View[];
  episodes: Episode[];
  graph: Walked | null;
  /** With `count`. A question has at most 2048. */
  total: number | null;
}
export interface PlainRecord {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id?: string;
  text?: string;
  embedding?: number[] | null;
  /** Further vectors. A search takes the nearest. */
  more_embeddings?: number[][];
  metadata?: Record<string, unknown>;
  data_subjects?: string[];
}
export interface Records {
  items: StoredRecord[];
  revision: number;
  next_cursor: string | null;
  unembedded: number;
  warnings: string[];
}
export interface Reference {
  kind: string;
  id: string;
  revision: number;
}
export interface RelationshipProposal {
  id: string;
  assertion: ClaimReply;
  views: PinnedView[];
  owner: string;
  actor: string | null;
  config_generation: number;
  revision: number;
  recorded_at: number;
  state: "accepted" | "open" | "rejected";
  verdict_actor: string | null;
  verdict_principal: string | null;
  verdict_revision: number | null;
  verdict_evidence: CitationReply[];
  model: string | null;
  reason: string;
}
/** The short form of an observation: one text, as evidence and as the claim that cites it. */
export interface Remember {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** One self-contained statement. */
  text: string;
  /** What it is about. Use the same name each time. */
  subject?: string;
  /** Which property of the subject it gives. */
  predicate?: string;
  /** The property's value; by default the text. */
  value?: string | null;
  /** When it became true. */
  valid_from?: Time | null;
  valid_to?: Time | null;
  kind?: "alternative" | "constraint" | "decision" | "episodic" | "lesson" | "open_question" | "preference" | "procedural" | "rationale" | "semantic" | "summary";
  visibility?: "private" | "team";
  source_id?: string | null;
  author?: string | null;
  thread_id?: string | null;
  metadata?: Record<string, unknown>;
  /** The people it is about, for erasure. */
  data_subjects?: string[];
  scope?: string;
  /** When to forget it. */
  expires_at?: Time | null;
  /** The ids of memories that this one ends. */
  replaces?: string[];
  /** End every other value of this subject and predicate. */
  only_value?: boolean;
  /** How many memories to show that it may outdate. */
  similar?: number;
}
export interface Replacement {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** The memory that holds now. */
  id: string;
  /** The ids of the memories that it ends. */
  replaces: string[];
  reason?: string;
}
export interface Replayed {
  entries: number;
  erasures: Erasure[];
}
/** What `rerank` cost. */
export interface Reranked {
  model: string;
  items: number;
  milliseconds: number;
}
/** The entity that a name means. */
export interface Resolution {
  entity: EntityReply;
  resource_ref: Reference;
  canonical_id: string;
  requested_id: string;
  /** All that mean it, the merged ones too. */
  names: string[];
  revision: number;
  warnings: string[];
  identity: string;
  uncertainty: string;
}
export interface Resource {
  database?: string;
  namespace?: string;
  table?: string;
  table_id?: number;
  storage_name?: string;
  kind?: string;
  id: string;
  revision?: number | null;
  digest?: string | null;
}
export interface ResourceReply {
  database: string;
  namespace: string;
  table: string;
  table_id: number;
  storage_name: string;
  kind: string;
  id: string;
  revision: number | null;
  digest: string | null;
}
export interface Restored {
  space: string;
  revision: number;
  items: number;
  /** What the archive holds that has been erased since. */
  held_back: Counts;
  warnings: string[];
}
export interface Revert {
  /** Refuse unless the space is at this revision. */
  expected_revision?: number | null;
  checkpoint?: string | null;
  revision?: number | null;
}
export interface Review {
  /** The end user whose memory this is. */
  user_id?: string | null;
  id?: string;
  /** Leave it out to defer. */
  accept?: boolean | null;
  /** With a rejected merge: mark the two as distinct. */
  pin_distinct?: boolean;
  actor?: string | null;
  reason?: string;
  evidence?: Citation[];
  model?: string | null;
  expected_revision?: number | null;
}
export interface Rival {
  view: ClaimView;
  lexical_score: number;
  semantic_similarity: number | null;
}
export interface Rivals {
  seed: ClaimView;
  items: Rival[];
  semantic_discovery: "indexed" | "not_indexed";
  truncated: boolean;
  revision: number;
  retrieval: string;
}
export interface Sample {
  space: string;
  kind: string;
  id: string;
  text: string;
  /** Its subject or end user, or that of what it goes with. */
  about: string;
}
export interface Screening {
  version?: number;
  mode?: "off" | "redact" | "reject";
  custom_rules?: ScreeningRule[];
  allow_fingerprints?: string[];
}
export interface ScreeningCounts {
  policy_version: number;
  redactions: number;
  known_tokens: number;
  private_keys: number;
  credential_assignments: number;
  credential_urls: number;
  sensitive_fields: number;
  custom: number;
}
export interface ScreeningReply {
  version: number;
  mode: "off" | "redact" | "reject";
  custom_rules: ScreeningRuleReply[];
  allow_fingerprints: string[];
}
/** A secret of the tenant's own: `prefix`, then characters from `alphabet`. Lengths count both. */
export interface ScreeningRule {
  id: string;
  prefix: string;
  min_length?: number;
  max_length?: number;
  alphabet?: "alphanumeric" | "base64" | "base64url" | "hex";
}
/** A secret of the tenant's own: `prefix`, then characters from `alphabet`. Lengths count both. */
export interface ScreeningRuleReply {
  id: string;
  prefix: string;
  min_length: number;
  max_length: number;
  alphabet: "alphanumeric" | "base64" | "base64url" | "hex";
}
export interface SearchRecords {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** Read the memory of every end user. */
  all_users?: boolean;
  /** Read the memory as it was at this revision. */
  as_of?: number | null;
  /** Read the memory as it was at this time. */
  known_at?: Time | null;
  query?: string;
  embedding?: number[] | null;
  k?: number;
  /** Match metadata: {"lang": "en"}, or $eq $ne $gt $gte $lt $lte $in $nin $exists $and $or. */
  where?: Record<string, unknown> | null;
  include_embedding?: boolean;
}
/** How alike two entities must be to be candidates. A space's vectors are used whether or not it is `enabled`. */
export interface SemanticDiscovery {
  /** Insist on an embedder. */
  enabled?: boolean;
  name_threshold?: number;
  view_threshold?: number;
  neighbors?: number;
}
/** How alike two entities must be to be candidates. A space's vectors are used whether or not it is `enabled`. */
export interface SemanticDiscoveryReply {
  /** Insist on an embedder. */
  enabled: boolean;
  name_threshold: number;
  view_threshold: number;
  neighbors: number;
}
export interface SetLimits {
  /** The limits to change; null lifts one. */
  limits: {
    [k: string]: number | null;
  };
}
export interface Settlement {
  /** The end user whose memory this is. */
  user_id?: string | null;
  /** The disputed memory that is right. */
  id: string;
  reason: string;
  /** Refuse if this would do anything that a read at this revision did not show. */
  shown_revision?: number | null;
}
/** A claim or a record in a conflict, with the dates that it was stored with. */
export interface Side {
  id: string;
  text: string;
  value: string | null;
  valid_from: number | null;
  valid_to: number | null;
}
export interface SourceRule {
  source_id: string;
  principal?: string | null;
  producer?: string | null;
  authority?: number;
}
export interface SourceRuleReply {
  source_id: string;
  principal: string | null;
  producer: string | null;
  authority: number;
}
export interface SpaceState {
  table_id: number;
  space: string;
  config: ConfigReply;
  pending_config: ConfigReply | null;
  revision: number;
  purged_revision: number;
  owner: string;
  created_at: number;
}
export interface SpaceSummary {
  space: string;
  revision: number;
  owner: string;
  created_at: number;
}
export interface Spaces {
  items: SpaceSummary[];
  next_cursor: string | null;
  total: number;
}
/** A half-open range of UTF-8 bytes in the evidence's text. */
export interface Span {
  start: number;
  end: number;
}
/** A half-open range of UTF-8 bytes in the evidence's text. */
export interface SpanReply {
  start: number;
  end: number;
}
export interface Stated {
  id: string;
  statement: string;
}
export interface Statistics {
  memories: number;
  pinned: number;
  entities: number;
  by_kind: Count[];
  by_lifecycle: Count[];
  by_stability: Count[];
  by_producer: Count[];
}
export interface StoredEntity {
  entity: EntityReply;
  declared: boolean;
  owner: string;
  revision: number;
  recorded_at: number;
}
export interface StoredEvidence {
  evidence: EvidenceReply;
  owner: string;
  recorded_at: number;
  revision: number;
  user_id: string | null;
}
export interface StoredOutcome {
  id: string;
  task_id: string;
  success: boolean;
  used_memory_ids: string[];
  detail: string;
  user_id: string | null;
  owner: string;
  recorded_at: number;
}
export interface StoredRecord {
  id: string;
  text: string;
  metadata: Record<string, unknown>;
  data_subjects: string[];
  user_id: string | null;
  /** Scaled to length 1, in half precision. */
  embedding: number[] | null;
  /** Cosine distance; null if it was found by words. */
  distance: number | null;
  revision: number;
  recorded_from: number;
  recorded_at: number;
}
export interface SubjectCount {
  subject: string;
  memories: number;
}
/** Other grounds on which the claim also stands. */
export interface SupportSet {
  evidence: Citation[];
  depends_on?: string[];
}
/** Other grounds on which the claim also stands. */
export interface SupportSetReply {
  evidence: CitationReply[];
  depends_on: string[];
}
export interface Tenant {
  name: string;
  created_at: number;
  limits: Limits;
  usage: Usage;
}
export interface Tenants {
  items: Tenant[];
}
export interface Turn {
  evidence: StoredEvidence;
  entities: string[];
  memories: Memory[];
}
export interface Unknown {
  lines: number[];
}
export interface Usage {
  spaces: number;
  items: number;
  bytes: number;
  model_tokens: number;
}
export interface Utility {
  successes: number;
  failures: number;
  score: number;
}
export interface View {
  entity: EntityReply;
  canonical_id: string;
  description: string;
  dependencies: Dependency[];
  fingerprint: string;
  revision: number;
  config_generation: number;
  complete: boolean;
  scanned: number;
}
export interface Walked {
  nodes: number;
  edges: number;
  iterations: number;
  complete: boolean;
  omitted: number;
}
export interface Webhook {
  id: string;
  url: string;
  events: ("branch.merged" | "claim.added" | "claim.disputed" | "claim.ended" | "erasure.succeeded" | "job.failed")[];
  spaces: string[] | null;
  created_at: number;
}
export interface Webhooks {
  items: Webhook[];
}
export interface Whoami {
  tenant: string;
  principal: string;
  grants: string[];
  spaces: string[] | null;
  user_id: string | null;
  key_id: string | null;
}
