-- name: insert_branches
INSERT INTO branch (tenant_id, shard, space_id, branch_id, name, ancestors, caps, generation, owner, private, status,
                    created_revision, created_at, expires_at)
SELECT :tenant_id::integer, :shard, :space_id::integer, branch_id, name, ancestors, caps, generation, owner, private,
       status, created_revision, created_at, expires_at
FROM json_populate_recordset(NULL::branch, :rows::json);

-- name: close_branch
WITH released AS (
    DELETE FROM checkpoint WHERE shard = :shard AND space_id = :space_id AND branch_id = :id
)
UPDATE branch SET status = :status WHERE shard = :shard AND branch_id = :id;

-- name: space_branches
SELECT branch_id, name, ancestors, caps, generation, owner, private, status, created_revision, created_at, expires_at
FROM branch b WHERE b.shard = :shard AND b.space_id = :space_id

-- name: open_branches
{space_branches} AND b.status = 'open'

-- name: sees_branch
(SELECT {sees} FROM (SELECT CASE WHEN b.private THEN b.owner END AS reader, 0 AS user_key) s)

-- name: seen_branch_name
-- Of t.branch_id. Null for main, and for another principal's private branch.
(SELECT b.name FROM branch b WHERE b.shard = :shard AND b.branch_id = t.branch_id AND {sees_branch})

-- name: written_by_others
-- The items that other principals have stored on a branch, or have merged into it.
SELECT s.item_id FROM state s
WHERE s.shard = :shard AND {any_kind} AND s.branch_id = :id AND s.known_to = forever() AND s.origin_id >= :id
  AND s.lifecycle <> @Lifecycle.ABSENT AND s.kind + 0 IN (@OWNED)
  AND (SELECT i.owner FROM item i WHERE i.shard = :shard AND i.item_id = s.item_id) <> :principal;

-- name: once_named
-- The items that had one of these names at some revision of the view.
SELECT DISTINCT s.item_id, s.name FROM unnest(:names::text[]) wanted (name),
unnest(:branches::bigint[], :caps::bigint[]) b (id, cap), LATERAL (
    SELECT * FROM state s WHERE s.shard = :shard AND s.kind = :kind AND s.branch_id = b.id AND s.name = wanted.name OFFSET 0
) s
WHERE s.known_from <= b.cap AND {sees};

-- name: list_branches
SELECT {branch_columns},
       (SELECT {seen_branch_name} FROM (SELECT b.ancestors[1] AS branch_id) t) AS parent,
       (SELECT max(r.revision) FROM revision r WHERE r.shard = :shard AND r.branch_id = b.branch_id) AS revision
FROM ({open_branches}) b
WHERE b.name > :after AND coalesce(b.expires_at > :now, true) AND {sees_branch}
ORDER BY b.name LIMIT :limit;

-- name: count_branches
SELECT count(*) FROM ({open_branches}) b WHERE coalesce(b.expires_at > :now, true) AND {sees_branch};

-- name: open_children
SELECT b.name FROM ({open_branches}) b
WHERE b.ancestors[1] = :id AND coalesce(b.expires_at > :now, true) AND {sees_branch} ORDER BY b.name LIMIT :limit;

-- name: state_written_since
SELECT 1 FROM state s
WHERE s.shard = :shard AND {any_kind} AND s.branch_id = :id
  AND (s.known_from > :since OR s.known_to > :since AND s.known_to < forever())
LIMIT 1;

-- name: open_descendant
{open_branches} AND :id = ANY (b.ancestors) LIMIT 1;

-- name: insert_checkpoints
INSERT INTO checkpoint (tenant_id, shard, space_id, name, branch_id, revision, owner, created_at)
SELECT :tenant_id::integer, :shard, :space_id::integer, name, branch_id, revision, owner, created_at
FROM json_populate_recordset(NULL::checkpoint, :rows::json)
ON CONFLICT DO NOTHING RETURNING name;

