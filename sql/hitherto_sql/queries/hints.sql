-- name: rivals_to_judge
-- The claims :ids, and the nearest in time in the slot on each side, with their cosines if there is a :vector.
SELECT {state_and_item}, {with_vector?best_cosine|no_cosine} AS cosine
FROM (
    SELECT unnest(:ids::bigint[]) AS item_id
    UNION
    SELECT s.item_id FROM unnest(:branches::bigint[]) b (id), LATERAL (
        (SELECT s.item_id {in_slot_on_branch} AND s.valid_from <= :valid_from ORDER BY s.valid_from DESC LIMIT :limit)
        UNION ALL
        (SELECT s.item_id {in_slot_on_branch} AND s.valid_from > :valid_from ORDER BY s.valid_from LIMIT :limit)
    ) s
) c, {admitted}, {its_item};

-- name: in_slot_on_branch
FROM {visible} s WHERE s.slot = :slot AND s.branch_id = b.id AND s.valid_to > :ends_after

-- name: best_cosine
(SELECT 1 - min({cosine_distance}) FROM embedding e
 WHERE e.shard = :shard AND e.item_id = s.item_id AND e.generation = :generation)

-- name: no_cosine
NULL::float8

-- name: insert_hints
-- A job judges outside the space's lock, so either claim may have been erased since.
INSERT INTO hint (tenant_id, shard, item_id, newer_id, score)
SELECT :tenant_id::integer, :shard, h[0]::bigint, h[1]::bigint, h[2]::real FROM jsonb_array_elements(:hints::jsonb) h
WHERE (SELECT count(*) FROM item i
       WHERE i.shard = :shard AND i.item_id = ANY (ARRAY[h[0]::bigint, h[1]::bigint]) AND i.kind = @Kind.CLAIM) = 2
ON CONFLICT DO NOTHING;

-- name: withdraw_hints
-- Those that came of judging these claims. Of two claims, it is the one stored later that is judged.
WITH as_older AS (DELETE FROM hint WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND newer_id + 0 < item_id)
DELETE FROM hint WHERE shard = :shard AND newer_id = ANY (:ids) AND item_id + 0 < newer_id;

-- name: claims_to_judge
-- A row for each item, so that a step is short. It has a branch if it is a claim that may need judging.
SELECT i.item_id, CASE WHEN i.kind = @Kind.CLAIM AND NOT i.body @> '{"kind": "episodic"}'
                        AND i.body ->> 'predicate' <> ALL (:many::text[])
                        AND NOT (i.body ? 'valid_from' AND i.body ->> 'predicate' = ANY (:declared::text[])) THEN (
           SELECT min(s.branch_id) FROM (
               SELECT * FROM state s WHERE s.shard = :shard AND s.item_id = i.item_id OFFSET 0
           ) s WHERE s.known_to = forever() AND s.lifecycle <> @Lifecycle.ABSENT) END AS branch_id
FROM item i WHERE i.shard = :shard AND i.item_id > :after AND i.item_id <= :until ORDER BY i.item_id LIMIT :limit;

-- name: vectors_of
SELECT item_id, vector::real[] AS vector FROM embedding
WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND generation = :generation AND part = 0;

-- name: holds_then
s.kind + 0 = @Kind.CLAIM AND s.lifecycle <> @Lifecycle.RETRACTED AND s.holds_from <= :time AND s.valid_to > :time

-- name: said_since
-- With the item's id, this puts claims in order from older to newer. So hints never lead in a circle.
CASE WHEN s.valid_from = -forever() THEN s.recorded_from ELSE s.valid_from END

-- name: is_unsettled
-- No proposal on the two claims of the hint h has a verdict in this view. In the list, an open one stands for it too.
NOT EXISTS (
    SELECT FROM link l
    WHERE l.shard = :shard AND l.target_id = h.item_id AND l.relation = @Relation.JUDGES
      AND EXISTS (SELECT FROM link k WHERE k.shard = :shard AND k.item_id = l.item_id AND k.target_id + 0 = h.newer_id OFFSET 0)
      AND EXISTS (SELECT FROM {visible} s WHERE s.item_id = l.item_id AND (:listing OR s.correction_id IS NOT NULL) OFFSET 0)
    OFFSET 0)

