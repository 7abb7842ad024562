-- name: insert_postings
-- Of the rows of `given`. In the order of the index, neighbouring rows find their page in the processor's cache.
INSERT INTO posting (tenant_id, shard, term, item_id, count, length, corpus)
SELECT :tenant_id::integer, :shard, term, item_id, least(count, 32767), least(words, 32767), corpus
FROM (SELECT item_id, words, corpus, unnest(terms) AS term, unnest(counts) AS count FROM given) p
ORDER BY term, item_id;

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
i.body @> '{"kind": "episodic"}' AS episodic, i.thread_key IS NOT NULL AND right(i.body ->> 'statement', 1) IN ('?', '？', '؟') AS asks

-- name: folded_fact
CASE WHEN :collapses AND s.holds_from <= :now AND :now < s.valid_to THEN s.fact_key END

-- name: admitted
-- The state of the item c.item_id, if the request selects it.
LATERAL (
    SELECT * FROM (SELECT * FROM {visible} s WHERE s.item_id = c.item_id OFFSET 0) s WHERE s.kind = :kind AND {selected}
) s

-- name: postings_after
-- Each is packed as recall/bm25.py reads it: 36 bits of id, 12 of count and 15 of length.
SELECT t.term, (
    SELECT string_agg(int8send((p.item_id - :main_id << 27) + (least(p.count, 4095) << 15) + p.length), '')
    FROM (
        SELECT p.item_id, p.count::integer, p.length FROM posting p
        WHERE p.shard = :shard AND p.term = t.term AND p.item_id > t.after AND p.item_id <= :last_id {corpora?in_corpora}
        ORDER BY p.item_id
    ) p)
FROM unnest(:terms::bigint[], :afters::bigint[]) t (term, after);

-- name: ids_of_subject
SELECT ARRAY(SELECT s.item_id FROM ({of_subject}) s), NULL::bigint[] AS dependents;

-- name: first_admitted
-- The items are checked in the order given, and no further than is needed. They come as JSON, as the driver takes longer
-- to write a long array than PostgreSQL to read it.
SELECT {candidate}, c.score, :full_score::float8 AS full_score
FROM unnest(translate(:ids::json::text, '[]', '{}')::bigint[], translate(:scores::json::text, '[]', '{}')::float8[])
     WITH ORDINALITY c (item_id, score, place), {admitted}, {its_item}
ORDER BY c.place LIMIT :limit;

-- name: posted_terms
-- Those of :terms that some item has, among those that the reader counts.
SELECT t.term FROM unnest(:terms::bigint[]) t (term), LATERAL (
    SELECT FROM {matches_of_term} BETWEEN :main_id AND :end_id LIMIT 1
) p;

-- name: matches_of_term
-- A branch may inherit from a private one, whose corpus its reader does not count but does see.
posting p WHERE p.shard = :shard {inherits?whichever_corpus|readers_corpora} AND p.term = t.term AND p.item_id

-- name: whichever_corpus
AND true

-- name: readers_corpora
{corpora?in_corpora}

-- name: in_corpora
AND corpus = ANY (:corpora::integer[])

-- name: totals_of_corpora
SELECT coalesce(sum(documents), 0)::bigint, coalesce(sum(words), 0)::bigint FROM corpus
WHERE shard = :shard AND space_id = :space_id {corpora?in_corpora} {users?among_users};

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

-- name: newest_vectors
SELECT e.vector FROM embedding e
WHERE e.shard = :shard AND e.item_id BETWEEN :main_id AND :end_id AND e.generation = :generation
ORDER BY e.item_id DESC LIMIT :limit;

-- name: vector_bits
-- In their binary form, bits follow four bytes of length.
SELECT string_agg(int8send(e.item_id), ''), string_agg(substr(bit_send(binary_quantize(halfvec_sub(e.vector, (SELECT :centre::halfvec)))), 5), '')
FROM (
    SELECT e.item_id, e.vector FROM embedding e
    WHERE e.shard = :shard AND e.item_id > :after AND e.item_id <= :until AND e.generation = :generation
    ORDER BY e.item_id
) e;

-- name: nearest_of_some
SELECT {candidate}, 1 - c.distance AS score
FROM (
    SELECT e.item_id, {cosine_distance} AS distance FROM embedding e
    WHERE e.shard = :shard AND e.item_id = ANY (:ids::bigint[]) AND e.generation = :generation
    ORDER BY distance OFFSET 0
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
