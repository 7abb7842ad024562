-- name: lock_tenant
SELECT name FROM tenant WHERE tenant_id = :tenant_id FOR NO KEY UPDATE;

-- name: insert_space
INSERT INTO space (tenant_id, space_id, shard, name, salt, owner, created_at, config, generation, revision,
                   revised_at, last_id)
SELECT :tenant_id::integer, id, ({open_shard}), :name::text, :salt, :owner, now_ms(), '{}', 1, 1, 0, id << 36
FROM (SELECT nextval('space_ids') AS id WHERE NOT EXISTS (SELECT 1 FROM space WHERE name = :name)) new;

-- name: count_spaces
SELECT count(*) FROM space WHERE name IS NOT NULL;

-- name: allowed_spaces
space WHERE name NOT LIKE '.%' AND (:allowed::text[] IS NULL OR name = ANY (:allowed))

-- name: list_spaces
SELECT name AS space, revision, owner, created_at FROM {allowed_spaces} AND name > :after ORDER BY name LIMIT :limit;

-- name: count_allowed_spaces
SELECT count(*) FROM {allowed_spaces};

-- name: save_config
WITH saved AS (UPDATE space SET config = :config, generation = :revision, settled = :settled WHERE space_id = :space_id)
INSERT INTO configuration (tenant_id, shard, space_id, generation, config, settled_revision)
VALUES (:tenant_id, :shard, :space_id, :revision, :config, CASE WHEN :settled THEN :revision::bigint END);

-- name: config_at
SELECT config, generation, settled_revision FROM configuration
WHERE shard = :shard AND space_id = :space_id AND generation <= :revision
ORDER BY generation DESC LIMIT 1;

-- name: configs_since_settled
SELECT config FROM configuration
WHERE shard = :shard AND space_id = :space_id AND generation >= (
    SELECT max(generation) FROM configuration
    WHERE shard = :shard AND space_id = :space_id AND settled_revision IS NOT NULL);

-- name: mark_settled
WITH settled AS (UPDATE space SET settled = true WHERE space_id = :space_id AND generation = :generation RETURNING 1)
UPDATE configuration SET settled_revision = :at
WHERE shard = :shard AND space_id = :space_id AND generation = :generation AND EXISTS (SELECT FROM settled);

-- name: predicates_between
SELECT DISTINCT body ->> 'predicate' FROM item WHERE shard = :shard AND item_id > :after AND item_id <= :until AND kind = @Kind.CLAIM;

-- name: unsettle_predicates
WITH added AS (
    INSERT INTO unsettled (tenant_id, shard, space_id, revision, slot)
    SELECT DISTINCT :tenant_id::integer, :shard, :space_id::integer, :at::bigint, s.slot
    FROM item i, LATERAL (SELECT * FROM {visible} s WHERE s.item_id = i.item_id OFFSET 0) s
    WHERE i.shard = :shard AND i.item_id > :after AND i.item_id <= :until AND i.kind = @Kind.CLAIM
      AND i.body ->> 'predicate' IN (SELECT unnest(:predicates::text[]))
    ON CONFLICT DO NOTHING RETURNING 1
)
SELECT count(*) FROM added;

-- name: take_unsettled
DELETE FROM unsettled
WHERE shard = :shard AND space_id = :space_id AND revision = :at AND slot = ANY (ARRAY(
    SELECT slot FROM unsettled WHERE shard = :shard AND space_id = :space_id AND revision = :at LIMIT :limit))
RETURNING slot;

-- name: changes_after
SELECT c.*, i.kind, i.name, CASE WHEN i.private THEN i.owner END AS reader, i.user_key,
       (SELECT {seen_branch_name} FROM (SELECT c.branch_id) t) AS branch
