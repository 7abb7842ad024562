-- name: insert_postings
-- Of the rows of `given`.
INSERT INTO posting (tenant_id, shard, term, item_id, count, length, corpus)
SELECT :tenant_id::integer, :shard, term, item_id, least(count, 32767), least(words, 32767), corpus
FROM (SELECT item_id, words, corpus, unnest(terms) AS term, unnest(counts) AS count FROM given) p;

-- name: add_to_corpora
-- The rows of `counted`, which may be negative.
INSERT INTO corpus AS c (tenant_id, shard, space_id, user_key, corpus, documents, words)
SELECT :tenant_id::integer, :shard, :space_id::integer, user_key, corpus, sum(documents), sum(words)
FROM counted GROUP BY user_key, corpus
ON CONFLICT (space_id, user_key, corpus, tenant_id, shard)
DO UPDATE SET documents = c.documents + excluded.documents, words = c.words + excluded.words;

-- name: share_items
WITH shared AS (
    UPDATE item SET corpus = 0 WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND corpus <> 0
    RETURNING item_id, (SELECT o.corpus FROM item o WHERE o.shard = :shard AND o.item_id = item.item_id), words, user_key
), counted AS (
    SELECT user_key, corpus, -1 AS documents, -words AS words FROM shared UNION ALL SELECT user_key, 0, 1, words FROM shared
), corpora AS (
    {add_to_corpora}
)
SELECT item_id FROM shared;

-- name: postings_of_item
shard = :shard AND item_id = :id AND term = ANY ((SELECT terms FROM item WHERE shard = :shard AND item_id = :id)::bigint[])

-- name: share_postings
UPDATE posting SET corpus = 0 WHERE {postings_of_item};

-- name: delete_postings
DELETE FROM posting WHERE {postings_of_item};

-- name: post_again
WITH given AS (
    SELECT * FROM json_to_recordset(:items::json) i (
        item_id bigint, terms bigint[], counts integer[], words integer, corpus integer)
), postings AS (
    {insert_postings}
)
UPDATE item i SET terms = (SELECT g.terms FROM given g WHERE g.item_id = i.item_id)
WHERE shard = :shard AND item_id = ANY (ARRAY(SELECT item_id FROM given));

-- name: items_after
SELECT {item_columns} FROM item i
WHERE i.shard = :shard AND i.item_id > :after AND i.item_id <= :until ORDER BY i.item_id LIMIT :limit;

-- name: candidate
-- Of the state s and `its_item`. Records are answered as they are found; claims are ranked first.
{whole?state_and_item|ranking_columns}, {own_dependents}

-- name: ranking_columns
-- Claims that restate one another fold, but only in the present. A cursor remembers them by the mark they share.
s.item_id, s.name, coalesce({folded_fact}, s.item_id) & ((1::bigint << 40) - 1) AS mark, {folded_fact} AS fact,
s.valid_from, s.holds_from, s.valid_to, i.thread_key, i.position, i.author_key, i.body ->> 'subject' AS subject,
i.body @> '{"kind": "episodic"}' AS episodic

-- name: folded_fact
CASE WHEN :collapses AND s.holds_from <= :now AND :now < s.valid_to THEN s.fact_key END

-- name: admitted
-- The state of the item c.item_id, if the request selects it.
LATERAL (
    SELECT * FROM (SELECT * FROM {visible} s WHERE s.item_id = c.item_id OFFSET 0) s WHERE s.kind = :kind AND {selected}
) s

