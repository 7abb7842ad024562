-- name: link_columns
-- Of the state s and `its_item`. A value too long to be a name leads nowhere, and only its start is read for words.
{candidate}, left(i.body ->> 'value', 300) AS value, i.body ->> 'predicate' AS predicate,
left(i.body ->> 'statement', 600) AS statement, s.object_key IS NOT NULL AS leads_on, s.user_key,
s.lifecycle = @Lifecycle.DISPUTED AS disputed, coalesce(i.body ->> 'modality', 'actual') <> 'actual' AS doubtful,
{with_vector?best_cosine|no_cosine} AS cosine

-- name: holds_for_walk
{users?among_users} AND s.valid_to > :ends_after

-- name: links_at
-- For each key, of a subject or else of a value, the :most first claims that are selected among the :read first that
-- have not ended. `met` is how many of the latter there were. So a hub costs the same whatever its size.
SELECT found.*, n.ordinality - 1 AS place, cardinality(r.ids) AS met
FROM unnest(:keys::bigint[], :inward::boolean[], :most::integer[]) WITH ORDINALITY n (key, inward, most), LATERAL (
    SELECT CASE WHEN n.inward
        THEN ARRAY(SELECT s.item_id FROM {visible} s WHERE s.object_key = n.key {holds_for_walk} LIMIT :read)
        ELSE ARRAY(SELECT s.item_id FROM {visible} s WHERE s.subject_key = n.key {holds_for_walk} LIMIT :read)
    END AS ids OFFSET 0
) r LEFT JOIN LATERAL (
    SELECT {link_columns} FROM unnest(r.ids) c (item_id), {admitted}, {its_item} LIMIT n.most
) found ON true
WHERE cardinality(r.ids) > 0;

-- name: newest_posting
SELECT p.item_id FROM {matches_of_term} BETWEEN :main_id AND t.bound ORDER BY 1 DESC LIMIT 1

-- name: links_by_words
-- The claims at some hubs that are among :ids, or have both terms of a pair: a word of the question and one of the
-- hub's name. The two lists of postings are read from their newest ends, each leaping to where the other stands.
WITH RECURSIVE leap (word, name, item_id, is_in_both, leaps, hits) AS (
    SELECT word, name, :end_id::bigint, false, 0, 0 FROM unnest(:words::bigint[], :names::bigint[]) pair (word, name)
    UNION ALL
    SELECT l.word, l.name, n.item_id, n.item_id = w.item_id, l.leaps + 1, l.hits + (n.item_id = w.item_id)::integer
    FROM leap l,
         LATERAL (SELECT p.* FROM (SELECT l.word AS term, l.item_id - l.is_in_both::integer AS bound) t, LATERAL ({newest_posting}) p) w,
         LATERAL (SELECT p.* FROM (SELECT l.name AS term, w.item_id AS bound) t, LATERAL ({newest_posting}) p) n
    WHERE l.leaps < :leaps::integer AND l.hits < :hits::integer
)
SELECT {link_columns}, s.subject_key, s.object_key
FROM (SELECT item_id FROM leap WHERE is_in_both UNION SELECT unnest(:ids::bigint[])) c, {admitted}, {its_item}
WHERE s.subject_key + 0 = ANY (:keys::bigint[]) OR s.object_key + 0 = ANY (:keys::bigint[]);
