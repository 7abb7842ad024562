-- name: hold_tenant
-- Its deletion waits for this lock, and then finds whatever was stored under it.
SELECT name FROM tenant WHERE tenant_id = :tenant_id FOR KEY SHARE;

-- name: save_request_counts
INSERT INTO request_count AS c (tenant_id, day, action, meter, requests)
SELECT :tenant_id::integer, :day::bigint, action, :meter::uuid, requests
FROM unnest(:actions::text[], :requests::bigint[]) given (action, requests) ORDER BY action
ON CONFLICT (tenant_id, day, action, meter) DO UPDATE SET requests = greatest(c.requests, excluded.requests);

-- name: save_stored
INSERT INTO usage_day (tenant_id, day, items, bytes) VALUES (:tenant_id, :day, :items, :bytes)
ON CONFLICT (tenant_id, day) DO UPDATE SET items = excluded.items, bytes = excluded.bytes;

-- name: count_tokens_of_day
INSERT INTO usage_day AS d (tenant_id, day, model_tokens) VALUES (:tenant_id, :day, :tokens)
ON CONFLICT (tenant_id, day) DO UPDATE SET model_tokens = d.model_tokens + excluded.model_tokens;

-- name: usage_days
-- From the last one before the period on which storage was measured.
SELECT day, items, bytes, model_tokens FROM usage_day
WHERE tenant_id = :tenant_id AND day <= :last AND day >= coalesce(
    (SELECT max(day) FROM usage_day WHERE tenant_id = :tenant_id AND day <= :first AND items IS NOT NULL), :first)
ORDER BY day;

-- name: request_counts
SELECT day, action, sum(requests)::bigint AS requests FROM request_count
WHERE tenant_id = :tenant_id AND day BETWEEN :first AND :last GROUP BY day, action ORDER BY day, action;

-- name: clear_usage_days
DELETE FROM usage_day WHERE tenant_id = :tenant_id;

-- name: clear_request_counts
DELETE FROM request_count WHERE tenant_id = :tenant_id;