-- name: best_by_words
-- BM25 with k1 = 1.2 and b = 0.3. Items are scored, and then checked in order until there are enough.
-- The union is in order already, and is not sorted again, which would check every item.
-- A common term offers only its newest :offered postings. Its older ones are looked up for as many of the best items.
WITH totals AS MATERIALIZED (
    SELECT documents, greatest(words / greatest(documents, 1), 1) AS mean_length,
           CASE WHEN documents < :small::bigint THEN 'Infinity' ELSE greatest(documents * :common_share::float8, :least_common::float8) END AS common
    FROM ({counts_less?totals_of_corpora|totals_of_space}) t
), weighted AS MATERIALIZED (
    SELECT t.term, f.common, CASE WHEN f.common THEN newest.first ELSE :main_id END AS first,
           t.weight * ln(1 + (greatest((SELECT documents FROM totals) - {with_word}, 0) + 0.5) / ({with_word} + 0.5)) AS weight
    FROM unnest(:terms::bigint[], :weights::float8[]) WITH ORDINALITY t (term, weight), LATERAL (
        SELECT count(*) AS items, min(item_id) AS first
        FROM (SELECT p.item_id FROM {postings_of_term} BETWEEN :main_id AND :end_id ORDER BY 1 DESC LIMIT :offered) p
    ) newest, LATERAL (
        SELECT CASE WHEN newest.items = :offered::bigint THEN ({sampled_items}) END AS items OFFSET 0
    ) sampled, LATERAL (
        SELECT coalesce(sampled.items >= (SELECT common FROM totals), false) AS common, newest.items + CASE
            WHEN sampled.items IS NULL THEN 0
            WHEN sampled.items >= (SELECT common FROM totals) THEN sampled.items
            ELSE (SELECT count(*) FROM {postings_of_term} BETWEEN :main_id AND newest.first - 1)
        END AS items OFFSET 0
    ) f
), scored AS MATERIALIZED (
    SELECT p.item_id, sum({term_score}) AS score FROM weighted t, LATERAL (
        SELECT p.item_id, p.count, p.length FROM {matches_of_term} BETWEEN t.first AND :end_id OFFSET 0
    ) p
    WHERE true {subject_keys?posted_for_subject}
    GROUP BY p.item_id ORDER BY score DESC, p.item_id DESC
)
SELECT {candidate}, c.score, (SELECT sum(weight) FROM weighted) / :spellings::integer AS full_score, {common_weight} AS common_weight,
       (SELECT common FROM totals)
FROM (
    (SELECT item_id, score + ({older_score}) AS score
     FROM (SELECT * FROM scored LIMIT {rescored_items}) scored ORDER BY 2 DESC, 1 DESC)
    UNION ALL
    (SELECT * FROM scored OFFSET {rescored_items})
) c, {admitted}, {its_item}
LIMIT :limit;

-- name: posted_terms
-- Those of :terms that some item has, among those that the reader counts.
SELECT t.term FROM unnest(:terms::bigint[]) t (term), LATERAL (
    SELECT FROM {matches_of_term} BETWEEN :main_id AND :end_id LIMIT 1
) p;

-- name: with_word
-- How many items have the word. Its spellings (see memory/postings.py) stand next to each other among the terms.
{spelt_twice?with_either_term|with_term}

-- name: with_term
f.items

-- name: with_either_term
sum(f.items) OVER (PARTITION BY (t.ordinality + 1) / 2)

-- name: postings_of_term
posting p WHERE p.shard = :shard {corpora?in_corpora} AND p.term = t.term AND p.item_id

-- name: matches_of_term
-- A branch may inherit from a private one, whose corpus its reader does not count but does see.
posting p WHERE p.shard = :shard {inherits?whichever_corpus|readers_corpora} AND p.term = t.term AND p.item_id

-- name: whichever_corpus
AND true

-- name: readers_corpora
{corpora?in_corpora}

-- name: in_corpora
AND corpus = ANY (:corpora::integer[])

-- name: totals_of_space
SELECT :documents::float8 AS documents, :words::float8 AS words

-- name: totals_of_corpora
SELECT coalesce(sum(documents), 0)::float8 AS documents, coalesce(sum(words), 0)::float8 AS words FROM corpus
WHERE shard = :shard AND space_id = :space_id {corpora?in_corpora} {users?among_users}

