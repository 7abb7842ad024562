-- What `migrate --distribute` does to a migrated database, in order. It is done again after each later migration, for
-- what that has made.

-- name: distributing_obstacle
SELECT CASE
    WHEN NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid = 0) THEN 'Citus does not list its coordinator; call citus_set_coordinator_host()'
    WHEN NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid <> 0) THEN 'the cluster has no workers; call citus_add_node()'
    WHEN EXISTS (SELECT FROM shard WHERE source IS NOT NULL) THEN 'a space is moving to a shard of its own; let the scheduler finish that'
    WHEN EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename IN ({admitted_roles}))
        THEN 'the service''s role is connected; stop the APIs, the workers and the scheduler'
END;

-- name: reach_all_nodes
-- A new table must stay a plain one until it is distributed, even if it refers to one that Citus keeps on the coordinator.
SELECT set_config('citus.enable_ddl_propagation', 'on', true), set_config('citus.multi_shard_modify_mode', 'sequential', true),
       set_config('citus.enable_local_reference_table_foreign_keys', 'off', true);

-- name: own_tenant_on_cluster
tenant_id = routed_tenant() AND tenant_id = current_tenant()

-- name: create_cluster_routines
DO $do$
BEGIN
    -- Citus routes by the constants in a query's conditions, and a policy's are among them. This function is one while
    -- a query is planned, so every query goes to its tenant's node, and no plan may be kept. It is only for routing:
    -- the policy still asks current_tenant(), so a plan that was kept would find no rows, and never another tenant's.
    CREATE OR REPLACE FUNCTION routed_tenant() RETURNS integer LANGUAGE sql IMMUTABLE RETURN current_tenant();

    -- Citus refuses a volatile function in an UPDATE, and calls a stable one on the coordinator.
    ALTER FUNCTION now_ms() STABLE;

    -- A query across tenants fails while any node is down. These two then tell which tenants on the other nodes have
    -- work, so that each can be asked alone. Of many they give a sample, so every tenant gets its turn.
    CREATE OR REPLACE FUNCTION due_jobs_on_this_node() RETURNS json
    LANGUAGE plpgsql SET search_path = hitherto, pg_temp AS $$
    DECLARE
        parts text;
        due json;
    BEGIN
        SELECT string_agg(format('TABLE %s', shard_name(logicalrelid, shardid)), ' UNION ALL ') INTO parts
        FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_local_group USING (groupid)
        WHERE logicalrelid = 'job'::regclass;
        IF parts IS NOT NULL THEN
            EXECUTE format(
                $query$SELECT json_agg(d) FROM (
                    SELECT queue, tenant_id, row_number() OVER (PARTITION BY queue ORDER BY random()) AS place FROM (%s) j
                    WHERE phase IN ('pending', 'running') AND run_at <= now_ms() GROUP BY queue, tenant_id
                ) d WHERE place <= 64$query$, parts) INTO due;
        END IF;
        RETURN coalesce(due, '[]');
    END $$;

    CREATE OR REPLACE FUNCTION reachable_due_jobs() RETURNS TABLE (queue text, tenant_id integer)
    LANGUAGE sql SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
        SELECT d.queue, d.tenant_id
        FROM run_command_on_all_nodes('SELECT hitherto.due_jobs_on_this_node()'),
             json_to_recordset(CASE WHEN success THEN result::json END) d (queue text, tenant_id integer)
        ORDER BY random()
    $$;

    -- Once a transaction has written to a worker, Citus lets no other role read there. So this asks on a new connection.
    CREATE OR REPLACE FUNCTION tenants_of_space(wanted uuid) RETURNS integer[] LANGUAGE plpgsql STABLE AS $$
    DECLARE
        asked record;
    BEGIN
        SELECT * INTO STRICT asked FROM run_command_on_coordinator(format(
            'SELECT coalesce(array_agg(tenant_id), %L) FROM hitherto.space WHERE uid = %L', '{}', wanted));
        IF NOT asked.success THEN
            RAISE connection_failure USING MESSAGE = asked.result;
        END IF;
        RETURN asked.result;
    END $$;

    -- Citus makes no partition while it moves tenants. The scheduler tries again, and holds nothing meanwhile.
    ALTER PROCEDURE create_partitions() SET lock_timeout = '1s';

    -- A trigger runs on a worker, where Citus wants to be told that a further query is meant.
    ALTER FUNCTION check_inherited_values() SET search_path = hitherto, pg_temp SET citus.allow_nested_distributed_execution = on;
