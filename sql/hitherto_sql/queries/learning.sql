-- name: utility_of
-- The caller's outcomes that used the item s.item_id, on this branch.
SELECT count(*) FILTER (WHERE success) AS successes, count(*) FILTER (WHERE NOT success) AS failures,
       coalesce(sum(CASE WHEN success THEN 1 ELSE -1 END), 0) / (count(*) + 2)::float8 AS utility
FROM link l, LATERAL (
    SELECT (o.body -> 'success')::boolean AS success FROM item o
    WHERE o.shard = :shard AND o.item_id = l.item_id AND o.owner = :principal
      AND EXISTS (SELECT FROM {visible} v WHERE v.item_id = o.item_id OFFSET 0)
    OFFSET 0
) o
WHERE l.shard = :shard AND l.target_id = s.item_id AND l.relation = @Relation.USED

-- name: pin_of
SELECT * FROM pin p WHERE p.shard = :shard AND p.item_id = s.item_id AND p.branch_id = :branch_id AND p.revision <= :revision OFFSET 0

-- name: usages
SELECT s.item_id, u.*, a.recalls, a.last_recalled_at, p.item_id IS NOT NULL AS pinned, p.reason,
       (SELECT max((SELECT c.created_at FROM item c
                    WHERE c.shard = :shard AND c.item_id = v.correction_id
                      AND c.body @> '{"lifecycle": "active", "stability": "settled"}'))
        FROM state v
        WHERE v.shard = :shard AND v.item_id = s.item_id AND v.branch_id = ANY (:branches::bigint[])
          AND v.known_from <= (:caps::bigint[])[array_position(:branches, v.branch_id)]) AS last_verified_at
FROM unnest(:ids::bigint[]) s (item_id)
CROSS JOIN LATERAL ({utility_of}) u
LEFT JOIN LATERAL ({pin_of}) p ON true
LEFT JOIN LATERAL (
    SELECT * FROM access a
    WHERE a.shard = :shard AND a.item_id = s.item_id AND a.branch_id = :branch_id AND a.principal = :principal OFFSET 0
) a ON true;

-- name: put_pin
INSERT INTO pin (tenant_id, shard, item_id, branch_id, revision, reason)
VALUES (:tenant_id, :shard, :id, :branch_id, :revision, :reason)
ON CONFLICT (item_id, branch_id, tenant_id, shard) DO UPDATE SET reason = excluded.reason;

-- name: delete_pin
DELETE FROM pin WHERE shard = :shard AND item_id = :id AND branch_id = :branch_id;

-- name: count_accesses
INSERT INTO access (tenant_id, shard, item_id, branch_id, principal, recalls, last_recalled_at)
SELECT :tenant_id::integer, :shard, unnest(:ids::bigint[]), :branch_id::bigint, :principal::text, 1, :at::bigint
ON CONFLICT (item_id, branch_id, principal, tenant_id, shard)
DO UPDATE SET recalls = access.recalls + 1, last_recalled_at = excluded.last_recalled_at;

-- name: outcome_page
WHERE s.item_id < :before AND (:task_id::text IS NULL OR
    (SELECT i.body ->> 'task_id' FROM item i WHERE i.shard = :shard AND i.item_id = s.item_id) = :task_id)
ORDER BY s.item_id DESC LIMIT :limit

-- name: outcomes_of_space
SELECT s.item_id FROM (SELECT * FROM {visible} s WHERE s.kind = @Kind.OUTCOME OFFSET 0) s {outcome_page};

-- name: outcomes_of_claim
SELECT s.item_id FROM (
    SELECT s.* FROM link l, LATERAL (SELECT * FROM {visible} s WHERE s.item_id = l.item_id OFFSET 0) s
    WHERE l.shard = :shard AND l.target_id = :id AND l.relation = @Relation.USED OFFSET 0
) s {outcome_page};

-- name: brief_candidates
-- With their restatements, as a fact is shown by the earliest.
SELECT s.* FROM (SELECT DISTINCT s.fact_key FROM ({worth_a_brief}) c, {admitted}) f,
LATERAL (SELECT * FROM {visible} s WHERE s.fact_key = f.fact_key OFFSET 0) s WHERE {selected}

-- name: worth_a_brief
SELECT p.item_id FROM pin p WHERE p.shard = :shard AND p.branch_id = :branch_id
UNION
SELECT l.target_id FROM (
    SELECT p.item_id FROM (SELECT :outcome_term::bigint AS term) t, LATERAL ({newest_of_term}) p
    WHERE (SELECT o.owner FROM item o WHERE o.shard = :shard AND o.item_id = p.item_id) = :principal LIMIT :newest
) o, LATERAL (SELECT l.target_id FROM link l WHERE l.shard = :shard AND l.item_id = o.item_id OFFSET 0) l
UNION
SELECT c.item_id FROM unnest(:kind_terms::bigint[]) t (term), LATERAL (
    SELECT c.item_id FROM ({newest_of_term}) c, {admitted}
    WHERE :doubtful OR (NOT s.provisional AND s.lifecycle <> @Lifecycle.DISPUTED) LIMIT :newest
) c