-- name: sampled_items
-- About how many older items have the term, from 32 runs of 64 ids spread among them. The fullest run is left out,
-- so that one burst does not make a term common. Too low a guess only leads to a count.
SELECT coalesce((sum(run.items) - max(run.items))::float8 * max(older.stride) / 64 * 32 / 31, 0)
FROM (
    SELECT p.item_id AS first, greatest((newest.first - p.item_id) / 32, 64) AS stride
    FROM {postings_of_term} BETWEEN :main_id AND newest.first ORDER BY 1 LIMIT 1
) older, generate_series(older.first + older.stride / 2, newest.first - 64, older.stride) start, LATERAL (
    SELECT count(*) AS items FROM {postings_of_term} BETWEEN start AND start + 63
) run

-- name: common_weight
-- What an item that was not offered would score if it had every common term once. Null if all were offered.
(SELECT sum(weight) FROM weighted WHERE common)

-- name: rescored_items
CASE WHEN {common_weight} IS NULL THEN 0 ELSE :offered::bigint END

-- name: term_score
t.weight * p.count * 2.2::float8 / (p.count + 0.84::float8 + 0.36::float8 * p.length / (SELECT mean_length FROM totals))

-- name: posted_for_subject
AND p.item_id IN (SELECT s.item_id FROM {visible} s WHERE s.subject_key = ANY (:subject_keys::bigint[]) {users?among_users})

-- name: older_score
SELECT coalesce(sum({term_score}), 0) FROM weighted t, LATERAL (
    SELECT p.count, p.length FROM {matches_of_term} = scored.item_id AND scored.item_id < t.first OFFSET 0
) p

-- name: cosine_distance
e.vector <=> (SELECT :vector::halfvec)

-- name: nearest_in_pool
SELECT {candidate}, 1 - c.distance AS score
FROM (
    SELECT e.item_id, {cosine_distance} AS distance FROM embedding e
    WHERE e.shard = :shard AND e.item_id BETWEEN :main_id AND :end_id AND e.generation = :generation
    ORDER BY distance LIMIT :pool
) c, {admitted}, {its_item}
ORDER BY c.distance LIMIT :limit;

-- name: nearest_among
-- Among the states `selection`.
SELECT {candidate}, 1 - s.distance AS score
FROM (
    SELECT s.*, e.distance FROM selection s, LATERAL (
        SELECT {cosine_distance} AS distance FROM embedding e
        WHERE e.shard = :shard AND e.item_id = s.item_id AND e.generation = :generation OFFSET 0
    ) e
    ORDER BY e.distance LIMIT :limit
) s, {its_item}
ORDER BY s.distance

-- name: nearest_of_subject
WITH selection AS ({of_subject}) {nearest_among};

-- name: nearest_of_space
WITH selection AS ({of_space}) {nearest_among};

-- name: thread_neighbours
-- The two claims on each side of some others in their threads. Each gets the best of its neighbours' matches, times
-- the one of :shares for how many turns later it comes, from -2 to 2. Of those :known already, only that is given.
SELECT found.*, c.item_id AS neighbour_id, c.score
FROM (
    SELECT n.item_id, max(t.match * (:shares::float8[])[n.turns + 3]) AS score
    FROM unnest(:matches::float8[], :thread_keys::bigint[], :positions::bigint[]) t (match, thread_key, position),
    LATERAL (
        (SELECT i.item_id, dense_rank() OVER (ORDER BY i.position) AS turns FROM item i
         WHERE i.shard = :shard AND i.thread_key = t.thread_key AND i.position > t.position {of_this_space} {corpora?in_corpora}
         ORDER BY i.position LIMIT 2)
        UNION ALL
        (SELECT i.item_id, -dense_rank() OVER (ORDER BY i.position DESC) FROM item i
         WHERE i.shard = :shard AND i.thread_key = t.thread_key AND i.position < t.position {of_this_space} {corpora?in_corpora}
         ORDER BY i.position DESC LIMIT 2)
    ) n
    GROUP BY n.item_id
) c LEFT JOIN LATERAL (
    SELECT {candidate} FROM {admitted}, {its_item} WHERE c.item_id <> ALL (:known::bigint[]) OFFSET 0
) found ON true;

