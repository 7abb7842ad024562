-- name: insert_erasure
INSERT INTO erasure (tenant_id, erasure_id, kind, request_hash, requested_by, job_id, waits_for_scrub)
VALUES (:tenant_id, :id, :kind, :request_hash, :by, :job_id, :scrub);

-- name: insert_selector
INSERT INTO selector VALUES (:tenant_id, :id, :space_ids, :selectors);

-- name: selectors_of
SELECT selectors FROM selector WHERE erasure_id = :id;

-- name: running_selectors
SELECT selectors FROM selector WHERE space_ids IS NULL OR :space_id = ANY (space_ids);

-- name: erasure_with_job
SELECT e.erasure_id, e.kind, e.request_hash, e.requested_by, e.requested_at, e.job_id, e.waits_for_scrub, e.level, e.counts,
       e.note, e.finished_at, e.unscrubbed, e.log_pending,
       j.phase AS job_phase, j.lease IS NOT NULL AS leased, j.cursor, j.done, j.total, j.error
FROM e, LATERAL (SELECT * FROM job j WHERE j.job_id = e.job_id OFFSET 0) j

-- name: erasure_by_id
WITH e AS (SELECT * FROM erasure WHERE erasure_id = :id) {erasure_with_job};

-- name: list_erasures
WITH e AS (
    SELECT * FROM erasure
    WHERE (requested_at, erasure_id) < (:time::bigint, :last::uuid) AND coalesce(requested_by = :by, true)
    ORDER BY requested_at DESC, erasure_id DESC LIMIT :limit
)
{erasure_with_job} ORDER BY e.requested_at DESC, e.erasure_id DESC;

-- name: count_erasures
SELECT count(*) FROM erasure WHERE coalesce(requested_by = :by, true);

-- name: find_erasure
SELECT hitherto.find_erasure(:id);

-- name: waits_for_scrub
SELECT waits_for_scrub FROM erasure WHERE erasure_id = :id;

-- name: conclude_erasure
WITH forgotten AS (DELETE FROM selector WHERE erasure_id = :id)
UPDATE erasure SET level = 'erased', counts = :counts, job_id = :scrub_id, unscrubbed = :unscrubbed, log_pending = true,
                   erased_xid = :xid, finished_at = (SELECT now_ms() WHERE NOT waits_for_scrub)
WHERE erasure_id = :id;

-- name: erasure_at_work
SELECT 1 FROM erasure e, LATERAL (SELECT * FROM job j WHERE j.job_id = e.job_id OFFSET 0) j
WHERE e.level IS NULL AND (j.cursor -> 'spaces') || coalesce(j.cursor -> 'unsifted', '[]') @> to_jsonb(:space_id::integer) LIMIT 1;

-- name: spaces_named
SELECT {space_columns} FROM space WHERE name IS NOT NULL AND coalesce(name = ANY (:names::text[]), true) ORDER BY name;

-- name: spaces_by_id
SELECT {space_columns} FROM space WHERE space_id = ANY (:ids::integer[]) AND name IS NOT NULL;

-- name: spaces_being_deleted
SELECT {space_columns} FROM space WHERE name IS NULL;

-- name: retire_tenant
WITH keys AS (UPDATE api_key SET revoked_at = least(revoked_at, now_ms())),
     listed AS (
         INSERT INTO ledger (tenant_id, uid, what, space_uid) SELECT tenant_id, uid, 'tenant', uid FROM tenant
         ON CONFLICT DO NOTHING
     )
UPDATE tenant SET name = NULL;

-- name: retire_spaces
WITH retired AS (
    UPDATE space SET name = NULL WHERE coalesce(space_id = ANY (:ids::integer[]), true) RETURNING tenant_id, space_id, uid
), listed AS (
    INSERT INTO ledger (tenant_id, uid, what, space_uid) SELECT tenant_id, uid, 'space', uid FROM retired ON CONFLICT DO NOTHING
)
SELECT space_id FROM retired ORDER BY space_id;

-- name: clear_tenant
WITH keys AS (DELETE FROM api_key), jobs AS (UPDATE job SET caller = :caller)
UPDATE erasure SET requested_by = '' WHERE kind <> 'tenant';

-- name: first_items
SELECT item_id, kind FROM item WHERE shard = :shard AND item_id >= :main_id AND item_id < :end_id
ORDER BY item_id LIMIT :limit;

