-- Run as the owner, across tenants.

-- name: try_scrub_lock
SELECT pg_try_advisory_lock(hashtext('hitherto scrub'));

-- name: scrub_state
SELECT unscrubbed, erased_xid FROM erasure WHERE erasure_id = :id AND log_pending;

-- name: note_erasure
UPDATE erasure SET note = :note WHERE erasure_id = :id AND log_pending AND note IS DISTINCT FROM :note;

-- name: horizon_holders
-- All that keeps deleted rows alive, each with the oldest transaction whose rows it keeps.
SELECT what, pg_snapshot_xmax(pg_current_snapshot())::text::bigint - age(xid) + age(pg_snapshot_xmax(pg_current_snapshot())::xid) AS xid
FROM (
    SELECT 'an open transaction' AS what, pg_snapshot_xmin(pg_current_snapshot())::xid AS xid
    UNION ALL
    SELECT CASE WHEN datname IS NULL THEN 'a standby' ELSE format('an open transaction (process %s)', pid) END, backend_xmin
    FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND coalesce(datname = current_database(), true)
    UNION ALL
    SELECT 'a replication slot', xmin FROM pg_replication_slots
    UNION ALL
    SELECT 'a replication slot', catalog_xmin FROM pg_replication_slots WHERE :catalogs
) holders
WHERE xid IS NOT NULL;

-- name: scrub_sharers
SELECT erasure_id, erased_xid FROM erasure WHERE log_pending AND :number = ANY (unscrubbed);

-- name: shard_tables
SELECT name || '_' || :number::integer FROM sharded_table ORDER BY name;

-- name: table_files
-- Of the table, its long values, and the indexes of both.
WITH heaps AS (SELECT unnest(ARRAY[oid, nullif(reltoastrelid, 0)]) AS oid FROM pg_class WHERE oid = :table::text::regclass)
SELECT pg_relation_filepath(oid) FROM (
    SELECT oid FROM heaps WHERE oid IS NOT NULL
    UNION ALL
    SELECT indexrelid FROM pg_index WHERE indrelid IN (SELECT oid FROM heaps)
) relations;

-- name: rewrite_statements
-- The plain VACUUM brings back the visibility map, without which searching is several times slower.
SELECT format(statement, :table::text) FROM unnest(ARRAY['VACUUM FULL %I', 'VACUUM %I']) statement;

-- name: may_see_files
SELECT has_function_privilege('pg_stat_file(text, boolean)', 'EXECUTE');

-- name: files_with_bytes
SELECT count(*) FROM unnest(:paths::text[]) path WHERE (pg_stat_file(path, true)).size > 0;

-- name: mark_scrubbed
UPDATE erasure SET unscrubbed = array_remove(unscrubbed, :number), note = NULL,
                   level = CASE WHEN unscrubbed = ARRAY[:number::integer] THEN 'scrubbed' ELSE level END
WHERE erasure_id = ANY (:ids::uuid[]);

-- name: log_sharers
SELECT erasure_id FROM erasure WHERE log_pending AND unscrubbed = '{}';

-- name: log_obstacle
SELECT CASE
    WHEN NOT (has_function_privilege('pg_switch_wal()', 'EXECUTE') AND has_function_privilege('pg_ls_waldir()', 'EXECUTE')
              AND pg_has_role('pg_checkpoint', 'USAGE'))
        THEN 'the maintenance role may not switch the log'
    WHEN current_setting('wal_recycle') = 'on' THEN 'wal_recycle is on, so old segments are reused rather than deleted'
    WHEN current_setting('archive_mode') <> 'off' THEN 'archive_mode is on, so the log is kept elsewhere'
    WHEN current_setting('wal_keep_size') <> '0' THEN 'wal_keep_size keeps old segments'
END;

-- name: current_segment
SELECT pg_walfile_name(pg_current_wal_insert_lsn());

-- name: slot_behind
SELECT count(*) FROM pg_replication_slots
WHERE pg_walfile_name(restart_lsn) <= :segment AND NOT (active AND :only_idle);

-- name: switch_log
SELECT pg_switch_wal();

-- name: checkpoint_now
CHECKPOINT;

-- name: segments_through
SELECT count(*) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}' AND left(name, 24) <= :segment;

-- name: finish_scrubs
UPDATE erasure SET level = :level, note = :note, log_pending = false, finished_at = least(finished_at, now_ms())
WHERE erasure_id = ANY (:ids::uuid[]);

-- name: open_shard
-- The one that takes new spaces.
SELECT max(shard) FROM shard WHERE dedicated_to IS NULL

-- name: add_shard_if_full
INSERT INTO shard
SELECT max(shard) + 1 FROM shard
HAVING (SELECT count(*) >= :spaces OR sum((usage -> 'items')::bigint) >= :items::bigint FROM space WHERE shard = ({open_shard}))
RETURNING shard;
