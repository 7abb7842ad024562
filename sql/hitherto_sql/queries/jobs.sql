-- name: insert_job
INSERT INTO job (tenant_id, kind, queue, space_id, branch_id, operation_id, lane, run_at, cursor, total, caller,
                 max_attempts, chore)
VALUES (:tenant_id, :kind, :queue, :space_id, :branch_id, :operation_id, :lane, now_ms() + :delay, :cursor, :total,
        :caller, :max_attempts, :chore)
RETURNING job_id;

-- name: due_queues
SELECT * FROM hitherto.due_queues();

-- name: lease_job
SELECT tenant_id, job_id, kind, space_id, branch_id, operation_id, lease, attempts, max_attempts, chore, caller, cursor,
       done, total, result, revision, revised_at
FROM hitherto.lease_job(:queue, :kinds, :only_tenant, :lease_ms);

-- name: leased
job_id = :job_id AND lease = :lease AND phase = 'running'

-- name: hold_job
SELECT job_id FROM job WHERE {leased} FOR UPDATE;

-- name: lock_space_if_free
{lock_space_by_id} SKIP LOCKED;

-- name: renew_lease
-- A step in its transaction holds the row, which keeps the job as well as a lease does.
UPDATE job SET run_at = now_ms() + :delay WHERE job_id = ({hold_job} SKIP LOCKED);

-- name: save_job
UPDATE job SET phase = :phase, cursor = :cursor, done = :done, total = :total, result = :result,
               revision = :revision, revised_at = :revised_at, run_at = now_ms() + :delay,
               attempts = 0, error_code = NULL, error = NULL
WHERE job_id = :job_id;

-- name: delete_chore
DELETE FROM job WHERE job_id = :job_id;

-- name: delete_operation
DELETE FROM operation WHERE shard = :shard AND operation_id = :id;

-- name: release_job
UPDATE job SET phase = :phase, run_at = now_ms() + :delay, attempts = :attempts, error_code = :code,
               error = :error, result = coalesce(:details, result)
WHERE {leased} RETURNING job_id;

-- name: put_off_jobs
-- The leased job, and those of its space and kind that are due.
UPDATE job SET phase = 'pending', run_at = now_ms() + :delay
WHERE job_id = ANY (ARRAY(
    SELECT job_id FROM job
    WHERE space_id = :space_id AND kind = :kind AND phase IN ('pending', 'running')
      AND ({leased} OR phase = 'pending' AND run_at <= now_ms())
    FOR UPDATE SKIP LOCKED));

-- name: retry_job
UPDATE job SET phase = 'pending', run_at = now_ms(), attempts = 0, error_code = NULL, error = NULL,
               result = result - 'clashes' - 'conflicts_total'
WHERE job_id = (SELECT job_id FROM job WHERE job_id = :job_id AND phase IN ('failed', 'pending') FOR UPDATE)
RETURNING queue;

-- name: dismiss_job
-- A job that never gives up has to finish, for the sake of its space.
WITH dismissed AS (
    UPDATE job SET phase = 'cancelled' WHERE job_id = :job_id AND phase = 'failed' AND max_attempts IS NOT NULL
    RETURNING job_id
), unstaged AS (
    DELETE FROM staged WHERE shard = :shard AND job_id = (SELECT job_id FROM dismissed)
), unnamed AS (
    DELETE FROM staged_name WHERE shard = :shard AND job_id = (SELECT job_id FROM dismissed)
)
SELECT job_id FROM dismissed;

-- name: job_cause
-- The branch of a merge, or the item that a job which counts through a list of them has come to.
SELECT (SELECT {seen_branch_name} FROM (SELECT (j.cursor ->> 'source')::bigint AS branch_id) t) AS branch,
       (j.cursor -> 'ids' ->> j.done::integer)::bigint AS item_id
FROM job j WHERE j.job_id = :job_id;

-- name: receipt_of
-- The receipt of the operation o.
SELECT o.operation_id, o.space_id, o.branch_id, o.action, o.owner, o.request_hash, o.revision, o.generation, o.created_at,
       o.job_id, o.report,
       j.phase, j.attempts, j.error_code, j.error, j.run_at, j.done, j.total, j.result,
       j.revision AS job_revision, j.revised_at,
       (SELECT {seen_branch_name} FROM (SELECT o.branch_id) t) AS branch
FROM o LEFT JOIN LATERAL (SELECT * FROM job j WHERE j.job_id = o.job_id OFFSET 0) j ON true

-- name: operation_by_id
-- The fence keeps space_id, which only guards, from choosing the index.
WITH o AS (SELECT * FROM operation WHERE shard = :shard AND operation_id = :id OFFSET 0)
{receipt_of} WHERE o.space_id = :space_id;

-- name: tenant_limits
SELECT limits FROM tenant;

-- name: insert_operation
WITH o AS (
    INSERT INTO operation (tenant_id, shard, operation_id, space_id, branch_id, action, owner, request_hash,
                           revision, generation, created_at, job_id, report)
    VALUES (:tenant_id, :shard, :operation_id, :space_id, :branch_id, :action, :principal, :request_hash,
            :space_revision, :generation, :created_at, :job_id, :report)
    RETURNING *
) {revises?with_next_revision}
{receipt_of};

-- name: with_next_revision
, {next_revision}

-- name: free_operation
WITH unstaged AS (DELETE FROM staged WHERE shard = :shard AND job_id = :job_id),
     dropped AS (DELETE FROM job WHERE job_id = :job_id)
{delete_operation};

-- name: sees_operation
(SELECT {sees} FROM (SELECT o.owner AS reader, 0 AS user_key) s)

-- name: receipt_page
WHERE o.created_at <= :time AND (o.created_at, o.operation_id) < (:time, :last::bytea)
  AND {sees_operation}
  AND (:phase::text IS NULL OR coalesce(j.phase, 'succeeded') = :phase)
ORDER BY o.created_at DESC, o.operation_id DESC LIMIT :limit

-- name: list_operations
WITH o AS (SELECT * FROM operation WHERE shard = :shard AND space_id = :space_id)
{receipt_of} {receipt_page};

-- name: job_operations
-- Few operations are in any phase but succeeded, so these are found from their jobs.
SELECT o.* FROM job j,
LATERAL (SELECT * FROM operation o WHERE o.shard = :shard AND o.operation_id = j.operation_id OFFSET 0) o
WHERE j.space_id = :space_id AND j.phase = :phase AND o.job_id = j.job_id

-- name: list_job_operations
WITH o AS ({job_operations}) {receipt_of} {receipt_page};

-- name: count_job_operations
SELECT count(*) FROM ({job_operations}) o WHERE {sees_operation};
