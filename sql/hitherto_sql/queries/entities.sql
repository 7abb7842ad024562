-- name: items_of_kind
SELECT {item_columns} FROM (SELECT * FROM {visible} s WHERE s.kind = :kind OFFSET 0) s, {its_item} ORDER BY i.item_id;

-- name: items_of_kind_after
SELECT {item_columns} FROM ({states_of_kind_after}) s, {its_item} ORDER BY s.name;

-- name: states_of_kind_after
SELECT s.* FROM unnest(:branches::bigint[]) b (id), LATERAL (
    SELECT * FROM {visible} s WHERE s.kind = :kind AND s.branch_id = b.id AND s.name > :after ORDER BY s.name LIMIT :limit
) s
ORDER BY s.name LIMIT :limit

-- name: claims_naming
-- For each name: a claim about it, or else one whose value it is. Its place in the list counts from 1.
SELECT {item_columns}, w.place FROM unnest(:subjects::bigint[], :objects::bigint[]) WITH ORDINALITY w (subject, object, place),
LATERAL (
    SELECT * FROM (
        (SELECT s.item_id, 0 AS side FROM {visible} s WHERE s.subject_key = w.subject {users?among_users} LIMIT :sample)
        UNION ALL
        (SELECT s.item_id, 1 FROM {visible} s WHERE s.object_key = w.object {users?among_users} LIMIT :sample)
    ) s ORDER BY side, item_id LIMIT 1
) s, {its_item};

-- name: first_under_keys
-- The next subject keys, of claims and of names alike, each with an item that has it.
SELECT {item_columns}, k.key FROM ({few?keys_by_reading|keys_by_stepping}) k, LATERAL (
    SELECT min(item_id) AS item_id FROM (
        SELECT s.item_id FROM {visible} s WHERE s.subject_key = k.key {users?among_users} LIMIT :sample) s
) s, {its_item}
ORDER BY k.key;

-- name: keys_by_reading
SELECT DISTINCT s.subject_key AS key FROM (
    (SELECT s.subject_key FROM {visible} s WHERE {by_user?kind_of_users|kind_of_all} OFFSET 0)
    UNION ALL
    (SELECT s.subject_key FROM {visible} s WHERE s.kind IN (@NAMING) OFFSET 0)
) s
WHERE s.subject_key > :after ORDER BY 1 LIMIT :limit

-- name: keys_by_stepping
WITH RECURSIVE stepped (key, steps) AS (
    SELECT :after::bigint, 0::bigint
    UNION ALL
    SELECT s.subject_key, w.steps + 1 FROM stepped w,
    LATERAL (SELECT s.subject_key FROM {visible} s WHERE s.subject_key > w.key ORDER BY s.subject_key LIMIT 1) s
    WHERE w.steps < :limit::bigint
)
SELECT key FROM stepped WHERE steps > 0

-- name: count_entities
SELECT count(*) FROM (
    (SELECT s.subject_key FROM {visible} s WHERE s.kind = @Kind.CLAIM OFFSET 0) UNION SELECT unnest(:keys::bigint[])
) s WHERE s.subject_key <> :no_subject;

-- name: written_subjects
SELECT i.body ->> 'subject' AS subject, min(s.subject_key) AS subject_key, min(s.name) AS name
FROM (SELECT * FROM {visible} s WHERE s.kind = @Kind.CLAIM OFFSET 0) s, {its_item}
GROUP BY 1 ORDER BY (i.body ->> 'subject') COLLATE "C";

-- name: claims_around
-- Of at most :scanned claims on each side, one for each fact. Those that only point at the entity come last.
WITH around AS MATERIALIZED (
    (SELECT s.*, false AS points FROM {visible} s
     WHERE s.subject_key = ANY (:subjects::bigint[]) {users?among_users} AND {selected} LIMIT :scanned)
    UNION ALL
    (SELECT s.*, true FROM {visible} s
     WHERE s.object_key = ANY (:objects::bigint[]) {users?among_users} AND s.subject_key + 0 <> ALL (:subjects) AND {selected} LIMIT :scanned)
)
SELECT {state_and_item}, s.points, (SELECT count(*) FROM around) AS scanned, {own_dependents}
FROM (
    SELECT * FROM (SELECT DISTINCT ON (fact_key) * FROM around ORDER BY fact_key, valid_from, name) s
    ORDER BY points, name LIMIT :limit
) s, {its_item}
ORDER BY s.points, s.name;

