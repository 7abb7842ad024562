-- name: selected
-- The filters of a request, on the state s (see recall/selection.py).
s.valid_to > :ends_after AND s.holds_from <= :starts_by
AND (:history OR (s.lifecycle <> @Lifecycle.RETRACTED AND s.holds_from < s.valid_to))
AND (:provisional OR NOT s.provisional)
AND (:subject_keys::bigint[] IS NULL OR s.subject_key = ANY (:subject_keys))
AND (:lifecycle::smallint IS NULL OR s.lifecycle = :lifecycle)
{object_keys?value_means} {stale?not_stale} {path?body_matches} {linked?has_link} {lacks?lacks_link} {before?stored_before}
{suppressed?not_suppressed} {replaced?was_replaced} {left_out_threads?outside_threads}

-- name: outside_threads
AND NOT EXISTS (
    SELECT FROM item i
    WHERE i.shard = :shard AND i.item_id = s.item_id AND coalesce(i.thread_key, 0) = ANY (:left_out_threads::bigint[]) OFFSET 0)

-- name: was_replaced
AND s.rule = @Rule.REPLACEMENT AND s.valid_to <= :now

-- name: not_suppressed
AND NOT EXISTS (
    SELECT FROM jsonb_to_recordset(:suppressed::jsonb) h (key bigint, reader text, user_key bigint)
    WHERE h.key IN (s.subject_key, s.object_key) AND h.user_key IN (0, s.user_key) AND (h.reader IS NULL OR h.reader = s.reader)
    OFFSET 0)

-- name: stored_before
AND s.item_id + 0 < :before::bigint

-- name: value_means
AND s.object_key + 0 = ANY (:object_keys::bigint[])

-- name: not_stale
AND s.item_id NOT IN (SELECT unnest(:stale::bigint[]))

-- name: body_matches
AND EXISTS (
    SELECT FROM item i
    WHERE i.shard = :shard AND i.item_id = s.item_id AND i.body @@ (SELECT :path::text::jsonpath) OFFSET 0)

-- name: has_link
AND EXISTS (
    SELECT FROM link l
    WHERE l.shard = :shard AND l.item_id = s.item_id AND l.relation = coalesce(:relation::smallint, nullif(l.relation, @Relation.CITES))
      AND (SELECT t.name = coalesce(:target::text, t.name) FROM item t WHERE t.shard = :shard AND t.item_id = l.target_id)
    OFFSET 0)

-- name: lacks_link
AND NOT EXISTS (SELECT FROM link l WHERE l.shard = :shard AND l.item_id = s.item_id AND l.relation = :lacks OFFSET 0)

-- name: weighted_utility
+ :utility_weight::float8 * max((SELECT utility FROM ({utility_of}) u))

-- name: own_dependents
CASE WHEN s.dependent THEN ARRAY[s.item_id] END AS dependents

-- name: of_subject
SELECT * FROM {visible} s WHERE s.subject_key = ANY (:subject_keys::bigint[]) {users?among_users} AND {selected} OFFSET 0

-- name: of_space
SELECT * FROM {visible} s WHERE {by_user?kind_of_users|kind_of_all} AND {selected} OFFSET 0

-- name: kind_of_all
s.kind = :kind

-- name: kind_of_users
-- This chooses the index state_by_user.
s.kind * 1 IN (@SEARCHED) AND s.kind + 0 = :kind {among_users}

-- name: list_subject
SELECT {state_columns}, {own_dependents} FROM ({of_subject}) s WHERE s.name > :after ORDER BY s.name LIMIT :limit;

-- name: list_space
-- Each branch's index gives its names in order, so a page costs the same anywhere in a large space.
SELECT {state_columns}, {own_dependents} FROM unnest(:branches::bigint[]) b (id), {by_user?each_user} LATERAL (
    SELECT * FROM {visible} s
    WHERE {by_user?kind_of_one_user|kind_of_all} AND s.branch_id = b.id AND s.name > :after AND s.name >= :prefix AND s.name < :prefix || repeat(chr(1114111), 65)
      AND {selected}
    ORDER BY s.name LIMIT :limit
) s
ORDER BY s.name LIMIT :limit;

-- name: each_user
unnest(:users::bigint[]) u (key),

-- name: kind_of_one_user
s.kind * 1 IN (@SEARCHED) AND s.kind + 0 = :kind AND s.user_key = u.key

-- name: fold_matches
-- A page of the facts among `matches`: each is its earliest claim, with the ids of all that restate it.
-- Those that are likely outdated come last.
facts AS (
    SELECT array_agg(item_id) AS members, array_agg(item_id) FILTER (WHERE dependent) AS dependents,
           (array_agg(name))[1] AS name, 1::float8 {utility_weight?weighted_utility} AS score,
           {hinted?fact_is_outdated|not_outdated} AS outdated
    FROM (
        SELECT *, CASE WHEN :collapses THEN fact_key ELSE item_id END AS fact FROM matches ORDER BY fact, valid_from, name
    ) s
    GROUP BY fact
),
page AS (
    SELECT *, count(*) OVER () AS remaining FROM facts
    WHERE (outdated, -score, name) > (:after_outdated::boolean, -:after_score::float8, :after) AND score >= coalesce(:min_score, score)
      {until?within_window}
    ORDER BY outdated, score DESC, name LIMIT :limit
)
SELECT {state_and_item}, page.members, page.score, page.outdated, page.remaining, (SELECT sum(cardinality(members)) FROM facts) AS scanned,
       CASE WHEN row_number() OVER () = 1 THEN ARRAY(SELECT unnest(dependents) FROM facts) END AS dependents
FROM page, LATERAL (SELECT * FROM {visible} s WHERE s.item_id = page.members[1] OFFSET 0) s, {its_item}
ORDER BY page.outdated, page.score DESC, page.name

-- name: match_columns
item_id, name, valid_from, fact_key, dependent, kind, lifecycle, holds_from, valid_to

-- name: recall_subject
WITH matches AS (SELECT {match_columns} FROM ({of_subject}) s), {fold_matches};

-- name: recall_space
WITH matches AS (SELECT {match_columns} FROM ({of_space}) s), {fold_matches};

-- name: within_window
AND name <= :until AND outdated = :after_outdated

-- name: recall_window
-- Among the claims with names up to :until, given as :facts if they fold and else as :ids. A fact counts where its
-- first claim is.
WITH matches AS (
    SELECT {match_columns} FROM (
        SELECT s.* FROM unnest(:facts::bigint[]) f (key), LATERAL (SELECT * FROM {visible} s WHERE s.fact_key = f.key OFFSET 0) s
        WHERE {selected}
        UNION ALL
        SELECT s.* FROM unnest(:ids::bigint[]) c (item_id), {admitted}
    ) s
), {fold_matches};
