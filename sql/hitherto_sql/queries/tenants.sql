-- name: find_key
SELECT * FROM hitherto.find_key(:hash);

-- name: find_keyless_tenant
SELECT * FROM hitherto.find_keyless_tenant();

-- name: find_tenant
SELECT hitherto.find_tenant(:name);

-- name: tenant_name
SELECT name FROM tenant;

-- name: list_tenants
SELECT * FROM hitherto.list_tenants();

-- name: next_tenant_id
SELECT nextval('hitherto.tenant_ids');

-- name: insert_tenant
INSERT INTO tenant (tenant_id, name) VALUES (:tenant_id, :name) ON CONFLICT DO NOTHING RETURNING tenant_id;

-- name: tenant_usage
SELECT count(name) AS spaces, coalesce(sum((usage -> 'items')::bigint), 0)::bigint AS items,
       coalesce(sum((usage -> 'bytes')::bigint), 0)::bigint AS bytes
FROM space;

-- name: describe_tenant
SELECT t.name, t.created_at, t.limits, t.model_tokens, u.* FROM tenant t, ({tenant_usage}) u;

-- name: set_limits
UPDATE tenant SET limits = limits || :limits::jsonb;

-- name: insert_key
INSERT INTO api_key (tenant_id, secret_hash, principal, grants, spaces, expires_at, user_id)
VALUES (:tenant_id, :hash, :principal, :grants, :spaces, :expires_at, :user_id)
RETURNING key_id;

-- name: key_columns
key_id::text AS id, principal, grants, spaces, user_id, created_at, expires_at, revoked_at

-- name: standing_key
SELECT expires_at FROM api_key
WHERE tenant_id = :tenant_id AND key_id = :id AND revoked_at IS NULL AND coalesce(expires_at > now_ms(), true);

-- name: within_spaces
-- Of a key or a webhook. On either side, null means every space.
(:spaces::text[] IS NULL OR spaces <@ :spaces)

-- name: key_within_reach
{within_spaces} AND (:until::bigint IS NULL OR expires_at <= :until)

-- name: list_keys
SELECT {key_columns} FROM api_key WHERE {key_within_reach} AND (created_at, key_id) > (:time::bigint, :last::uuid)
ORDER BY created_at, key_id LIMIT :limit;

-- name: revoke_key
UPDATE api_key SET revoked_at = least(revoked_at, now_ms()) WHERE key_id = :id AND {key_within_reach}
RETURNING {key_columns};

-- name: keys_of_users
SELECT user_id, min(created_at) FROM api_key WHERE user_id IS NOT NULL GROUP BY 1;

-- name: erase_keys_of_users
-- A key that also reaches a space outside the erasure stays.
UPDATE api_key SET revoked_at = least(revoked_at, now_ms()), user_id = NULL
WHERE user_id = ANY (:user_ids::text[]) AND {within_spaces} RETURNING key_id;