-- name: mean_vector
SELECT avg(vector)::real[] FROM embedding WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND generation = :generation;

-- name: is_turn
-- Whether the item t is in an episode of this view.
t.item_id >> 36 = :space_id::integer AND t.body ? 'ordinal' AND EXISTS (SELECT FROM {visible} v WHERE v.item_id = t.item_id OFFSET 0)

-- name: turns_after
SELECT {state_and_item} FROM (
    SELECT t.* FROM unnest(:keys::bigint[]) w (key), LATERAL (
        SELECT t.item_id, t.position FROM item t
        WHERE t.shard = :shard AND t.thread_key = w.key AND t.position >= :position
          AND (t.position, t.item_id + 0) > (:position, :after::bigint) AND {is_turn}
        ORDER BY t.position, t.item_id + 0 LIMIT :limit
    ) t
    ORDER BY t.position, t.item_id LIMIT :limit
) t, LATERAL (SELECT * FROM {visible} s WHERE s.item_id = t.item_id OFFSET 0) s, {its_item}
ORDER BY t.position, t.item_id;

-- name: evidence_after
-- With whether each is the first turn of an episode, and then whether that has another.
SELECT s.item_id, s.name, coalesce(f.turns[1] = s.item_id, false) AS is_first, cardinality(f.turns) > 1 AS goes_on
FROM ({states_of_kind_after}) s, {its_item}, LATERAL (
    SELECT ARRAY(
        SELECT t.item_id FROM item t WHERE i.body ? 'ordinal' AND t.shard = :shard AND t.thread_key = i.thread_key AND {is_turn}
        ORDER BY t.position, t.item_id + 0 LIMIT 2) AS turns
    OFFSET 0
) f
ORDER BY s.name;

-- name: entities_citing
SELECT w.id, n.entity FROM unnest(:ids::bigint[]) w (id), LATERAL (
    SELECT i.body ->> 'entity' AS entity
    FROM (SELECT l.item_id FROM link l WHERE l.shard = :shard AND l.target_id = w.id AND l.relation = @Relation.CITES OFFSET 0) l,
    LATERAL (SELECT * FROM {visible} s WHERE s.item_id = l.item_id AND s.kind + 0 IN (@Kind.ENTITY, @Kind.MENTION) OFFSET 0) s,
    {its_item}
    LIMIT :limit
) n;

-- name: claims_citing
SELECT {state_columns}, w.id AS cited FROM unnest(:ids::bigint[]) w (id), LATERAL (
    SELECT s.*
    FROM (SELECT DISTINCT l.item_id FROM link l WHERE l.shard = :shard AND l.target_id = w.id AND l.relation = @Relation.CITES) l,
    LATERAL (SELECT * FROM {visible} s WHERE s.item_id = l.item_id AND s.kind + 0 = @Kind.CLAIM OFFSET 0) s
    LIMIT :limit
) s;

-- name: names_written
-- The subjects of at most :scanned claims, and those of their values that may be names, each with its claims.
WITH scanned AS MATERIALIZED (
    SELECT i.body ->> 'subject' AS subject,
           CASE WHEN s.object_key IS NOT NULL THEN nullif(i.body ->> 'value', i.body ->> 'statement') END AS value
    FROM (SELECT * FROM ({of_space}) s LIMIT :scanned) s, {its_item}
)
SELECT name, count(*) AS claims, (SELECT count(*) FROM scanned) AS scanned, NULL AS dependents
FROM (SELECT subject AS name FROM scanned UNION ALL SELECT value FROM scanned WHERE value IS NOT NULL) names GROUP BY name;

-- name: names_declared
SELECT unnest(ARRAY[i.body ->> 'entity', i.body ->> 'name'])
FROM (SELECT * FROM {visible} s WHERE s.kind IN (@NAMING) LIMIT :scanned) s, {its_item};
