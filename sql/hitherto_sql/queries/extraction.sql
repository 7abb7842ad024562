-- name: token_cap_reached
SELECT model_tokens >= (limits ->> 'max_model_tokens')::bigint FROM tenant;

-- name: count_tokens
UPDATE tenant SET model_tokens = model_tokens + :tokens;

-- name: evidence_around
(SELECT item_id FROM item WHERE shard = :shard AND thread_key = :thread_key AND position < :position {of_this_space}
 ORDER BY position DESC LIMIT 4)
UNION ALL
(SELECT item_id FROM item WHERE shard = :shard AND thread_key = :thread_key AND position > :position {of_this_space}
 ORDER BY position LIMIT 2);

-- name: older_of_subject
SELECT {state_columns} FROM (SELECT * FROM {visible} s WHERE s.subject_key = :subject_key {among_users} OFFSET 0) s
WHERE s.item_id < :id ORDER BY s.item_id DESC LIMIT :limit;

-- name: list_proposals
SELECT {state_columns} FROM (SELECT * FROM {visible} s WHERE s.kind = @Kind.PROPOSAL OFFSET 0) s
WHERE s.item_id > :after AND coalesce((s.correction_id IS NULL) = (:status::text = 'open'), true)
ORDER BY s.item_id LIMIT :limit;

-- name: take_over_failed_extractions
-- Those of the ids that a failed job has not done. The job is cancelled if that leaves it nothing to do, unless it
-- is of another open branch, which still lacks the claims.
WITH failed AS (
    SELECT job_id, branch_id, ARRAY(
        SELECT id::bigint FROM jsonb_array_elements(cursor -> 'ids') WITH ORDINALITY l (id, n) WHERE n > done) AS ids
    FROM job WHERE space_id = :space_id AND kind = 'extract' AND phase = 'failed'
), cancelled AS (
    UPDATE job SET phase = 'cancelled' WHERE phase = 'failed' AND job_id = ANY (ARRAY(
        SELECT job_id FROM failed f
        WHERE f.ids <@ :ids::bigint[] AND (f.branch_id = :branch_id OR 'open' IS DISTINCT FROM (
            SELECT status FROM branch b WHERE b.shard = :shard AND b.branch_id = f.branch_id))))
)
SELECT DISTINCT id FROM failed, unnest(ids) id WHERE id = ANY (:ids::bigint[]) ORDER BY id;
