-- `OFFSET 0` keeps a lateral subquery as written: one index probe for each outer row.

-- name: visible
-- The states of the view that its reader may see. No read finds states any other way.
(SELECT * FROM visible(:shard, #inherits::boolean, :branches::bigint[], :caps::bigint[]) s WHERE {sees})

-- name: sees
((s.reader IS NULL OR :reader::text IS NULL OR s.reader = :reader) AND (:users::bigint[] IS NULL OR s.user_key = ANY (:users)))

-- name: among_users
-- Says again what `sees` does, in a form that an index can use.
AND user_key = ANY (:users::bigint[])

-- name: state_columns
s.item_id, s.kind, s.name, s.reader, s.origin_id, s.recorded_from, s.branch_id, s.known_from, s.recorded_at,
s.generation, s.subject_key, s.slot, s.value_key, s.fact_key, s.valid_from, s.dependent, s.correction_id,
s.holds_from, s.valid_to, s.successor_id, s.lifecycle, s.rule, s.competes, s.provisional, s.user_key, s.object_key

-- name: states_by_item
SELECT s.* FROM unnest(:ids::bigint[]) wanted (id),
LATERAL (SELECT {state_columns} FROM {visible} s WHERE s.item_id = wanted.id OFFSET 0) s;

-- name: states_by_name
SELECT s.* FROM unnest(:kinds::smallint[], :names::text[]) wanted (kind, name),
LATERAL (SELECT {state_columns} FROM {visible} s WHERE s.kind = wanted.kind AND s.name = wanted.name OFFSET 0) s;

-- name: item_columns
i.item_id, i.kind, i.name, i.owner, i.private, i.revision, i.created_at, i.digest, i.body,
(SELECT json_agg(json_build_array(
            l.relation, l.target_id,
            (SELECT t.name FROM item t WHERE t.shard = :shard AND t.item_id = l.target_id),
            l.ground, l.span_start, l.span_end, l.note) ORDER BY l.position)
 FROM link l WHERE l.shard = :shard AND l.item_id = i.item_id) AS links,
i.uid, i.thread_key, i.position, i.author_key, i.corpus, i.user_key

-- name: items_by_id
SELECT {item_columns} FROM item i WHERE i.shard = :shard AND i.item_id = ANY (:ids::bigint[]);

-- name: state_and_item
-- Of the state s and `its_item`, which spares a read its second query.
{state_columns}, {item_columns}

-- name: its_item
LATERAL (SELECT * FROM item i WHERE i.shard = :shard AND i.item_id = s.item_id OFFSET 0) i

-- name: seen_by_item
SELECT {state_and_item} FROM unnest(:ids::bigint[]) WITH ORDINALITY wanted (id),
LATERAL (SELECT * FROM {visible} s WHERE s.item_id = wanted.id OFFSET 0) s, {its_item}
ORDER BY wanted.ordinality;

-- name: insert_items
WITH given AS (
    SELECT * FROM json_to_recordset(:items::json) i (
        item_id bigint, uid uuid, kind smallint, name text, owner text, private boolean, revision bigint,
        created_at bigint, digest bytea, body jsonb, bytes integer, words integer, terms bigint[], counts integer[],
        thread_key bigint, position bigint, author_key bigint, corpus integer, user_key bigint)
), links AS (
    INSERT INTO link (tenant_id, shard, item_id, position, relation, target_id, ground, span_start, span_end, note)
    SELECT :tenant_id::integer, :shard, l[0]::bigint, l[1]::integer, l[2]::smallint, (l ->> 3)::bigint,
           l[5]::smallint, (l ->> 6)::integer, (l ->> 7)::integer, l[8]::boolean
    FROM jsonb_array_elements(:links::jsonb) l
), postings AS (
    {insert_postings}
), counted AS (
    SELECT user_key, corpus, 1 AS documents, words FROM given WHERE kind IN (@SEARCHED)
), corpora AS (
    {add_to_corpora}
)
INSERT INTO item (tenant_id, shard, item_id, uid, kind, name, owner, private, revision, created_at, digest, body,
                  bytes, words, terms, thread_key, position, author_key, corpus, user_key)
SELECT :tenant_id, :shard, item_id, coalesce(uid, gen_random_uuid()), kind, name, owner, private, revision,
       created_at, digest, body, bytes, words, terms, thread_key, position, author_key, corpus, user_key
FROM given;

-- name: owners_of
SELECT item_id, owner, private, user_key FROM item WHERE shard = :shard AND item_id = ANY (:ids::bigint[]);

-- name: replace_states
-- The exclusion constraint is checked row by row, so the count makes sure that all are closed before any is inserted.
WITH closed AS (
    UPDATE state SET known_to = :revision
    WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND branch_id = :branch_id AND known_to = forever()
    RETURNING 1
)
{insert_states} WHERE (SELECT count(*) FROM closed) >= 0;

-- name: insert_states
INSERT INTO state (
    tenant_id, shard, known_to, item_id, kind, name, reader, origin_id, recorded_from, branch_id, known_from,
    recorded_at, generation, subject_key, slot, value_key, fact_key, valid_from, dependent, correction_id,
    holds_from, valid_to, successor_id, lifecycle, rule, competes, provisional, user_key, object_key)
SELECT :tenant_id::integer, :shard, coalesce(s.known_to, forever()), {state_columns}
FROM json_populate_recordset(NULL::state, :states::json) s;

-- name: save_space
UPDATE space SET revision = :space_revision, revised_at = :revised_at, last_id = :last_id, usage = :usage, vectors = :vectors
WHERE space_id = :space_id;

-- name: next_revision
advanced AS (
    {save_space}
), logged AS (
    INSERT INTO revision (tenant_id, shard, space_id, branch_id, revision, created_at, operation_id, action,
                          principal, change_kinds, change_items)
    VALUES (:tenant_id, :shard, :space_id, :branch_id, :revision, :created_at, :operation_id, :action,
            :principal, :kinds, :items)
)

-- name: commit_revision
WITH {next_revision} SELECT;

-- name: revision_at_time
SELECT revision FROM revision
WHERE shard = :shard AND space_id = :space_id AND created_at <= :time
ORDER BY created_at DESC LIMIT 1;

-- name: space_columns
space_id, shard, other_shard, uid, name, salt, owner, created_at, config AS config_text, generation, settled, revision,
revised_at, last_id, purged_revision, purged_at, usage, vectors, now_ms() AS now,
tableoid::bigint # (date_part('epoch', pg_postmaster_start_time()) * 1e6)::bigint AS incarnation,
EXISTS (SELECT FROM erasure e WHERE e.tenant_id = space.tenant_id AND e.level IS NULL AND e.kind = 'erasure') AS erasing

-- name: space_by_name
SELECT {space_columns} FROM space WHERE name = :name;

-- name: lock_space
SELECT {space_columns}, {has_webhooks} FROM space WHERE name = :name FOR NO KEY UPDATE;

-- name: space_by_id
SELECT {space_columns} FROM space WHERE space_id = :id;

-- name: lock_space_by_id
SELECT {space_columns}, {has_webhooks} FROM space WHERE space_id = :id FOR NO KEY UPDATE;

-- name: branch_columns
b.branch_id, b.name, b.ancestors, b.caps, b.generation, b.owner, b.private, b.status, b.created_revision,
b.created_at, b.expires_at,
(SELECT c.config FROM configuration c
 WHERE c.shard = :shard AND c.space_id = :space_id AND c.generation = b.generation) AS config_text

-- name: branch_by_name
SELECT {branch_columns} FROM branch b
WHERE b.shard = :shard AND b.name = :name AND b.space_id = :space_id
ORDER BY b.created_revision DESC LIMIT 1;

-- name: branch_by_id
SELECT {branch_columns} FROM branch b WHERE b.shard = :shard AND b.branch_id = :id;