-- name: hint_of_fact
-- The newest claim that likely outdates the fact c.fact_key. To say a fact again answers the hints that it had.
SELECT n.* FROM (
    SELECT array_agg(s.item_id) AS ids, max(ARRAY[{said_since}, s.item_id]) AS latest
    FROM (SELECT * FROM {visible} s WHERE s.fact_key = c.fact_key OFFSET 0) s WHERE {holds_then}
) f, LATERAL (
    SELECT * FROM hint h WHERE h.shard = :shard AND h.item_id = ANY (f.ids) OFFSET 0
) h, LATERAL (
    SELECT s.item_id, s.name, s.fact_key, {said_since} AS since
    FROM (SELECT * FROM {visible} s WHERE s.item_id = h.newer_id OFFSET 0) s WHERE {holds_then}
) n
WHERE ARRAY[n.since, n.item_id] > f.latest AND n.since <= :said_by AND {is_unsettled}
ORDER BY n.since DESC, n.item_id DESC LIMIT 1

-- name: follow_hints
-- Each step from the claims :ids to what outdates them, and on from there. It has the newer claim as a candidate
-- if the request selects it, and the name of the item that recall shows for it.
WITH RECURSIVE step (older_id, item_id, name, fact_key, depth) AS (
    SELECT NULL::bigint, s.item_id, s.name, s.fact_key, 0 FROM unnest(:ids::bigint[]) wanted (id),
    LATERAL (SELECT * FROM {visible} s WHERE s.item_id = wanted.id OFFSET 0) s WHERE {holds_then}
    UNION
    SELECT c.item_id, n.item_id, n.name, n.fact_key, c.depth + 1 FROM step c, LATERAL ({hint_of_fact}) n
    WHERE c.depth < :depth AND (c.depth = 0 OR c.item_id <> ALL (:ids))
)
SELECT found.*, c.older_id, c.item_id AS newer_id, coalesce((
           SELECT s.name FROM (SELECT * FROM {visible} s WHERE s.fact_key = c.fact_key OFFSET 0) s
           WHERE :collapses AND {holds_then} ORDER BY s.valid_from, s.name LIMIT 1), c.name) AS newer_name
FROM (SELECT DISTINCT older_id, item_id, name, fact_key FROM step WHERE depth > 0) c
LEFT JOIN LATERAL (SELECT {candidate} FROM {admitted}, {its_item} OFFSET 0) found ON true;

-- name: fact_is_outdated
-- Of a group in `fold_matches`.
bool_or(CASE WHEN {holds_then} AND EXISTS (SELECT FROM hint h WHERE h.shard = :shard AND h.item_id = s.item_id OFFSET 0)
             THEN EXISTS (SELECT FROM (SELECT s.fact_key) c, LATERAL ({hint_of_fact}) n) ELSE false END)

-- name: not_outdated
false

-- name: open_hints
SELECT h.item_id, h.newer_id, h.score, older.name AS older_name, newer.name AS newer_name,
       greatest(older.recorded_from, newer.recorded_from) AS recorded_at
FROM (
    SELECT * FROM hint h
    WHERE h.shard = :shard AND h.item_id >= :first_id AND h.item_id < :last_id
      AND (h.item_id > :first_id OR h.newer_id + 0 > :after_newer)
    ORDER BY h.item_id, h.newer_id OFFSET 0
) h,
LATERAL (SELECT * FROM (SELECT * FROM {visible} s WHERE s.item_id = h.item_id OFFSET 0) s WHERE {holds_then}) older,
LATERAL (SELECT * FROM (SELECT * FROM {visible} s WHERE s.item_id = h.newer_id OFFSET 0) s WHERE {holds_then}) newer
WHERE {is_unsettled}
ORDER BY h.item_id, h.newer_id LIMIT :limit;
