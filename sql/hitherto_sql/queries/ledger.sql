-- name: list_tenant_uids
SELECT * FROM hitherto.list_tenant_uids();

-- name: tenant_uid
SELECT uid FROM tenant

-- name: entry_columns
({tenant_uid}) AS tenant, space_uid, uid, what, key, until, words

-- name: ledger_after
SELECT {entry_columns} FROM ledger
WHERE (space_uid, what, uid) > (:space_uid::uuid, :what::text, :uid::uuid) ORDER BY space_uid, what, uid LIMIT :limit;

-- name: mark_saved
UPDATE ledger SET saved = true WHERE NOT saved AND ctid = ANY (ARRAY(
    SELECT ctid FROM ledger WHERE NOT saved AND what = coalesce(:what::text, what) LIMIT :limit))
RETURNING {entry_columns};

-- name: mark_unsaved
UPDATE ledger SET saved = false WHERE saved;

-- name: entry_is_saved
SELECT saved FROM ledger WHERE uid = :uid AND what = :what AND space_uid = :space_uid;

-- name: merge_ledger
INSERT INTO ledger (tenant_id, uid, what, space_uid, key, until, words)
SELECT :tenant_id::integer, uid, what, space_uid, key, until, words FROM json_populate_recordset(NULL::ledger, :entries::json)
ON CONFLICT DO NOTHING;

-- name: record_revoked
-- A key belongs to no space, so it stands for its own.
INSERT INTO ledger (tenant_id, uid, what, space_uid) VALUES (:tenant_id, :id, 'key', :id) ON CONFLICT DO NOTHING;

-- name: revoke_listed_keys
UPDATE api_key k SET revoked_at = now_ms()
WHERE revoked_at IS NULL AND key_id IN (SELECT l.uid FROM ledger l WHERE l.uid = k.key_id AND l.what = 'key');

-- name: tenant_in_ledger
SELECT 1 FROM tenant t WHERE name IS NOT NULL AND EXISTS (SELECT FROM ledger l WHERE l.uid = t.uid AND l.what = 'tenant');

-- name: spaces_in_ledger
WITH s AS MATERIALIZED (SELECT space_id, uid FROM space WHERE name IS NOT NULL)
SELECT space_id, EXISTS (SELECT FROM ledger l WHERE l.uid = s.uid AND l.what = 'space') AS whole FROM s
WHERE EXISTS (SELECT FROM ledger l WHERE l.space_uid = ANY (ARRAY[s.uid, ({tenant_uid})]) OFFSET 0);

-- name: record_selectors
INSERT INTO ledger (tenant_id, uid, what, space_uid, key, words, until)
SELECT :tenant_id::integer, gen_random_uuid(), 'selector', :covered::uuid, key, words, (SELECT greatest(now_ms(), :at::bigint))
FROM unnest(:keys::bigint[], :words::smallint[]) s (key, words);

-- name: selectors_since
SELECT space_uid, key, forever() AS until, words FROM ledger
WHERE what = 'selector' AND space_uid = ANY (ARRAY[:space_uid::uuid, ({tenant_uid})]) AND ledger.until >= :since;

-- name: ledger_of
SELECT * FROM ledger_of(:space_uid, :whats) ORDER BY until, key;

-- name: ledger_size
SELECT count(*) FROM ledger_of(:space_uid, ARRAY['item', 'reason', 'term', 'selector']);

-- name: find_in_ledger
SELECT uid, what FROM find_in_ledger(:uids) WHERE space_uid = :space_uid;

-- name: restore_tombstones
INSERT INTO tombstone (tenant_id, shard, space_id, key)
SELECT :tenant_id::integer, :shard, :space_id::integer, key FROM ledger_of(:space_uid, ARRAY['item', 'tombstone'])
WHERE key IS NOT NULL
ON CONFLICT DO NOTHING RETURNING 1;
