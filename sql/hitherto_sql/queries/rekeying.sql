-- name: set_fingerprint
UPDATE hitherto.deployment SET key_fingerprint = :fingerprint;

-- name: connections_of_role
SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = :role AND pid <> pg_backend_pid();

-- name: jobs_with_keys
-- Those that may have noted a keyed hash, of a name, a selector or an end user, for a later step.
SELECT DISTINCT kind, (SELECT name FROM space s WHERE s.space_id = j.space_id) FROM job j
WHERE phase IN ('pending', 'running')
  AND (kind IN ('erase', 'import', 'regroup') OR (caller ->> 'user_key')::bigint <> 0)
ORDER BY 1, 2;

-- name: named_space_ids
SELECT space_id FROM space WHERE name IS NOT NULL ORDER BY space_id;

-- name: states_of_items
SELECT {state_columns}, s.known_to FROM state s WHERE s.shard = :shard AND s.item_id = ANY (:ids::bigint[]);

-- name: set_item_keys
UPDATE item SET user_key = :user_key, thread_key = :thread_key, author_key = :author_key
WHERE shard = :shard AND item_id = :item_id;

-- name: set_state_keys
UPDATE state SET user_key = :user_key, subject_key = :subject_key, object_key = :object_key, slot = :slot,
                 value_key = :value_key, fact_key = :fact_key
WHERE shard = :shard AND item_id = :item_id AND branch_id + 0 = :branch_id AND known_from + 0 = :known_from;

-- name: rename_user_key
UPDATE corpus SET user_key = :new WHERE shard = :shard AND space_id = :space_id AND user_key = :old;

-- name: rename_unsettled
WITH old AS (DELETE FROM unsettled WHERE shard = :shard AND space_id = :space_id RETURNING revision, slot)
INSERT INTO unsettled (tenant_id, shard, space_id, revision, slot)
SELECT DISTINCT :tenant_id::integer, :shard, :space_id::integer, o.revision, s.new
FROM old o JOIN unnest(:olds::bigint[], :news::bigint[]) s (old, new) ON s.old = o.slot;
