-- name: selected
-- The filters of a request, on the state s (see recall/selection.py).
{readable} AND s.valid_to > :ends_after AND s.holds_from <= :starts_by
AND (:history OR (s.lifecycle <> 4 AND s.holds_from < s.valid_to))
AND (:provisional OR NOT s.provisional)
AND (:subject_key::bigint IS NULL OR s.subject_key = :subject_key)
AND (:lifecycle::smallint IS NULL OR s.lifecycle = :lifecycle)
AND (NOT s.dependent OR s.item_id NOT IN (SELECT unnest(:stale::bigint[])))
AND (:path::text IS NULL OR EXISTS (
    SELECT FROM item i
    WHERE i.shard = :shard AND i.item_id = s.item_id AND i.body @@ (SELECT :path::jsonpath) OFFSET 0))
AND (:relation::smallint IS NULL AND :target::text IS NULL OR EXISTS (
    SELECT FROM link l
    WHERE l.shard = :shard AND l.item_id = s.item_id AND l.relation = coalesce(:relation, nullif(l.relation, 1))
      AND (SELECT t.name = coalesce(:target, t.name) FROM item t WHERE t.shard = :shard AND t.item_id = l.target_id)
    OFFSET 0))
AND (:lacks::smallint IS NULL OR NOT EXISTS (
    SELECT FROM link l WHERE l.shard = :shard AND l.item_id = s.item_id AND l.relation = :lacks OFFSET 0))

-- name: own_dependents
CASE WHEN s.dependent THEN ARRAY[s.item_id] END AS dependents

-- name: of_subject
SELECT * FROM {visible} s WHERE s.subject_key = :subject_key AND {selected} OFFSET 0

-- name: of_space
SELECT * FROM {visible} s WHERE s.kind = :kind AND {selected} OFFSET 0

-- name: list_subject
SELECT {state_columns}, {own_dependents} FROM ({of_subject}) s WHERE s.name > :after ORDER BY s.name LIMIT :limit;

-- name: list_space
-- Each branch's index gives its names in order, so a page costs the same anywhere in a large space.
SELECT {state_columns}, {own_dependents} FROM unnest(:branches::bigint[]) b (id), LATERAL (
    SELECT * FROM {visible} s
    WHERE s.kind = :kind AND s.branch_id = b.id AND s.name > :after AND s.name >= :prefix AND s.name < :prefix || repeat(chr(1114111), 65)
      AND {selected}
    ORDER BY s.name LIMIT :limit
) s
ORDER BY s.name LIMIT :limit;

-- name: fold_matches
-- A page of the facts among `matches`: each is its earliest claim, with the ids of all that restate it.
facts AS (
    SELECT array_agg(item_id ORDER BY valid_from, name) AS members, (array_agg(name ORDER BY valid_from, name))[1] AS name,
           1 + :utility_weight::float8 * max(CASE WHEN :utility_weight > 0 THEN (SELECT utility FROM ({utility_of}) u) ELSE 0 END) AS score
    FROM matches s GROUP BY CASE WHEN :collapses THEN fact_key ELSE item_id END
),
page AS (
    SELECT *, count(*) OVER () AS remaining FROM facts
    WHERE (-score, name) > (-:after_score::float8, :after) AND score >= coalesce(:min_score, score)
    ORDER BY score DESC, name LIMIT :limit
)
SELECT {state_columns}, page.members, page.score, page.remaining, (SELECT count(*) FROM matches) AS scanned,
       CASE WHEN row_number() OVER () = 1 THEN (SELECT array_agg(item_id) FROM matches WHERE dependent) END AS dependents
FROM page, LATERAL (SELECT * FROM {visible} s WHERE s.item_id = page.members[1] OFFSET 0) s
ORDER BY page.score DESC, page.name

-- name: recall_subject
WITH matches AS (SELECT item_id, name, valid_from, fact_key, dependent FROM ({of_subject}) s), {fold_matches};

-- name: recall_space
WITH matches AS (SELECT item_id, name, valid_from, fact_key, dependent FROM ({of_space}) s), {fold_matches};
