-- name: stage_lines
INSERT INTO staged (tenant_id, shard, job_id, line, body)
SELECT :tenant_id::integer, :shard, :job_id::bigint, * FROM unnest(:lines::bigint[], :bodies::bytea[]);

-- name: save_upload_cursor
UPDATE job SET cursor = :cursor WHERE {still_uploading};

-- name: still_uploading
job_id = :job_id AND cursor ->> 'stage' = 'upload' AND lease IS NULL

-- name: delay_upload_job
UPDATE job SET run_at = now_ms() + :delay WHERE {still_uploading} RETURNING job_id;

-- name: start_upload_job
UPDATE job SET operation_id = :operation_id, cursor = :cursor, total = :total, result = :result, run_at = now_ms()
WHERE {still_uploading} RETURNING job_id;

-- name: staged_batch
SELECT line, body FROM (
    SELECT line, body, sum(octet_length(body)) OVER (ORDER BY line) - octet_length(body) AS before
    FROM (SELECT * FROM staged WHERE shard = :shard AND job_id = :job_id AND line > :after ORDER BY line LIMIT :limit) s
) s
WHERE before < :bytes::bigint ORDER BY line;

-- name: stage_names
INSERT INTO staged_name (tenant_id, shard, job_id, name_key, line)
SELECT :tenant_id::integer, :shard, :job_id::bigint, * FROM unnest(:keys::bigint[], :lines::bigint[])
ON CONFLICT DO NOTHING;

-- name: staged_definitions
SELECT body FROM staged
WHERE shard = :shard AND job_id = :job_id AND line = ANY (ARRAY(
    SELECT line FROM staged_name WHERE shard = :shard AND job_id = :job_id AND name_key = ANY (:keys::bigint[])))
ORDER BY line;

-- name: unstage_lines
DELETE FROM staged WHERE shard = :shard AND job_id = :job_id AND line = ANY (:lines::bigint[]);

-- name: discard_staged
WITH lines AS (
    DELETE FROM staged WHERE shard = :shard AND job_id = :job_id AND line = ANY (ARRAY(
        SELECT line FROM staged WHERE shard = :shard AND job_id = :job_id LIMIT :limit))
    RETURNING 1
), names AS (
    DELETE FROM staged_name WHERE shard = :shard AND job_id = :job_id AND name_key = ANY (ARRAY(
        SELECT name_key FROM staged_name WHERE shard = :shard AND job_id = :job_id LIMIT :limit))
    RETURNING 1
)
SELECT (SELECT count(*) FROM lines) + (SELECT count(*) FROM names);
