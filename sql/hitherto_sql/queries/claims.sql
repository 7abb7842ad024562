-- name: rivals
-- The claims that compete in the slot of one of the states, at a time when one of them holds.
SELECT d.slot, s.name, s.value_key, s.holds_from, s.valid_to
FROM (
    SELECT slot, min(holds_from) AS first, max(valid_to) AS last,
           range_agg(tstzrange(instant(holds_from), instant(valid_to))) AS times
    FROM json_populate_recordset(NULL::state, :states::json) GROUP BY slot
) d, LATERAL (
    SELECT * FROM {visible} s
    WHERE s.slot = d.slot AND s.valid_from < d.last AND s.valid_to > d.first AND s.valid && d.times AND s.competes
    OFFSET 0
) s
ORDER BY s.name;

-- name: premises
-- The claims, and all that they depend on, nearest first. What the reader cannot see does not hold, and leads nowhere.
-- The recursion goes only as far as the limit asks for rows.
WITH RECURSIVE reached (item_id) AS (
    SELECT unnest(:ids::bigint[])
    UNION
    SELECT l.target_id FROM reached r, LATERAL (
        SELECT l.target_id, l.relation FROM link l
        WHERE l.shard = :shard AND l.item_id = r.item_id
          AND (r.item_id IN (SELECT unnest(:ids::bigint[]))
               OR EXISTS (SELECT FROM {visible} s WHERE s.item_id = r.item_id OFFSET 0))
        OFFSET 0
    ) l
    WHERE l.relation = @Relation.DEPENDS_ON AND l.target_id IS NOT NULL
      AND l.target_id NOT IN (SELECT unnest(:judged::bigint[]))
)
SELECT r.item_id,
       EXISTS (SELECT FROM (SELECT * FROM {visible} s WHERE s.item_id = r.item_id OFFSET 0) s
               WHERE s.lifecycle <> @Lifecycle.RETRACTED AND s.holds_from <= :time AND s.valid_to > :time) AS holds,
       (SELECT json_agg(json_build_array(l.relation, l.target_id, NULL, l.ground))
        FROM link l WHERE l.shard = :shard AND l.item_id = r.item_id) AS links
FROM reached r LIMIT :limit;

-- name: past_states
-- Every state that the branch has seen of an item since the purged revision.
SELECT {state_columns} FROM unnest(:branches::bigint[], :caps::bigint[]) b (id, cap), LATERAL (
    SELECT * FROM state s WHERE s.shard = :shard AND s.item_id = :id AND s.branch_id = b.id OFFSET 0
) s
WHERE s.known_from <= b.cap AND s.known_from > :after AND s.known_to > least(:purged, b.cap) AND s.lifecycle <> @Lifecycle.ABSENT
ORDER BY CASE WHEN :newest THEN -s.known_from ELSE s.known_from END LIMIT :limit;

-- name: writes_of_states
SELECT r.operation_id, r.action, r.principal,
       (SELECT {seen_branch_name} FROM (SELECT s.origin_id AS branch_id) t) AS origin
FROM json_populate_recordset(NULL::state, :states::json) WITH ORDINALITY s LEFT JOIN LATERAL (
    SELECT * FROM revision r WHERE r.shard = :shard AND r.branch_id = s.branch_id AND r.revision = s.known_from OFFSET 0
) r ON true
ORDER BY s.ordinality;

-- name: count_citations
-- For thousands of claims: their ids are quicker to send as text, and plain ids quicker to count than rows.
SELECT count(DISTINCT target_id) FILTER (WHERE span_end IS NULL)
       + count(DISTINCT (target_id, span_start, span_end)) FILTER (WHERE span_end IS NOT NULL)
FROM (SELECT * FROM link WHERE shard = :shard AND item_id = ANY (string_to_array(:ids, ',')::bigint[]) OFFSET 0) l
WHERE relation = @Relation.CITES AND ground = 0 AND target_id IS NOT NULL;

-- name: of_facts
SELECT {state_and_item} FROM unnest(:facts::bigint[]) w (fact),
LATERAL (SELECT * FROM {visible} s WHERE s.fact_key = w.fact OFFSET 0) s, {its_item}
ORDER BY s.item_id;

-- name: holding_in_slot
-- At any time from :first to :last.
SELECT {state_columns} FROM {visible} s
WHERE s.slot = :slot AND s.valid_from <= :last AND s.valid_to > :first AND s.holds_from <= :last AND s.holds_from < s.valid_to
  AND s.lifecycle <> @Lifecycle.RETRACTED
ORDER BY s.item_id;

-- name: replacements_of
-- Those in which each claim has the part :relation, oldest first.
SELECT {item_columns} FROM unnest(:ids::bigint[]) w (id),
LATERAL (SELECT * FROM link l WHERE l.shard = :shard AND l.target_id = w.id AND l.relation = :relation OFFSET 0) l,
LATERAL (SELECT * FROM {visible} s WHERE s.item_id = l.item_id OFFSET 0) s, {its_item}
ORDER BY i.item_id;

-- name: ended_by_date
-- The claims of its slot that end where this one starts.
SELECT s.item_id FROM {visible} s
WHERE s.slot = :slot AND s.valid_from < :start AND s.valid_to = :start AND s.successor_id = :id AND s.rule = @Rule.LATER_VALUE
ORDER BY s.name LIMIT :limit;
