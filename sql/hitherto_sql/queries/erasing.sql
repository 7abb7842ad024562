-- name: items_by_term
SELECT item_id FROM posting p WHERE shard = :shard AND term = :term AND item_id > :after AND item_id < :end_id
  AND (:until::bigint IS NULL OR (SELECT i.created_at FROM item i WHERE i.shard = :shard AND i.item_id = p.item_id) <= :until)
AND (:only_of::text IS NULL AND :of_user::bigint = 0 OR (
      SELECT (:only_of IS NULL OR i.private AND i.owner = :only_of) AND :of_user IN (0, i.user_key)
      FROM item i WHERE i.shard = :shard AND i.item_id = p.item_id))
ORDER BY item_id LIMIT :limit;

-- name: items_by_terms
SELECT p.item_id FROM unnest(:terms::bigint[]) t (term), LATERAL (
    SELECT item_id FROM posting p
    WHERE p.shard = :shard AND p.term = t.term AND p.item_id BETWEEN :main_id AND :end_id OFFSET 0
) p;

-- name: spaces_with_terms
SELECT DISTINCT t.space_id FROM unnest(:spaces::bigint[], :terms::bigint[]) t (space_id, term), LATERAL (
    SELECT FROM posting p WHERE p.shard = :shard AND p.term = t.term
      AND p.item_id BETWEEN t.space_id << 36 AND (t.space_id + 1 << 36) - 1 LIMIT 1
) p;

-- name: spaces_importing
SELECT DISTINCT space_id FROM job WHERE space_id = ANY (:ids::integer[]) AND kind = 'import' AND phase <> 'succeeded';

-- name: idle_spaces
SELECT {space_columns} FROM space WHERE space_id = ANY (:ids::integer[]) AND name IS NOT NULL FOR SHARE SKIP LOCKED;

-- name: existing_items
SELECT item_id FROM item WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND kind <> @Kind.END_MARK;

-- name: content_after
SELECT i.item_id, i.uid, i.kind, i.name, i.body, i.created_at,
       ARRAY(SELECT p.reason FROM pin p WHERE p.shard = :shard AND p.item_id = i.item_id) AS pin_reasons
FROM item i WHERE i.shard = :shard AND i.item_id > :after AND i.item_id < :end_id
ORDER BY i.item_id LIMIT :limit;

-- name: doom
-- A mark has the id of the claim that it replaced, which may be on the list already.
INSERT INTO doomed (tenant_id, shard, job_id, item_id, cause)
SELECT :tenant_id::integer, :shard, :job_id::bigint, unnest(:ids::bigint[]), :cause::smallint
ON CONFLICT (job_id, item_id, tenant_id, shard) DO UPDATE SET cause = @Cause.LAST_MARK, done = false
WHERE excluded.cause = @Cause.LAST_MARK AND doomed.cause <> @Cause.LAST_MARK
RETURNING 1;

-- name: waiting_doomed
SELECT item_id, cause FROM doomed WHERE shard = :shard AND job_id = :job_id AND NOT done ORDER BY item_id LIMIT :limit;

-- name: roles_in_slots
-- The slots that each claim has been in, and has competed in. If it ended another, in any state that is kept: whether only by naming it.
-- Only a claim that competed can have ended one that it does not name, so the slot of all notes is never read.
WITH claims AS MATERIALIZED (
    SELECT c.id AS item_id, s.* FROM unnest(:ids::bigint[]) c (id), LATERAL (
        SELECT array_agg(DISTINCT s.slot) AS slots, array_agg(DISTINCT s.slot) FILTER (WHERE s.competes) AS competed_in
        FROM state s WHERE s.shard = :shard AND s.item_id = c.id
    ) s
), ended AS MATERIALIZED (
    SELECT successor_id, bool_and(rule <> @Rule.LATER_VALUE) AS only_targets FROM (
        SELECT s.* FROM (SELECT DISTINCT unnest(competed_in) AS slot FROM claims WHERE :with_endings) w,
        LATERAL (SELECT s.successor_id, s.rule {in_the_slot} OFFSET 0) s
        UNION ALL
        SELECT s.* FROM claims c,
        LATERAL (SELECT * FROM link l WHERE l.shard = :shard AND l.item_id = c.item_id AND l.relation = @Relation.SUPERSEDES OFFSET 0) l,
        LATERAL (SELECT s.successor_id, s.rule FROM state s WHERE s.shard = :shard AND s.item_id = l.target_id OFFSET 0) s
    UNION ALL
        SELECT s.* FROM claims c,
        LATERAL (SELECT * FROM link l WHERE l.shard = :shard AND l.target_id = c.item_id AND l.relation = @Relation.SUCCESSOR OFFSET 0) l,
        LATERAL (SELECT s.successor_id, s.rule FROM state s WHERE s.shard = :shard AND s.item_id = {replaced_by_link} OFFSET 0) s
    ) s
    WHERE successor_id IS NOT NULL GROUP BY 1
)
SELECT c.item_id, (SELECT only_targets FROM ended WHERE successor_id = c.item_id) AS only_targets,
       coalesce(c.slots, '{}') AS slots, coalesce(c.competed_in, '{}') AS competed_in
