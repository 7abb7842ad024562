-- name: all_configurations
SELECT generation, config, settled_revision FROM configuration WHERE shard = :shard AND space_id = :space_id ORDER BY generation;

-- name: all_branches
{space_branches} ORDER BY created_revision;

-- name: claim_in_slot
(SELECT s.item_id {in_the_slot} AND s.kind + 0 = @Kind.CLAIM AND s.known_from <= :revision LIMIT 1)

-- name: state_in_slot
-- Of a claim, in the slot of the state m.
(SELECT json_build_array(s.item_id, s.branch_id, s.known_from) FROM (SELECT m.slot) w, LATERAL (
    SELECT * {in_the_slot} AND s.kind + 0 = @Kind.CLAIM AND s.known_from <= :revision LIMIT 1) s)

-- name: all_naming
SELECT body ->> 'entity' FROM item WHERE shard = :shard AND item_id BETWEEN :main_id AND :end_id AND kind IN (@NAMING)
UNION
SELECT body ->> 'name' FROM item WHERE shard = :shard AND item_id BETWEEN :main_id AND :end_id AND kind = @Kind.ALIAS;

-- name: slot_at
SELECT slot FROM state WHERE shard = :shard AND item_id = :id AND branch_id = :branch AND known_from = :at;

-- name: archive_items
-- A state that was closed after the export's revision was still open then.
SELECT {item_columns},
       (SELECT json_agg(to_jsonb(m) - 'valid' || jsonb_build_object(
                   'known_to', CASE WHEN m.known_to > :revision THEN forever() ELSE m.known_to END,
                   'slot_at', CASE WHEN :marks THEN {state_in_slot} END))
        FROM state m WHERE m.shard = :shard AND m.item_id = i.item_id AND m.known_from <= :revision) AS states,
       to_json(ARRAY(SELECT e.vector::real[] FROM embedding e
                     WHERE e.shard = :shard AND e.item_id = i.item_id AND e.generation = :generation ORDER BY e.part)) AS vectors,
       (SELECT json_agg(json_build_array(p.branch_id, p.revision, p.reason))
        FROM pin p WHERE p.shard = :shard AND p.item_id = i.item_id AND p.revision <= :revision) AS pins,
       (SELECT json_agg(json_build_array(a.branch_id, a.principal, a.recalls, a.last_recalled_at))
        FROM access a WHERE a.shard = :shard AND a.item_id = i.item_id) AS accesses,
       to_json(ARRAY(
           SELECT json_build_array(h.item_id, h.newer_id, h.score) FROM hint h
           WHERE h.shard = :shard AND h.item_id = i.item_id AND h.newer_id + 0 < i.item_id
           UNION ALL
           SELECT json_build_array(h.item_id, h.newer_id, h.score) FROM hint h
           WHERE h.shard = :shard AND h.newer_id = i.item_id AND h.item_id + 0 < i.item_id)) AS hints
FROM item i WHERE i.shard = :shard AND i.item_id > :after AND i.item_id <= :until AND (i.kind = @Kind.END_MARK) = :marks
ORDER BY i.item_id;

-- name: archive_revisions
SELECT branch_id, revision, created_at, operation_id, action, principal, change_kinds, change_items
FROM revision WHERE shard = :shard AND space_id = :space_id AND created_at > :after AND revision + 0 <= :revision
ORDER BY created_at LIMIT :limit;

-- name: archive_unsettled
SELECT w.revision, {claim_in_slot} AS slot_of FROM unsettled w
WHERE w.shard = :shard AND w.space_id = :space_id AND w.revision > :after AND w.revision <= :revision
ORDER BY w.revision FETCH FIRST (:limit::bigint) ROWS WITH TIES;

-- name: archive_tombstones
SELECT key FROM tombstone WHERE shard = :shard AND space_id = :space_id AND key > :after ORDER BY key LIMIT :limit;

-- name: restore_space
UPDATE space SET owner = :owner, created_at = :created_at, config = :config, generation = :generation, revision = :revision,
                 revised_at = :revised_at, last_id = :last_id, purged_revision = :purged_revision, purged_at = :purged_at,
                 vectors = :vectors
WHERE space_id = :space_id;

-- name: insert_configurations
INSERT INTO configuration (tenant_id, shard, space_id, generation, config, settled_revision)
SELECT :tenant_id::integer, :shard, :space_id::integer, generation, config, settled_revision
FROM json_populate_recordset(NULL::configuration, :rows::json);

-- name: insert_revisions
INSERT INTO revision (tenant_id, shard, space_id, branch_id, revision, created_at, operation_id, action, principal,
                      change_kinds, change_items)
SELECT :tenant_id::integer, :shard, :space_id::integer, branch_id, revision, created_at, operation_id, action, principal,
       change_kinds, change_items
FROM json_populate_recordset(NULL::revision, :rows::json);

-- name: insert_uses
WITH pins AS (
    INSERT INTO pin (tenant_id, shard, item_id, branch_id, revision, reason)
    SELECT :tenant_id::integer, :shard, p[0]::bigint, p[1]::bigint, p[2]::bigint, p ->> 3 FROM jsonb_array_elements(:pins::jsonb) p
)
INSERT INTO access (tenant_id, shard, item_id, branch_id, principal, recalls, last_recalled_at)
SELECT :tenant_id, :shard, a[0]::bigint, a[1]::bigint, a ->> 2, a[3]::bigint, a[4]::bigint
FROM jsonb_array_elements(:accesses::jsonb) a;

-- name: link_notes
CALL link_notes(:shard, :first_id, :last_id::bigint + 1);

-- name: publish_space
WITH kept AS (DELETE FROM job WHERE job_id = :job_id)
UPDATE space SET name = :name WHERE space_id = :space_id;