-- name: clear_space_jobs
-- The jobs of erasures stay, to finish their work and to report on it.
WITH some_jobs AS (
    SELECT ARRAY(SELECT job_id FROM job WHERE space_id = :space_id AND kind <> 'erase' AND job_id <> :job_id LIMIT :limit) AS ids
), lines AS (
    SELECT s.job_id, s.line FROM unnest((SELECT ids FROM some_jobs)) j (id),
    LATERAL (SELECT * FROM staged s WHERE s.shard = :shard AND s.job_id = j.id OFFSET 0) s LIMIT :limit
), unstaged AS (
    DELETE FROM staged WHERE shard = :shard AND job_id = ANY (ARRAY(SELECT job_id FROM lines))
      AND line = ANY (ARRAY(SELECT line FROM lines))
), names AS (
    DELETE FROM staged_name WHERE shard = :shard AND job_id = ANY ((SELECT ids FROM some_jobs)::bigint[])
), jobs AS (
    DELETE FROM job WHERE job_id = ANY ((SELECT ids FROM some_jobs)::bigint[]) AND NOT EXISTS (SELECT FROM lines)
)
SELECT cardinality(ids) FROM some_jobs;

-- name: clear_space
WITH revisions AS (
    DELETE FROM revision WHERE shard = :shard AND space_id = :space_id AND created_at = ANY (ARRAY(
        SELECT created_at FROM revision WHERE shard = :shard AND space_id = :space_id LIMIT :limit)) RETURNING 1
), operations AS (
    DELETE FROM operation WHERE shard = :shard AND space_id = :space_id AND created_at = ANY (ARRAY(
        SELECT created_at FROM operation WHERE shard = :shard AND space_id = :space_id LIMIT :limit)) RETURNING 1
), branches AS (
    DELETE FROM branch WHERE shard = :shard AND branch_id = ANY (ARRAY(
        SELECT branch_id FROM branch WHERE shard = :shard AND space_id = :space_id LIMIT :limit)) RETURNING 1
), tombstones AS (
    DELETE FROM tombstone WHERE shard = :shard AND space_id = :space_id AND key = ANY (ARRAY(
        SELECT key FROM tombstone WHERE shard = :shard AND space_id = :space_id LIMIT :limit)) RETURNING 1
), expiries AS (
    DELETE FROM expiry WHERE shard = :shard AND space_id = :space_id AND item_id = ANY (ARRAY(
        SELECT item_id FROM expiry WHERE shard = :shard AND space_id = :space_id LIMIT :limit)) RETURNING 1
), slots AS (DELETE FROM unsettled WHERE shard = :shard AND space_id = :space_id RETURNING 1),
corpora AS (DELETE FROM corpus WHERE shard = :shard AND space_id = :space_id RETURNING 1),
checkpoints AS (DELETE FROM checkpoint WHERE shard = :shard AND space_id = :space_id RETURNING 1),
configurations AS (DELETE FROM configuration WHERE shard = :shard AND space_id = :space_id RETURNING 1)
SELECT count(*) FROM (
    TABLE revisions UNION ALL TABLE operations UNION ALL TABLE branches UNION ALL TABLE tombstones UNION ALL
    TABLE expiries UNION ALL TABLE slots UNION ALL TABLE checkpoints UNION ALL TABLE configurations UNION ALL
    TABLE corpora
) deleted;

-- name: in_this_space
shard = :shard AND item_id >= :main_id AND item_id < :end_id OFFSET 0

-- name: space_left_over
SELECT EXISTS (SELECT FROM item WHERE {in_this_space}) OR EXISTS (SELECT FROM state WHERE {in_this_space})
    OR EXISTS (SELECT FROM link WHERE {in_this_space}) OR EXISTS (SELECT FROM embedding WHERE {in_this_space})
    OR EXISTS (SELECT FROM hint WHERE {in_this_space})
    OR EXISTS (SELECT FROM pin WHERE {in_this_space}) OR EXISTS (SELECT FROM access WHERE {in_this_space});

-- name: delete_space
DELETE FROM space WHERE space_id = :space_id;

-- name: insert_expiries
INSERT INTO expiry (tenant_id, shard, space_id, item_id, expires_at)
SELECT :tenant_id::integer, :shard, :space_id::integer, * FROM unnest(:ids::bigint[], :times::bigint[]);

-- name: take_expired
DELETE FROM expiry WHERE shard = :shard AND space_id = :space_id AND expires_at <= :now AND item_id = ANY (ARRAY(
    SELECT item_id FROM expiry WHERE shard = :shard AND space_id = :space_id AND expires_at <= :now LIMIT :limit))
RETURNING item_id;

-- name: next_expiry
SELECT min(expires_at) FROM expiry WHERE shard = :shard AND space_id = :space_id;

-- name: oldest_evidence
SELECT item_id, created_at FROM item WHERE shard = :shard AND item_id > :after AND item_id < :end_id AND kind = @Kind.EVIDENCE
ORDER BY item_id LIMIT :limit;

