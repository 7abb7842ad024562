-- Moving a space to a shard of its own. A move is named by :target, the shard that it fills.

-- name: start_move
-- The largest space that is too large and has neighbours. Its job names no space, or deleting that would delete it.
WITH chosen AS (
    SELECT tenant_id, space_id, shard FROM space s
    WHERE name NOT LIKE '.%' AND (usage -> 'items')::bigint > :items::bigint
      AND EXISTS (SELECT FROM space neighbour WHERE neighbour.shard = s.shard AND neighbour.space_id <> s.space_id)
      AND NOT EXISTS (SELECT FROM shard WHERE source IS NOT NULL)
    ORDER BY (usage -> 'items')::bigint DESC LIMIT 1
), added AS (
    INSERT INTO shard (shard, dedicated_to, source) SELECT (SELECT max(shard) + 1 FROM shard), space_id, shard FROM chosen
    RETURNING shard
)
INSERT INTO job (tenant_id, kind, queue, run_at, cursor, caller, chore)
SELECT tenant_id, 'move', 'maintenance', now_ms(), jsonb_build_object('target', added.shard), :caller::jsonb, true
FROM chosen, added
RETURNING job_id;

-- name: move_state
SELECT dedicated_to AS space_id, source, stale FROM shard WHERE shard = :target AND source IS NOT NULL;

-- name: hold_move
SELECT shard FROM shard WHERE shard = :target AND source IS NOT NULL AND stale IS NULL FOR NO KEY UPDATE;

-- name: hold_moving_space
-- Stronger than a writer's lock, so that it also excludes the mirror's.
SELECT space_id FROM space WHERE space_id = :space_id AND name IS NOT NULL FOR UPDATE;

-- name: note_other_shard
UPDATE space SET other_shard = :target WHERE space_id = :space_id;

-- name: switch_shard
WITH switched AS (UPDATE space SET shard = :target, other_shard = :source WHERE space_id = :space_id)
UPDATE shard SET stale = source WHERE shard = :target;

-- name: call_off_move
UPDATE shard SET stale = shard WHERE shard = :target AND source IS NOT NULL AND stale IS NULL;

-- name: mark_cleared
UPDATE shard SET cleared = true WHERE shard = :target;

-- name: end_move
WITH ended AS (UPDATE shard SET source = NULL, stale = NULL WHERE shard = :target AND source IS NOT NULL RETURNING dedicated_to)
UPDATE space SET other_shard = NULL WHERE space_id = (SELECT dedicated_to FROM ended);

-- name: interrupt_moves
-- A mirror is written for the columns of its day, so none may outlive a migration.
DO $$
DECLARE
    mirror regproc;
BEGIN
    IF to_regclass('one_move_at_a_time') IS NOT NULL THEN
        UPDATE shard SET stale = shard WHERE source IS NOT NULL AND stale IS NULL;
        FOR mirror IN SELECT tgfoid FROM pg_trigger WHERE tgname = 'hitherto_mirror_insert' LOOP
            EXECUTE format('DROP FUNCTION %s CASCADE', mirror);
        END LOOP;
    END IF;
END $$;

-- name: has_stale_rows
-- Whether a space that was given one of these shards has rows that deletions no longer reach. A copy that goes stale
-- after this was asked has followed every deletion made before.
SELECT EXISTS (SELECT FROM shard WHERE shard = ANY (:shards::integer[]) AND stale IS NOT NULL AND NOT cleared);

-- name: shards_of_moves
-- Both ends of a space's moves, even once the space is gone.
SELECT unnest(array_remove(ARRAY[shard, source], NULL)) FROM shard WHERE dedicated_to = :id;

-- name: new_xid
SELECT pg_current_xact_id()::text::bigint;

-- name: moved_tables
-- Each sharded table as this move sees it. `space_of` is the space of the row %s; `+ 0` keeps it off the indexes.
-- `is_old` finds the copy of the row OLD by the primary key, and gives no other index its leading column.
SELECT t.name::text, m.dedicated_to AS space_id, m.source, m.shard AS target,
       t.name || '_' || m.source AS old_table, t.name || '_' || m.shard AS new_table,
       t.name || '_' || m.stale AS stale_table, format('mirror_%s_%s', t.name, m.shard) AS mirror,
       CASE WHEN 'space_id' = ANY (c.required) THEN '%s.space_id + 0'
            WHEN 'item_id' = ANY (c.required) THEN '%s.item_id >> 36'
            WHEN 'job_id' = ANY (c.required) THEN 'space_of_job(%s.job_id)' END AS space_of,
       c.columns, c.copied, c.key, c.is_old
