-- name: raise_horizon
UPDATE space SET purged_revision = :horizon, purged_at = coalesce((
    SELECT created_at FROM revision WHERE shard = :shard AND space_id = :space_id AND revision + 0 <= :horizon
    ORDER BY created_at DESC LIMIT 1), purged_at)
WHERE space_id = :space_id RETURNING purged_at;

-- name: closed_states
-- The next closed states, and whether an open branch or a checkpoint still sees each.
WITH held AS MATERIALIZED (
    SELECT branch_id, range_agg(int8range(revision, revision + 1)) AS revisions FROM (
        SELECT a.* FROM ({open_branches}) b, unnest(b.ancestors, b.caps) a (branch_id, revision)
        UNION ALL
        SELECT branch_id, revision FROM ({all_checkpoints}) c
    ) views GROUP BY branch_id
)
SELECT s.item_id, s.branch_id, s.known_to, s.correction_id,
       EXISTS (SELECT FROM held WHERE held.branch_id = s.branch_id AND held.revisions && int8range(s.known_from, s.known_to)) AS seen
FROM state s
WHERE s.shard = :shard AND s.known_to < forever() AND s.branch_id >= :branch AND s.branch_id < :end_id
  AND (s.branch_id, s.known_to, s.item_id) > (:branch, :to::bigint, :id::bigint)
ORDER BY s.branch_id, s.known_to, s.item_id LIMIT :limit;

-- name: states_of_branch
SELECT s.item_id, s.branch_id, s.known_to, s.correction_id FROM state s
WHERE s.shard = :shard AND {any_kind} AND s.branch_id = :id LIMIT :limit;

-- name: delete_state
DELETE FROM state WHERE shard = :shard AND item_id = :id AND branch_id = :branch AND known_to = :to;

-- name: orphans
-- A correction has no state of its own: the states of the claim that it corrects name it.
SELECT c.id FROM unnest(:ids::bigint[]) c (id)
WHERE NOT EXISTS (SELECT FROM state s WHERE s.shard = :shard AND s.item_id = c.id OFFSET 0)
  AND NOT EXISTS (SELECT FROM link l WHERE l.shard = :shard AND l.target_id = c.id OFFSET 0)
  AND NOT EXISTS (
      SELECT FROM link l, LATERAL (
          SELECT FROM state s WHERE s.shard = :shard AND s.item_id = l.target_id AND s.correction_id = c.id OFFSET 0
      ) s
      WHERE l.shard = :shard AND l.item_id = c.id AND l.relation = @Relation.CORRECTS OFFSET 0);

-- name: delete_items
WITH links AS (DELETE FROM link WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) RETURNING target_id),
     states AS (DELETE FROM state WHERE shard = :shard AND item_id = ANY (:ids) AND item_id <> ALL (:keep_states::bigint[])),
     vectors AS (DELETE FROM embedding WHERE shard = :shard AND item_id = ANY (:ids) RETURNING {vector_bytes}),
     hints AS (DELETE FROM hint WHERE shard = :shard AND item_id = ANY (:ids)),
     hints_by AS (DELETE FROM hint WHERE shard = :shard AND newer_id = ANY (:ids) AND item_id <> ALL (:ids)),
     pins AS (DELETE FROM pin WHERE shard = :shard AND item_id = ANY (:ids)),
     accesses AS (DELETE FROM access WHERE shard = :shard AND item_id = ANY (:ids)),
     items AS (DELETE FROM item WHERE shard = :shard AND item_id = ANY (:ids) RETURNING kind, bytes, words, user_key, corpus),
     uncounted AS (SELECT user_key, corpus, words FROM items WHERE kind IN (@SEARCHED)),
     corpora AS ({take_from_corpora})
SELECT count(*) AS items, coalesce(sum(bytes), 0) + (SELECT coalesce(sum(bytes), 0) FROM vectors) AS bytes,
       count(*) FILTER (WHERE kind IN (@SEARCHED)) AS documents, coalesce(sum(words), 0) AS words,
       ARRAY(SELECT user_key FROM uncounted WHERE user_key <> 0) AS users,
       ARRAY(SELECT DISTINCT target_id FROM links WHERE target_id IS NOT NULL) AS targets
FROM items;

-- name: delete_empty_corpora
DELETE FROM corpus WHERE shard = :shard AND space_id = :space_id AND user_key = ANY (:of_users::bigint[]) AND documents = 0;

-- name: purge_log
WITH revisions AS (
    DELETE FROM revision WHERE shard = :shard AND space_id = :space_id AND created_at = ANY (ARRAY(
        SELECT created_at FROM revision WHERE shard = :shard AND space_id = :space_id AND created_at < :before
        ORDER BY created_at LIMIT :limit))
    RETURNING 1
), receipts AS (
    DELETE FROM operation WHERE shard = :shard AND operation_id = ANY (ARRAY(
        SELECT o.operation_id FROM operation o
        WHERE o.shard = :shard AND o.space_id = :space_id AND o.created_at < :receipts_before
          AND coalesce((SELECT j.phase FROM job j WHERE j.job_id = o.job_id), 'succeeded') IN ('succeeded', 'cancelled')
        LIMIT :limit))
    RETURNING job_id
), jobs AS (
    DELETE FROM job WHERE job_id = ANY (ARRAY(SELECT job_id FROM receipts))
)
SELECT (SELECT count(*) FROM revisions) + (SELECT count(*) FROM receipts);

-- name: clear_branch
-- The branch's own row stays, for receipts and explanations to name it by.
WITH pins AS (DELETE FROM pin WHERE shard = :shard AND branch_id = :id),
     accesses AS (DELETE FROM access WHERE shard = :shard AND branch_id = :id),
     revisions AS (
         DELETE FROM revision WHERE shard = :shard AND branch_id = :id AND revision = ANY (ARRAY(
             SELECT revision FROM revision WHERE shard = :shard AND branch_id = :id LIMIT :limit))
         RETURNING 1
     )
SELECT count(*) FROM revisions;