FROM claims c;

-- name: replaced_by_link
-- The claim that is ended by the replacement which has the link l.
(SELECT k.target_id FROM link k WHERE k.shard = :shard AND k.item_id = l.item_id AND k.position = 0)

-- name: links_to
SELECT l.* FROM unnest(:ids::bigint[]) c (id), LATERAL (
    SELECT l.item_id, l.position, l.relation, l.target_id, l.note FROM link l WHERE l.shard = :shard AND l.target_id = c.id OFFSET 0
) l
WHERE NOT (l.relation IN (@KEPT_FOR_MARKS) AND c.id = ANY (:marks::bigint[])) LIMIT :limit;

-- name: unlinked_copies
-- The claims that repeat all of the evidence that they cite. A few words within a longer text are no copy.
SELECT DISTINCT c.item_id FROM unnest(:ids::bigint[]) w (id), LATERAL (
    SELECT e.body ->> 'text' AS text, coalesce(length(e.body ->> 'author') + 2, 0) AS lead
    FROM item e WHERE e.shard = :shard AND e.item_id = w.id OFFSET 0
) e, LATERAL (
    SELECT l.item_id FROM link l WHERE l.shard = :shard AND l.target_id = w.id AND l.relation = @Relation.CITES AND NOT l.note OFFSET 0
) l, LATERAL (
    SELECT * FROM item c WHERE c.shard = :shard AND c.item_id = l.item_id OFFSET 0
) c
WHERE (strpos(c.body ->> 'statement', e.text) > 0 OR strpos(c.body ->> 'value', e.text) > 0)
  AND length(e.text) >= least(24, (length(c.body ->> 'statement') - e.lead) / 2)
  AND (w.id = ANY (:selected::bigint[]) OR c.body ->> 'predicate' = 'note');

-- name: uncited
SELECT c.id FROM unnest(:ids::bigint[]) c (id)
WHERE NOT EXISTS (SELECT FROM link l WHERE l.shard = :shard AND l.target_id = c.id OFFSET 0);

-- name: blank_link
UPDATE link SET target_id = NULL, span_start = NULL, span_end = NULL
WHERE shard = :shard AND item_id = :id AND position = :position;

-- name: rekey_items
UPDATE item SET digest = sha256(digest || :noise::bytea), thread_key = NULL, position = NULL, author_key = NULL
WHERE shard = :shard AND item_id = ANY (:ids::bigint[]);

-- name: record_erased
WITH listed AS (
    INSERT INTO ledger (tenant_id, uid, what, space_uid, key)
    SELECT :tenant_id::integer, e.uid, 'item', :space_uid::uuid, e.key FROM unnest(:uids::uuid[], :keys::bigint[]) e (uid, key)
    ON CONFLICT DO NOTHING
)
UPDATE doomed d SET done = true, terms = (SELECT i.terms FROM item i WHERE i.shard = :shard AND i.item_id = d.item_id)
WHERE d.shard = :shard AND d.job_id = :job_id AND d.item_id = ANY (:ids::bigint[]);