END $do$;

-- name: own_routines
SELECT p.*, p.tableoid AS catalog FROM pg_proc p
WHERE pronamespace = 'hitherto'::regnamespace AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')

-- name: routine_definitions
-- Citus would drop a function whose body is bound to a table, so those get a quoted body.
SELECT replace(CASE
    WHEN body IS NULL OR NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.catalog AND objid = p.oid AND refclassid = 'pg_class'::regclass)
    THEN definition
    ELSE replace(definition, body, format('AS %L', regexp_replace(regexp_replace(body, '^RETURN', 'SELECT'), '^BEGIN ATOMIC|END$', '', 'g')))
END, 'tenant_id = (SELECT current_tenant())', '{own_tenant_on_cluster}')
FROM ({own_routines}) p, pg_get_functiondef(oid) definition, pg_get_function_sqlbody(oid) body ORDER BY oid;

-- name: routines_to_send
-- Those that the workers have, or else those that they lack. Defining one again sends it to them.
SELECT pg_get_functiondef(oid) FROM ({own_routines}) p
WHERE EXISTS (SELECT FROM pg_dist_object WHERE classid = p.catalog AND objid = p.oid) = :on_workers ORDER BY oid;

-- name: distributing_statements
-- A trigger is taken off while the rows are copied, as it would see half a table.
WITH homes AS ({table_homes}), new AS (
    SELECT * FROM homes WHERE home IS NOT NULL AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)
), triggers AS (
    SELECT t.* FROM pg_trigger t JOIN new ON new.oid = tgrelid WHERE NOT tgisinternal AND tgparentid = 0
)
SELECT statement FROM (
    SELECT 1, format('ALTER POLICY own_tenant ON %I USING ({own_tenant_on_cluster})', name) FROM new WHERE relrowsecurity
    UNION ALL
    SELECT 2, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM triggers
    UNION ALL
    SELECT 3, format('DROP INDEX %s', indexrelid::regclass) FROM pg_index JOIN homes h ON h.oid = indrelid
    WHERE indexrelid::regclass::text ~ '^hnsw_'
    UNION ALL
    SELECT 4, format('ALTER TABLE %I DROP CONSTRAINT %I', h.name, conname)
    FROM pg_constraint JOIN homes h ON h.oid = conrelid JOIN homes other ON other.oid = confrelid WHERE h.home <> other.home
    UNION ALL
    SELECT 5, format('SELECT citus_add_local_table_to_metadata(%L, true)', name) FROM new WHERE home = 'coordinator'
    UNION ALL
    SELECT 6 + (name <> 'space')::integer, format('SELECT create_distributed_table(%L, %L, colocate_with => %L)',
                                                  name, 'tenant_id', CASE name WHEN 'space' THEN 'none' ELSE 'space' END)
    FROM new WHERE home = 'workers' AND NOT relispartition
    UNION ALL
    SELECT 8, format('SELECT truncate_local_data_after_distributing_table(%L)', name) FROM new
    WHERE home = 'workers' AND NOT relispartition
    UNION ALL
    SELECT 9, pg_get_functiondef(tgfoid) FROM triggers
    UNION ALL
    SELECT 10, pg_get_triggerdef(oid) FROM triggers
    UNION ALL
    SELECT 11, 'DELETE FROM job WHERE kind = ''index'''
) steps (step, statement)
ORDER BY step;
