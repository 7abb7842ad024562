-- name: token_cap_reached
SELECT model_tokens >= (limits ->> 'max_model_tokens')::bigint FROM tenant;

-- name: count_tokens
UPDATE tenant SET model_tokens = model_tokens + :tokens;

-- name: evidence_around
(SELECT item_id FROM item WHERE shard = :shard AND thread_key = :thread_key AND position < :position ORDER BY position DESC LIMIT 4)
UNION ALL
(SELECT item_id FROM item WHERE shard = :shard AND thread_key = :thread_key AND position > :position ORDER BY position LIMIT 2);

-- name: older_of_subject
SELECT {state_columns} FROM (SELECT * FROM {visible} s WHERE s.subject_key = :subject_key OFFSET 0) s
WHERE s.item_id < :id ORDER BY s.item_id DESC LIMIT :limit;

-- name: list_proposals
SELECT {state_columns} FROM (SELECT * FROM {visible} s WHERE s.kind = 7 AND {readable} OFFSET 0) s
WHERE s.item_id > :after AND coalesce((s.correction_id IS NULL) = (:status::text = 'open'), true)
ORDER BY s.item_id LIMIT :limit;