-- name: of_this_space
-- A restored copy has the salt of its original, and so the same keys.
AND item_id >> 36 = :space_id::integer

-- name: facts_of
-- For each candidate, the earliest selected claim that states its fact, or itself if it has no fact to fold by.
SELECT {state_and_item}, c.id AS candidate_id, f.members, f.dependents
FROM unnest(:ids::bigint[], :facts::bigint[]) c (id, fact), LATERAL (
    SELECT coalesce(array_agg(s.item_id ORDER BY s.valid_from, s.name), ARRAY[c.id]) AS members,
           array_agg(s.item_id) FILTER (WHERE s.dependent) AS dependents
    FROM (SELECT * FROM {visible} s WHERE s.fact_key = c.fact OFFSET 0) s WHERE {selected}
) f, LATERAL (SELECT * FROM {visible} s WHERE s.item_id = f.members[1] OFFSET 0) s, {its_item};

-- name: insert_vectors
INSERT INTO embedding (tenant_id, shard, item_id, generation, part, vector)
SELECT :tenant_id::integer, :shard, v.id, :generation::bigint, v.part, v.vector
FROM unnest(:ids::bigint[], :parts::smallint[], :vectors::halfvec[]) v (id, part, vector)
WHERE (SELECT i.kind IN (@SEARCHED) FROM item i WHERE i.shard = :shard AND i.item_id = v.id)
ON CONFLICT DO NOTHING RETURNING {vector_bytes};

-- name: vector_bytes
2 * vector_dims(vector) AS bytes

-- name: count_unembedded
SELECT count(*) FROM (SELECT FROM item i WHERE {lacks_vector} {corpora?in_corpora} {users?among_users} LIMIT :limit) i;

-- name: lacks_vector
i.shard = :shard AND i.item_id > :after AND i.item_id < :end_id
AND (i.kind = @Kind.CLAIM OR i.kind = @Kind.RECORD AND i.body ? 'text')
AND NOT EXISTS (
    SELECT FROM embedding e WHERE e.shard = :shard AND e.item_id = i.item_id AND e.generation = :generation OFFSET 0)

-- name: unembedded
SELECT item_id, text FROM (
    SELECT *, sum(octet_length(text)) OVER (ORDER BY item_id) - octet_length(text) AS before
    FROM (
        SELECT i.item_id, coalesce(i.body ->> 'statement', i.body ->> 'text') AS text FROM item i
        WHERE {lacks_vector} ORDER BY i.item_id LIMIT :limit
    ) i
) i
WHERE before < :bytes::bigint ORDER BY item_id;

-- name: has_bare_vectors
SELECT true FROM item i
WHERE i.shard = :shard AND i.item_id BETWEEN :main_id AND :end_id AND i.kind = @Kind.RECORD AND NOT i.body ? 'text'
  AND EXISTS (SELECT FROM embedding e WHERE e.shard = :shard AND e.item_id = i.item_id OFFSET 0)
LIMIT 1;

-- name: drop_vectors
DELETE FROM embedding WHERE shard = :shard AND item_id > :after AND item_id <= :until AND generation = :generation
RETURNING {vector_bytes};

-- name: successors
-- The claims that the request selects at the ends of the chains of replacements from :ids, with the best of :scores.
WITH RECURSIVE step (item_id, score, depth) AS (
    SELECT *, 0 FROM unnest(:ids::bigint[], :scores::float8[])
    UNION
    SELECT s.successor_id, c.score, c.depth + 1 FROM step c,
    LATERAL (SELECT * FROM {visible} s WHERE s.item_id = c.item_id OFFSET 0) s
    WHERE c.depth < :depth AND s.successor_id IS NOT NULL AND s.valid_to <= :now
)
SELECT {candidate}, c.score, :full_score::float8 AS full_score
FROM (SELECT item_id, max(score) AS score FROM step WHERE depth > 0 GROUP BY 1) c, {admitted}, {its_item};