FROM (
    SELECT c.* FROM unnest(:branches::bigint[], :caps::bigint[]) b (id, cap), LATERAL (
        SELECT r.branch_id, r.revision, r.created_at, c.*
        FROM revision r, unnest(r.change_kinds, r.change_items) WITH ORDINALITY c (change_kind, item_id, position)
        WHERE r.shard = :shard AND r.branch_id = b.id AND r.revision BETWEEN :after AND b.cap
          AND (r.revision > :after OR c.position > :position)
        ORDER BY r.revision, c.position LIMIT :limit
    ) c
    ORDER BY c.revision, c.position LIMIT :limit
) c LEFT JOIN LATERAL (SELECT * FROM item i WHERE i.shard = :shard AND i.item_id = c.item_id OFFSET 0) i ON true
ORDER BY c.revision, c.position;

-- name: states_at
-- Each item in a view of its own: this one, with lower caps.
SELECT {state_columns}, w.at FROM json_to_recordset(:views::json) w (id bigint, at bigint, caps bigint[]), LATERAL (
    SELECT * FROM visible(:shard, #inherits::boolean, :branches::bigint[], w.caps) s
    WHERE s.item_id = w.id AND {sees} OFFSET 0
) s;

-- name: replaced_in
-- The claims that these revisions left with one of :ids as their successor.
SELECT s.successor_id, w.revision, (array_agg(s.item_id ORDER BY s.item_id))[1:(:most::integer)]
FROM unnest(:written_on::bigint[], :revisions::bigint[]) w (branch_id, revision), LATERAL (
    SELECT c.item_id FROM revision r, unnest(r.change_kinds, r.change_items) c (kind, item_id)
    WHERE r.shard = :shard AND r.branch_id = w.branch_id AND r.revision = w.revision
      AND c.kind IN (@ChangeKind.ASSERTION_SUPERSEDED, @ChangeKind.ASSERTION_DISPUTED) OFFSET 0
) c, LATERAL (
    SELECT * FROM state s
    WHERE s.shard = :shard AND s.item_id = c.item_id AND s.branch_id = w.branch_id AND s.known_from = w.revision OFFSET 0
) s
WHERE s.successor_id = ANY (:ids::bigint[]) AND {sees}
GROUP BY s.successor_id, w.revision;

-- name: visible_claims
SELECT * FROM {visible} s WHERE {by_user?kind_of_users|kind_of_all} OFFSET 0

-- name: overview_counts
SELECT count(*) AS claims, count(*) FILTER (WHERE s.lifecycle = @Lifecycle.DISPUTED) AS disputed,
       count(*) FILTER (WHERE s.lifecycle <> @Lifecycle.RETRACTED AND s.holds_from <= :now AND s.valid_to > :now) AS holding,
       count(DISTINCT s.subject_key) FILTER (WHERE s.subject_key <> :no_subject) AS subjects_total,
       count(DISTINCT s.user_key) FILTER (WHERE s.user_key <> 0) AS users_total,
       (SELECT count(*) FROM (SELECT FROM {visible} s WHERE s.kind = @Kind.EVIDENCE OFFSET 0) s) AS evidence,
       (SELECT count(*) FROM (SELECT FROM {visible} s WHERE s.kind = @Kind.RECORD OFFSET 0) s) AS records
FROM ({visible_claims}) s;

-- name: busiest_subjects
SELECT i.body ->> 'subject' AS name, s.memories FROM (
    SELECT min(item_id) AS item_id, count(*) AS memories FROM ({visible_claims}) s WHERE s.subject_key <> :no_subject
    GROUP BY s.subject_key ORDER BY 2 DESC, 1 LIMIT :limit
) s, {its_item}
ORDER BY s.memories DESC, s.item_id;

-- name: busiest_users
SELECT i.body ->> 'user_id' AS name, s.memories FROM (
    SELECT min(item_id) AS item_id, count(*) AS memories FROM ({visible_claims}) s WHERE s.user_key <> 0
    GROUP BY s.user_key ORDER BY 2 DESC, 1 LIMIT :limit
) s, {its_item}
ORDER BY s.memories DESC, s.item_id;

-- name: latest_changed
SELECT {state_columns} FROM ({visible_claims}) s WHERE (s.known_from, s.item_id) < (:known::bigint, :id::bigint)
ORDER BY s.known_from DESC, s.item_id DESC LIMIT :limit;
