-- name: naming_reached
-- The entities and aliases that bear on some names: on to what those lead to (leg 0), back to all that leads there
-- (leg 1), and on again (leg 2), which shows whether an alias is shared. It goes no further, so that shared aliases
-- do not chain a whole space together.
WITH RECURSIVE reached (key, leg, item_id) AS (
    SELECT unnest(:keys::bigint[]), 0, NULL::bigint
    UNION
    SELECT e.* FROM reached r, LATERAL (
        SELECT s.object_key, CASE WHEN r.leg = 0 THEN 0 ELSE 2 END, s.item_id FROM {ever?any_state|visible} s
        WHERE s.subject_key = r.key {users?among_users}
        UNION ALL
        SELECT s.subject_key, 1, s.item_id FROM {ever?any_state|visible} s WHERE r.leg < 2 AND s.object_key = r.key {users?among_users}
        OFFSET 0
    ) e
)
SELECT DISTINCT item_id FROM reached

-- name: any_state
(SELECT * FROM state WHERE shard = :shard {of_this_space})

-- name: naming_around
SELECT {item_columns} FROM item i WHERE i.shard = :shard AND i.item_id = ANY (ARRAY({naming_reached}));

-- name: naming_on_branches
-- For each item: the open branches that have it as their own, and whether an open fork inherits it from the past.
SELECT c.id AS item_id, h.* FROM unnest(:ids::bigint[]) c (id), LATERAL (
    SELECT array_agg(s.branch_id) FILTER (WHERE s.known_to = forever() AND (s.branch_id = :main_id OR EXISTS (
               SELECT FROM ({open_branches}) b WHERE b.branch_id + 0 = s.branch_id))) AS branches,
           bool_or(EXISTS (
               SELECT FROM ({open_branches}) b, unnest(b.ancestors, b.caps) a (id, cap)
               WHERE a.id = s.branch_id AND int8range(s.known_from, s.known_to) @> a.cap)) AS inherited
    FROM state s WHERE s.shard = :shard AND s.item_id = c.id AND s.lifecycle <> @Lifecycle.ABSENT
) h;

-- name: under_keys
SELECT * FROM {visible} s WHERE s.subject_key = ANY (:subjects::bigint[]) {users?among_users}
UNION ALL
SELECT * FROM {visible} s WHERE s.object_key = ANY (:objects::bigint[]) {users?among_users}
OFFSET 0

-- name: claims_under_keys
SELECT DISTINCT ON (s.item_id) {state_columns} FROM ({under_keys}) s WHERE s.item_id > :after ORDER BY s.item_id LIMIT :limit;

-- name: readers_of_keys
SELECT DISTINCT s.reader FROM ({under_keys}) s;

-- name: marks_in_slots
SELECT {state_columns},
       (SELECT f.slot FROM state f WHERE f.shard = :shard AND f.item_id = s.item_id ORDER BY f.known_from LIMIT 1) AS first_slot,
       EXISTS (SELECT FROM {visible} o WHERE o.slot = w.slot AND o.kind + 0 = @Kind.CLAIM AND o.item_id <> ALL (:moving::bigint[]) OFFSET 0) AS others_stay
FROM unnest(:slots::bigint[]) w (slot), LATERAL (SELECT * FROM {visible} s WHERE s.slot = w.slot AND s.kind + 0 = @Kind.END_MARK OFFSET 0) s;
