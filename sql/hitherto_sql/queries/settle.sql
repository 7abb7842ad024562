-- name: claim_facts
-- What the rules need to know of the claim s.item_id, whose latest correction is s.correction_id.
SELECT i.body ->> 'predicate' AS predicate, (i.body -> 'valid_to')::bigint AS asserted_end,
       i.body ->> 'modality' AS modality, i.body ->> 'role' AS role, i.body ->> 'stability' AS stability,
       (i.body -> 'only_targets')::boolean AS only_targets,
       i.revision AS item_revision,
       (SELECT array_remove(array_agg(l.target_id), NULL) FROM link l
        WHERE l.shard = :shard AND l.item_id = i.item_id AND l.relation = @Relation.SUPERSEDES) AS supersedes,
       (SELECT json_agg(json_build_array(
                   o.item_id, o.name, coalesce((o.body -> 'valid_from')::bigint, -forever()),
                   CASE WHEN o.kind = @Kind.END_MARK THEN o.revision END,
                   EXISTS (SELECT FROM {visible} v WHERE v.item_id = o.item_id AND v.lifecycle <> @Lifecycle.RETRACTED OFFSET 0)))
        FROM link l, LATERAL (SELECT * FROM item o WHERE o.shard = :shard AND o.item_id = l.item_id OFFSET 0) o
        WHERE l.shard = :shard AND l.target_id = i.item_id AND l.relation = @Relation.SUPERSEDES) AS superseders,
       {ranked?claim_sources|no_facts} AS sources,
       (SELECT json_build_array(
                   c.body -> 'lifecycle', c.body -> 'stability', c.revision, c.body -> 'ends_at', c.body -> 'starts_at')
        FROM item c WHERE c.shard = :shard AND c.item_id = s.correction_id) AS correction,
       {replacing?claim_replacements|no_facts} AS replacements
FROM item i WHERE i.shard = :shard AND i.item_id = s.item_id OFFSET 0

-- name: claim_sources
(SELECT json_agg(json_build_array(
                      coalesce(e.body ->> 'source_id', e.name), e.owner, coalesce(e.body ->> 'producer', 'external')))
           FROM link l, LATERAL (SELECT * FROM item e WHERE e.shard = :shard AND e.item_id = l.target_id OFFSET 0) e
           WHERE l.shard = :shard AND l.item_id = i.item_id AND l.relation = @Relation.CITES)

-- name: claim_replacements
(SELECT json_agg(json_build_array(
            r.item_id, r.revision, r.body -> 'ends_at', EXISTS (SELECT FROM {visible} v WHERE v.item_id = r.item_id OFFSET 0),
            sides.ids[1], sides.ids[2], (SELECT n.name FROM item n WHERE n.shard = :shard AND n.item_id = sides.ids[2]),
            EXISTS (SELECT FROM {visible} v WHERE v.item_id = sides.ids[2] AND v.lifecycle <> @Lifecycle.RETRACTED OFFSET 0)))
 FROM link l, LATERAL (SELECT * FROM item r WHERE r.shard = :shard AND r.item_id = l.item_id OFFSET 0) r, LATERAL (
     SELECT array_agg(k.target_id ORDER BY k.position) AS ids FROM link k WHERE k.shard = :shard AND k.item_id = r.item_id
 ) sides
 WHERE l.shard = :shard AND l.target_id = i.item_id AND l.relation IN (@Relation.REPLACED, @Relation.SUCCESSOR))

-- name: no_facts
NULL::json

-- name: facts_by_item
SELECT s.item_id, facts.*
FROM unnest(:ids::bigint[], :corrections::bigint[]) s (item_id, correction_id), LATERAL ({claim_facts}) facts;

-- name: slot_windows
-- The claims in each window (see reconcile/window.py). A window from "no start" is the whole slot,
-- competing or not. Any other reaches back to the undated claims too, so that the caller finds them.
SELECT {state_columns}, facts.*, reach.loaded_to
FROM unnest(:slots::bigint[], :firsts::bigint[], :lasts::bigint[], :aheads::integer[]) w (slot, first, last, ahead),
LATERAL (
    SELECT coalesce(min(later.valid_from), forever()) AS loaded_to
    FROM unnest(:branches::bigint[]) b (id), LATERAL (
        SELECT s.valid_from FROM {visible} s
        WHERE s.slot = w.slot AND s.branch_id = b.id AND s.valid_from > w.last AND s.competes
        ORDER BY s.valid_from OFFSET w.ahead LIMIT 1
    ) later
) reach,
LATERAL (
    SELECT * FROM {visible} s
    WHERE s.slot = w.slot AND s.valid_from > -forever() AND s.valid_from <= reach.loaded_to
      AND s.valid_to >= w.first AND (s.competes OR w.first = -forever())
    UNION ALL
    SELECT * FROM {visible} s
    WHERE s.slot = w.slot AND s.valid_from = -forever() AND (s.competes OR w.first = -forever())
    OFFSET 0
) s,
LATERAL ({claim_facts}) facts;