-- name: insert_tombstones
WITH added AS (
    INSERT INTO tombstone (tenant_id, shard, space_id, key)
    SELECT :tenant_id::integer, :shard, :space_id::integer, unnest(:keys::bigint[]) ON CONFLICT DO NOTHING RETURNING key
)
INSERT INTO ledger (tenant_id, uid, what, space_uid, key)
SELECT :tenant_id, gen_random_uuid(), 'tombstone', :space_uid, key FROM added WHERE :in_ledger;

-- name: find_tombstones
SELECT key FROM tombstone WHERE shard = :shard AND space_id = :space_id AND key = ANY (:keys::bigint[]);

-- name: mark_states
UPDATE state SET kind = @Kind.END_MARK, name = '', reader = NULL, user_key = 0, subject_key = NULL, object_key = NULL, value_key = NULL, fact_key = NULL,
                 dependent = false, holds_from = valid_from, valid_to = valid_from, successor_id = NULL, rule = @Rule.NONE,
                 lifecycle = CASE WHEN lifecycle IN (@Lifecycle.ABSENT, @Lifecycle.RETRACTED) THEN lifecycle ELSE @Lifecycle.ACTIVE END,
                 competes = competes AND item_id <> ALL (:idle::bigint[])
WHERE shard = :shard AND item_id = ANY (:ids::bigint[]);

-- name: corrections_of
SELECT item_id FROM link WHERE shard = :shard AND target_id = ANY (:ids::bigint[]) AND relation IN (@Relation.CORRECTS, @Relation.REPLACED, @Relation.SUCCESSOR);

-- name: strip_reasons
WITH corrections AS (
    UPDATE item SET body = body - 'reason'
    WHERE shard = :shard AND item_id = ANY (:ids::bigint[]) AND kind IN (@JUDGEMENTS, @Kind.ALIAS) AND body ? 'reason' RETURNING 1
), pins AS (
    UPDATE pin SET reason = NULL WHERE shard = :shard AND item_id = ANY (:ids) AND reason IS NOT NULL RETURNING item_id
), listed AS (
    INSERT INTO ledger (tenant_id, uid, what, space_uid)
    SELECT tenant_id, uid, 'reason', :space_uid::uuid FROM item WHERE shard = :shard AND item_id = ANY (:ids)
    ON CONFLICT DO NOTHING
)
SELECT (SELECT count(*) FROM corrections) AS corrections, (SELECT count(DISTINCT item_id) FROM pins) AS pin_reasons;

-- name: in_the_slot
FROM state s WHERE s.shard = :shard AND s.slot = w.slot AND s.item_id >> 36 = :space_id::integer

-- name: lone_marks
-- In :slots, and in those of the items :ids. One that still ends a claim by a replacement is not alone.
SELECT DISTINCT m.item_id FROM (
    SELECT unnest(:slots::bigint[]) AS slot
    UNION SELECT (SELECT s.slot FROM state s WHERE s.shard = :shard AND s.item_id = c.id LIMIT 1) FROM unnest(:ids::bigint[]) c (id)
) w, LATERAL (
    SELECT s.item_id {in_the_slot} AND NOT EXISTS (SELECT {in_the_slot} AND s.kind + 0 = @Kind.CLAIM OFFSET 0) OFFSET 0
) m
WHERE NOT EXISTS (
    SELECT FROM link l WHERE l.shard = :shard AND l.target_id = m.item_id AND l.relation = @Relation.SUCCESSOR
      AND {replaced_by_link} IS NOT NULL OFFSET 0);

-- name: slots_of_item
SELECT DISTINCT slot FROM state WHERE shard = :shard AND item_id = :id;

-- name: unsettle_slots
INSERT INTO unsettled (tenant_id, shard, space_id, revision, slot)
SELECT :tenant_id::integer, :shard, :space_id::integer, :at::bigint, w.slot FROM unnest(:slots::bigint[]) w (slot)
WHERE EXISTS (SELECT {in_the_slot} AND s.kind + 0 = @Kind.CLAIM OFFSET 0)
ON CONFLICT DO NOTHING;

-- name: unsettled_after
SELECT slot FROM unsettled WHERE shard = :shard AND space_id = :space_id AND revision = :at AND slot > :after
ORDER BY slot LIMIT :limit;

-- name: unsettled_since
SELECT DISTINCT slot FROM unsettled WHERE shard = :shard AND space_id = :space_id AND revision > :since;