-- name: newest_of_term
SELECT p.item_id FROM posting p WHERE p.shard = :shard AND p.term = t.term AND p.item_id BETWEEN :main_id AND :end_id
ORDER BY p.item_id DESC OFFSET 0

-- name: of_subject_or_space
{subject_keys?of_subject|of_space}

-- name: brief
-- A tier is worth 2, more than being settled and any utility together; a pin outweighs every tier.
WITH matches AS (
    SELECT s.item_id, s.name, s.fact_key, s.valid_from, s.dependent, i.subject,
           (p.item_id IS NOT NULL)::integer * 8 + (NOT s.provisional AND s.lifecycle <> @Lifecycle.DISPUTED)::integer * 0.5 + u.utility / 2
           + CASE WHEN i.kind IN ('constraint', 'preference') THEN 7 WHEN i.kind IN ('procedural', 'lesson') THEN 5
                  WHEN i.kind IN ('decision', 'semantic') THEN 3 ELSE 1 END AS score
    FROM ({kind_terms?brief_candidates|of_subject_or_space}) s
    CROSS JOIN LATERAL (
        SELECT i.body ->> 'subject' AS subject, coalesce(i.body ->> 'kind', 'semantic') AS kind
        FROM item i WHERE i.shard = :shard AND i.item_id = s.item_id OFFSET 0
    ) i
    CROSS JOIN LATERAL ({utility_of}) u
    LEFT JOIN LATERAL ({pin_of}) p ON true
    WHERE p.item_id IS NOT NULL OR :doubtful OR (NOT s.provisional AND s.lifecycle <> @Lifecycle.DISPUTED)
),
facts AS (SELECT DISTINCT ON (fact_key) * FROM matches ORDER BY fact_key, score DESC, valid_from, name),
subjects AS (SELECT subject, count(*) AS memories FROM facts GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT :subjects)
SELECT {state_and_item}, page.score, (SELECT count(*) FROM facts) AS facts, (SELECT count(*) FROM matches) AS scanned,
       (SELECT json_agg(json_build_array(subject, memories)) FROM subjects) AS subjects,
       CASE WHEN row_number() OVER () = 1 THEN (SELECT array_agg(item_id) FROM matches WHERE dependent) END AS dependents
FROM (SELECT * FROM facts ORDER BY score DESC, item_id DESC LIMIT :limit) page,
LATERAL (SELECT * FROM {visible} s WHERE s.item_id = page.item_id OFFSET 0) s, {its_item}
ORDER BY page.score DESC, page.item_id DESC;

-- name: surroundings
-- For each claim: those that restate it, if it is the first of them here, and the links that lead nowhere.
SELECT CASE WHEN c.ordinality = min(c.ordinality) OVER (PARTITION BY c.fact_key) THEN ARRAY(
           SELECT s.name FROM (SELECT * FROM {visible} s WHERE s.fact_key = c.fact_key OFFSET 0) s
           WHERE s.lifecycle <> @Lifecycle.RETRACTED AND s.holds_from <= :now AND s.valid_to > :now
           ORDER BY s.name LIMIT :most) END AS restatements,
       ARRAY(
           SELECT DISTINCT s.name FROM link l
           LEFT JOIN LATERAL (SELECT * FROM {visible} s WHERE s.item_id = l.target_id OFFSET 0) s ON true
           WHERE l.shard = :shard AND l.item_id = c.item_id AND l.relation <> @Relation.SUPERSEDES
             AND (l.target_id IS NULL OR s.lifecycle = @Lifecycle.RETRACTED)) AS dangling
FROM json_populate_recordset(NULL::state, :states::json) WITH ORDINALITY c
ORDER BY c.ordinality;

-- name: statistics
SELECT i.kind, i.producer, s.lifecycle, CASE WHEN s.provisional THEN 'provisional' ELSE 'settled' END AS stability,
       count(*) AS memories, count(p.item_id) AS pinned
FROM (SELECT * FROM {visible} s WHERE s.kind = @Kind.CLAIM OFFSET 0) s
CROSS JOIN LATERAL (
    SELECT coalesce(i.body ->> 'kind', 'semantic') AS kind, coalesce(i.body ->> 'producer', 'external') AS producer
    FROM item i WHERE i.shard = :shard AND i.item_id = s.item_id OFFSET 0
) i
LEFT JOIN LATERAL ({pin_of}) p ON true
GROUP BY 1, 2, 3, 4;
