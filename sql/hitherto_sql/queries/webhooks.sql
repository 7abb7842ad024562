-- name: insert_webhook
INSERT INTO webhook (tenant_id, webhook_id, url, events, spaces, job_id)
VALUES (:tenant_id, :id, :url, :events, :spaces, :job_id);

-- name: webhook_columns
webhook_id::text AS id, url, events, spaces, created_at

-- name: list_webhooks
SELECT {webhook_columns} FROM webhook WHERE tenant_id = :tenant_id AND {within_spaces} ORDER BY created_at, webhook_id;

-- name: webhook_url
SELECT url FROM webhook WHERE tenant_id = :tenant_id AND webhook_id = :id AND {within_spaces};

-- name: delete_webhook
DELETE FROM webhook WHERE tenant_id = :tenant_id AND webhook_id = :id AND {within_spaces}
RETURNING job_id, {webhook_columns};

-- name: unsubscribe_space
UPDATE webhook SET spaces = array_remove(spaces, :name::text) WHERE tenant_id = :tenant_id AND :name = ANY (spaces);

-- name: delete_webhooks
-- All, or those that have lost their last space.
DELETE FROM webhook WHERE tenant_id = :tenant_id AND (:all OR spaces = '{}') RETURNING job_id;

-- name: has_webhooks
EXISTS (SELECT FROM webhook w WHERE w.tenant_id = space.tenant_id) AS has_webhooks

-- name: listening_webhooks
-- The lock is held until the deliveries have committed. Meanwhile no job of these webhooks goes to sleep.
SELECT webhook_id, events, spaces, job_id FROM webhook WHERE tenant_id = :tenant_id AND events && :types::text[]
ORDER BY webhook_id FOR KEY SHARE;

-- name: lock_webhook_if_free
SELECT 1 FROM webhook WHERE tenant_id = :tenant_id AND webhook_id = :id FOR UPDATE SKIP LOCKED;

-- name: insert_deliveries
INSERT INTO delivery (tenant_id, webhook_id, created_at, delivery_id, space_id, event, run_at)
SELECT :tenant_id::integer, webhook_id, (SELECT now_ms()), delivery_id, space_id, event, (SELECT now_ms())
FROM json_to_recordset(:deliveries::json) given (webhook_id uuid, delivery_id uuid, space_id integer, event jsonb);

-- name: wake_jobs
-- One that is locked is being woken or leased already.
UPDATE job SET run_at = now_ms()
WHERE tenant_id = :tenant_id AND job_id = ANY (ARRAY(
    SELECT job_id FROM job
    WHERE tenant_id = :tenant_id AND job_id = ANY (:ids::bigint[]) AND phase = 'pending' AND run_at > now_ms()
    FOR UPDATE SKIP LOCKED));

-- name: of_webhook
tenant_id = :tenant_id AND webhook_id = :id

-- name: due_deliveries
SELECT delivery_id, created_at, event, attempts FROM delivery
WHERE {of_webhook} AND phase = 'pending' AND run_at <= (SELECT now_ms()) ORDER BY run_at LIMIT :limit;

-- name: next_delivery_in
SELECT run_at - now_ms() FROM delivery WHERE {of_webhook} AND phase = 'pending' ORDER BY run_at LIMIT 1;

-- name: record_attempt
UPDATE delivery SET phase = :phase, attempts = attempts + 1, attempted_at = now_ms(), run_at = now_ms() + :pause,
                    status = :status, error = :error
WHERE {of_webhook} AND created_at = :created_at AND delivery_id = :delivery_id;

-- name: give_up_deliveries
UPDATE delivery SET phase = 'failed', error = coalesce(error, :error)
WHERE {of_webhook} AND phase = 'pending' AND created_at < (SELECT now_ms() - :age);

-- name: prune_deliveries
DELETE FROM delivery WHERE {of_webhook} AND phase <> 'pending' AND created_at < (
    SELECT created_at FROM delivery WHERE {of_webhook} AND phase <> 'pending'
    ORDER BY created_at DESC OFFSET :kept - 1 LIMIT 1);

-- name: list_deliveries
SELECT delivery_id, created_at, event, phase, run_at, attempts, attempted_at, status, error FROM delivery
WHERE {of_webhook} AND created_at <= :time AND (created_at, delivery_id) < (:time, :last::uuid)
ORDER BY created_at DESC, delivery_id DESC LIMIT :limit;

-- name: clear_deliveries
DELETE FROM delivery WHERE {of_webhook} AND created_at = ANY (ARRAY(
    SELECT created_at FROM delivery WHERE {of_webhook} LIMIT :limit))
RETURNING 1;

-- name: clear_deliveries_of_space
DELETE FROM delivery WHERE tenant_id = :tenant_id AND space_id = :space_id;

-- name: clear_deliveries_of_tenant
DELETE FROM delivery WHERE tenant_id = :tenant_id;
