// The parts of the API's answers that the console reads. Their definitions are in hitherto/wire.

type Child = Node | string | number | false | null | undefined | Child[];
type Fields = Record<string, unknown>;
type Texts = Record<string, string>;
type Time = number | null;
type Grant = "read" | "write" | "curator" | "admin";
type Cursor = string | null;
type Page<T> = { items: T[]; next_cursor: Cursor; total?: number | null };
type AtRevision = { revision: number };

type Reach = { principal: string; grants: Grant[]; spaces: string[] | null; user_id: string | null };
type Whoami = Reach & { tenant: string; key_id: string | null };
type Key = Reach & { id: string; created_at: number; expires_at: Time; revoked_at: Time };
type DayOfUsage = Record<"day" | "items" | "bytes" | "model_tokens", number> & { requests: Counts };
type SpaceSummary = { space: string; revision: number; created_at: number };
type Count = { name: string; memories: number };
type Overview = Page<Memory> &
  Record<"claims" | "holding" | "disputed" | "evidence" | "records" | "subjects_total" | "users_total", number> &
  Record<"subjects" | "users", Count[]>;

type Citation = { id: string; span: { start: number; end: number } | null };
type Period = { valid_from: Time; valid_to: Time };
type Claim = Period &
  Record<"id" | "subject" | "predicate" | "value" | "statement" | "kind" | "scope" | "visibility", string> & {
    environment: string | null;
    task: string | null;
    evidence: Citation[];
    support_sets: { evidence: Citation[] }[];
  };
type Memory = {
  assertion: Claim;
  lifecycle: "active" | "disputed" | "superseded" | "retracted";
  asserted_valid_from: Time;
  asserted_valid_to: Time;
  superseded_by: string | null;
  superseded_valid_at: Time;
  explicit_disposition: { lifecycle: string } | null;
  stale: boolean;
  owner: string;
  user_id: string | null;
  revision: number;
  recorded_from: number;
  recorded_at: number;
};
type StoredEvidence = {
  evidence: Record<"id" | "text", string> &
    Record<"source_id" | "source_url" | "author" | "thread_id", string | null> & { event_time: Time; ordinal: Time };
  user_id: string | null;
  recorded_at: number;
};

type Recalled = { memory: Memory; score: number; likely_outdated_by: string | null; debug: Record<string, number> };
type Recollection = Page<Recalled> & {
  total: number;
  context: string;
  token_upper_bound: number;
  warnings: string[];
  interpreted_date: (Period & { text: string }) | null;
  paths: { memory_ids: string[]; disputed: boolean }[];
};

type Resource = { kind: string; id: string };
type Decision = { memory_id: string; reason: string; lifecycle: string; revision: number; recorded_at: number };
type Explanation = {
  nodes: { resource: Resource; record: unknown; links: { relation: string; target: Resource | null }[] }[];
  missing_evidence: boolean;
};
type Outcome = { task_id: string; success: boolean; detail: string };

type Entity = { id: string; name: string; type: string; aliases: string[]; visibility: string };
type StoredEntity = { entity: Entity; declared: boolean };
type Resolution = { entity: Entity; names: string[] };
type FoundNames = { items: { id: string; name: string }[]; complete: boolean };
type EntityView = { entity: Entity; description: string };
type Candidate = { view: EntityView; name_similarity: number; reasons: string[] };
type Candidates = Page<Candidate> & { seed_view: EntityView };
type Turn = { evidence: StoredEvidence; entities: string[]; memories: Memory[] };
type Episode = { thread_id: string; turns: Turn[]; next_cursor: Cursor };

type Proposal = Record<"id" | "memory_id" | "other_id" | "verdict" | "reason" | "model", string>;
type EntityProposal = { proposal: Record<"id" | "action" | "key" | "state", string> & { into: string | null } };
type Finding = { kind: string; reason: string; memory_ids: string[] };
type Consolidation = { findings: Finding[]; next_cursor: Cursor };

type Branch = { id: string; parent: string | null; owner: string; visibility: string; created_at: number };
type Difference = Record<"id" | "text", string> & Record<"lifecycle" | "previous_lifecycle", string | null>;
type Side = Period & { id: string; text: string; value: string | null };
type Conflict = { kind: string; on_branch: Side; on_parent: Side[] };
type Diff = Record<"added" | "changed" | "removed", Difference[]> &
  AtRevision & { conflicts: Conflict[]; children: string[]; next_cursor: Cursor };

type Receipt = Record<"id" | "action" | "branch" | "phase", string> & {
  created_at: number;
  attempts: number;
  error_message: string | null;
  warnings: string[];
  result: Record<string, string | number> | null;
  progress: Progress | null;
  cause: (Resource & { source_id: string | null }) | null;
};
type Progress = { done: number; total: number };

type Counts = Record<string, number>;
type Row = Record<"space" | "kind" | "id" | "text" | "about", string>;
type ForgetPreview = { items: Row[]; fingerprint: string };
type Erasure = Record<"id" | "kind" | "phase" | "requested_by", string> & {
  level: "erased" | "scrubbed" | "wal_cleared" | null;
  verified: boolean;
  counts: Counts;
  requested_at: number;
  finished_at: Time;
  note: string | null;
  progress: Progress | null;
};
type ErasurePreview = {
  counts: Counts;
  sample: Row[];
  groups: { about: string; rows: number }[];
  groups_total: number;
  names: { space: string; name: string; erased: boolean }[];
  mentions_left: { counts: Counts; unread_spaces: number } | null;
  next_cursor: Cursor;
  fingerprint: string;
};
