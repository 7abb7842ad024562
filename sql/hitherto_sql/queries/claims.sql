-- name: conflicts
SELECT d.item_id, (rivals.names)[1 : :most] AS names, coalesce(cardinality(rivals.names), 0) AS total
FROM json_populate_recordset(NULL::state, :states::json) d, LATERAL (
    SELECT array_agg(s.name ORDER BY s.name) AS names FROM {visible} s
    WHERE s.slot = d.slot AND s.valid_from < d.valid_to AND s.valid_to > d.holds_from
      AND s.valid && tstzrange(instant(d.holds_from), instant(d.valid_to))
      AND s.competes AND s.value_key <> d.value_key AND d.holds_from < d.valid_to
) rivals;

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