-- name: date_unsettled
WITH moved AS (
    DELETE FROM unsettled WHERE shard = :shard AND space_id = :space_id AND revision = :at AND :at <> :until::bigint RETURNING slot
)
INSERT INTO unsettled (tenant_id, shard, space_id, revision, slot)
SELECT :tenant_id::integer, :shard, :space_id, :until, slot FROM moved ON CONFLICT DO NOTHING;

-- name: next_open_branch
SELECT branch_id FROM branch WHERE shard = :shard AND branch_id > :after AND branch_id < :end_id AND status = 'open'
ORDER BY branch_id LIMIT 1;

-- name: abandon_doomed
DELETE FROM doomed WHERE shard = :shard AND job_id = :job_id;

-- name: verify_doomed
DELETE FROM doomed d WHERE d.shard = :shard AND d.job_id = :job_id AND d.item_id = ANY (ARRAY(
    SELECT item_id FROM doomed WHERE shard = :shard AND job_id = :job_id LIMIT :limit))
RETURNING
    EXISTS (SELECT FROM item t WHERE t.shard = :shard AND t.item_id = d.item_id AND t.kind <> @Kind.END_MARK OFFSET 0)
    OR EXISTS (SELECT FROM state t WHERE t.shard = :shard AND t.item_id = d.item_id AND t.kind <> @Kind.END_MARK OFFSET 0)
    OR EXISTS (SELECT FROM link t WHERE t.shard = :shard AND t.item_id = d.item_id AND t.relation <> @Relation.SUPERSEDES OFFSET 0)
    OR EXISTS (SELECT FROM embedding t WHERE t.shard = :shard AND t.item_id = d.item_id OFFSET 0)
    OR EXISTS (SELECT FROM hint t WHERE t.shard = :shard AND t.item_id = d.item_id OFFSET 0)
    OR EXISTS (SELECT FROM hint t WHERE t.shard = :shard AND t.newer_id = d.item_id OFFSET 0)
    OR EXISTS (SELECT FROM pin t WHERE t.shard = :shard AND t.item_id = d.item_id OFFSET 0)
    OR EXISTS (SELECT FROM access t WHERE t.shard = :shard AND t.item_id = d.item_id OFFSET 0)
    OR EXISTS (SELECT FROM posting t WHERE t.shard = :shard AND t.item_id = d.item_id AND t.term = ANY (d.terms) OFFSET 0)
    AS left_over;

-- name: staged_of_space
SELECT s.* FROM (
    SELECT job_id FROM job WHERE space_id = :space_id AND kind = 'import' AND phase <> 'succeeded' AND job_id >= :job
    ORDER BY job_id OFFSET 0
) j, LATERAL (
    SELECT s.job_id, s.line, s.body FROM staged s
    WHERE s.shard = :shard AND s.job_id = j.job_id AND s.line > CASE WHEN j.job_id = :job THEN :after::bigint ELSE 0 END
    ORDER BY s.line LIMIT :limit
) s
ORDER BY j.job_id, s.line LIMIT :limit;

-- name: restage_line
UPDATE staged SET body = :body WHERE shard = :shard AND job_id = :job AND line = :line;

-- name: branch_name
coalesce((SELECT b.name FROM branch b WHERE b.shard = :shard AND b.branch_id = t.branch_id), '')

-- name: item_details
-- A vector that was made from a text says nothing more than the text.
SELECT c.id AS item_id,
       (SELECT json_agg(json_build_array({branch_name}, t.recorded_at, t.lifecycle, t.valid_to) ORDER BY t.known_from)
        FROM state t WHERE t.shard = :shard AND t.item_id = c.id) AS states,
       ARRAY(SELECT t.reason FROM pin t WHERE t.shard = :shard AND t.item_id = c.id) AS pins,
       (SELECT sum(t.recalls)::bigint FROM access t WHERE t.shard = :shard AND t.item_id = c.id) AS uses,
       (SELECT to_json(t.vector::real[]) FROM embedding t
        WHERE t.shard = :shard AND t.item_id = c.id AND c.id = ANY (:without_text::bigint[]) LIMIT 1) AS embedding
FROM unnest(:ids::bigint[]) c (id);