-- name: all_checkpoints
SELECT name, branch_id, revision, owner, created_at FROM checkpoint WHERE shard = :shard AND space_id = :space_id

-- name: checkpoint_by_name
{all_checkpoints} AND name = :name;

-- name: checkpoint_at
{all_checkpoints} AND branch_id = :id AND revision = :at LIMIT 1;

-- name: delete_checkpoint
DELETE FROM checkpoint WHERE shard = :shard AND space_id = :space_id AND name = :name;

-- name: list_checkpoints
SELECT c.*, coalesce(b.name, '') AS branch FROM ({all_checkpoints}) c
LEFT JOIN LATERAL (SELECT * FROM branch b WHERE b.shard = :shard AND b.branch_id = c.branch_id OFFSET 0) b ON true
WHERE c.name > :after AND {sees_branch}
ORDER BY c.name LIMIT :limit;

-- name: any_kind
s.kind = ANY (ARRAY[@WITH_STATES]::smallint[])

-- name: is_own
s.shard = :shard AND s.branch_id = :branch_id AND s.known_from <= :revision AND s.known_to > :revision

-- name: own_states
SELECT {state_columns} FROM state s WHERE {any_kind} AND {is_own} LIMIT :limit;

-- name: own_state_after
-- The one that comes `size` places after those named `first`, among some kinds in order of name.
SELECT s.item_id, s.name FROM unnest(:kinds::smallint[]) k (kind), LATERAL (
    SELECT s.item_id, s.name FROM state s WHERE s.kind = k.kind AND s.name > :first AND {is_own}
    ORDER BY s.name LIMIT :size
) s
ORDER BY s.name OFFSET :size - 1 LIMIT 1;

-- name: own_states_between
SELECT s.* FROM unnest(:kinds::smallint[]) k (kind), LATERAL (
    SELECT {state_columns} FROM state s
    WHERE s.kind = k.kind AND s.name >= :first AND s.name < coalesce(:beyond, repeat(chr(1114111), 65)) AND {is_own}
    OFFSET 0
) s;

-- name: slots_changed_since
-- As `items_changed_since`, within some slots.
SELECT wanted.slot, array_agg(DISTINCT s.item_id) AS ids
FROM unnest(:slots::bigint[]) wanted (slot), ({branches_since}) b, LATERAL (
    SELECT s.item_id, s.known_from, s.known_to FROM state s
    WHERE s.shard = :shard AND s.slot = wanted.slot AND s.branch_id = b.id OFFSET 0
) s
WHERE (s.known_from > b.since AND s.known_from <= b.cap) OR (s.known_to > b.since AND s.known_to <= b.cap)
GROUP BY wanted.slot;

-- name: branches_since
SELECT * FROM unnest(:branches::bigint[], :caps::bigint[], :since::bigint[]) b (id, cap, since) WHERE since < cap

-- name: items_changed_since
-- The items with a state that began or ended on a branch of the view, between `since` and its cap.
SELECT DISTINCT s.item_id
FROM ({branches_since}) b,
LATERAL (
    SELECT s.item_id FROM state s
    WHERE s.shard = :shard AND {any_kind} AND s.branch_id = b.id AND s.known_from > b.since AND s.known_from <= b.cap
      AND s.known_to > b.cap
    UNION ALL
    SELECT s.item_id FROM state s
    WHERE s.shard = :shard AND s.branch_id = b.id AND s.known_to < forever() AND s.known_to > b.since AND s.known_to <= b.cap
    OFFSET 0
) s
LIMIT :limit;

-- name: items_by_digest
SELECT {item_columns} FROM item i WHERE i.shard = :shard AND i.digest = ANY (:digests::bytea[])
  AND i.item_id >> 36 = :space_id::integer;

-- name: first_vectors
SELECT item_id, to_json(vector::real[]) AS vector FROM embedding
WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND generation = :generation AND part = 0;