FROM shard m, sharded_table t, LATERAL (
    SELECT array_agg(attname) FILTER (WHERE attnotnull) AS required,
           string_agg(quote_ident(attname), ', ') AS columns,
           string_agg(format(copy, 'r'), ', ') AS copied,
           string_agg(quote_ident(attname), ', ') FILTER (WHERE attnum = ANY (conkey)) AS key,
           string_agg(format('%I %s %s', attname, equals, format(copy, 'OLD')), ' AND ')
               FILTER (WHERE attnum = ANY (conkey)) AS is_old
    FROM pg_attribute LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p', LATERAL (
        SELECT CASE attname WHEN 'shard' THEN m.shard::text ELSE '%s.' || quote_ident(attname) END AS copy,
               CASE WHEN attnum <> conkey[1] AND EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum)
                    THEN 'IS NOT DISTINCT FROM' ELSE '=' END AS equals
    ) a
    WHERE attrelid = t.name::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
) c
WHERE m.shard = :target

-- name: unmovable_tables
SELECT name FROM ({moved_tables}) t WHERE space_of IS NULL OR key IS NULL;

-- name: next_table_to_move
SELECT min(name::text) FROM sharded_table WHERE name <> ALL (:done::text[]);

-- name: mirror_statements
-- The mirror takes the space's lock itself, in the weakest mode. So even a writer that took none waits for a batch
-- of the copy, and is refused if the space has left meanwhile. A partial copy would mislead the new table's triggers.
SELECT format($statements$
    CREATE FUNCTION %1$I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
    DECLARE
        r ALIAS FOR NEW;
    BEGIN
        IF (SELECT shard FROM space WHERE space_id = %4$s FOR KEY SHARE) <> %5$s THEN
            RAISE serialization_failure USING MESSAGE = 'the space has moved to another shard';
        END IF;
        IF TG_OP <> 'INSERT' THEN
            DELETE FROM %3$I WHERE %6$s;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO %3$I (%7$s) VALUES (%8$s);
        END IF;
        RETURN NULL;
    END $$;
    CALL revoke_rights(ARRAY[%1$L::regproc::oid]);
    CREATE TRIGGER hitherto_mirror_insert AFTER INSERT ON %2$I FOR EACH ROW WHEN (%9$s = %4$s) EXECUTE FUNCTION %1$I();
    CREATE TRIGGER hitherto_mirror_change AFTER UPDATE OR DELETE ON %2$I FOR EACH ROW WHEN (%10$s = %4$s) EXECUTE FUNCTION %1$I();
    ALTER TABLE %3$I DISABLE TRIGGER USER
    $statements$, mirror, old_table, new_table, space_id, source, is_old, columns, copied,
    format(space_of, 'NEW'), format(space_of, 'OLD'))
FROM ({moved_tables}) t WHERE to_regproc(mirror) IS NULL ORDER BY name;

-- name: enable_trigger_statements
SELECT format('ALTER TABLE %I ENABLE TRIGGER USER', new_table) FROM ({moved_tables}) t
WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = new_table::regclass);

-- name: unmirror_statements
SELECT format('DROP FUNCTION IF EXISTS %I CASCADE', mirror) FROM ({moved_tables}) t WHERE to_regproc(mirror) IS NOT NULL;

-- name: in_pages
-- The rows from page $1 up to page $2.
r.ctid >= ($1::bigint, 0)::text::tid AND r.ctid < ($2::bigint, 0)::text::tid

-- name: copy_statements
-- The copy holds no row that the original lacks, so equal counts in one snapshot show that it is whole. It is
-- vacuumed for its visibility map, without which searching is several times slower.
SELECT pg_relation_size(old_table) / current_setting('block_size')::integer AS pages,
       format('INSERT INTO %I (%s) SELECT %s FROM %I r WHERE {in_pages} AND %s ON CONFLICT (%s) DO NOTHING',
              new_table, columns, copied, old_table, ours, key) AS batch,
       format('SELECT (SELECT count(*) FROM %1$I r WHERE %3$s) = (SELECT count(*) FROM %2$I r WHERE %3$s)',
              old_table, new_table, ours) AS is_done,
       format('VACUUM (TRUNCATE false) %I', new_table) AS vacuum
FROM ({moved_tables}) t, format('%s = %s', format(space_of, 'r'), space_id) ours WHERE name = :table;

-- name: clear_statements
-- A row whose job is gone goes too: the job may have ended since the copy went stale, and nobody else needs the row.
-- Vacuuming now, which blocks nobody, leaves less to do under the lock of the rewrite.
SELECT pg_relation_size(stale_table) / current_setting('block_size')::integer AS pages,
       format('DELETE FROM %I r WHERE {in_pages} AND %s', stale_table, ours) AS batch,
       format('SELECT NOT EXISTS (SELECT FROM %I r WHERE %s)', stale_table, ours) AS is_done,
       format('VACUUM (TRUNCATE false, INDEX_CLEANUP off) %I', stale_table) AS vacuum
FROM ({moved_tables}) t, format('coalesce(%s = %s, true)', format(space_of, 'r'), space_id) ours WHERE name = :table;
