-- What `migrate --distribute` does to a migrated database, in order.

-- name: distributing_obstacle
SELECT CASE
    WHEN NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid = 0) THEN 'Citus does not list its coordinator; call citus_set_coordinator_host()'
    WHEN NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid <> 0) THEN 'the cluster has no workers; call citus_add_node()'
    WHEN EXISTS (SELECT FROM shard WHERE source IS NOT NULL) THEN 'a space is moving to a shard of its own; let the scheduler finish that'
    WHEN EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename IN ({admitted_roles}))
        THEN 'the service''s role is connected; stop the APIs, the workers and the scheduler'
END;

-- name: reach_all_nodes
SELECT set_config('citus.enable_ddl_propagation', 'on', true), set_config('citus.multi_shard_modify_mode', 'sequential', true);

-- name: own_tenant_on_cluster
tenant_id = routed_tenant() AND tenant_id = current_tenant()

-- name: create_cluster_routines
DO $do$
BEGIN
    -- Citus routes by the constants in a query's conditions, and a policy's are among them. This function is one while
    -- a query is planned, so every query goes to its tenant's node, and no plan may be kept. It is only for routing:
    -- the policy still asks current_tenant(), so a plan that was kept would find no rows, and never another tenant's.
    CREATE FUNCTION routed_tenant() RETURNS integer LANGUAGE sql IMMUTABLE RETURN current_tenant();

    -- Citus refuses a volatile function in an UPDATE, and calls a stable one on the coordinator.
    ALTER FUNCTION now_ms() STABLE;

    -- Citus locks no row in a query that asks several nodes. So this chooses first, and then locks on one.
    CREATE OR REPLACE FUNCTION lease_job(from_queue text, lease_ms bigint) RETURNS SETOF job
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
    DECLARE
        now constant bigint := now_ms();
        new_lease constant uuid := gen_random_uuid();
        due record;
        leased job;
    BEGIN
        FOR due IN
            SELECT j.tenant_id, j.job_id FROM job j LEFT JOIN turn t USING (tenant_id)
            WHERE j.queue = from_queue AND j.phase IN ('pending', 'running') AND j.run_at <= now
              AND NOT EXISTS (
                  SELECT FROM job earlier
                  WHERE earlier.tenant_id = j.tenant_id AND earlier.lane = j.lane AND earlier.job_id < j.job_id
                    AND earlier.phase IN ('pending', 'running'))
            ORDER BY t.served_at NULLS FIRST, j.run_at, j.job_id LIMIT 256
        LOOP
            UPDATE job SET
                attempts = attempts + (phase = 'running')::integer, phase = 'running', lease = new_lease, run_at = now + lease_ms
            WHERE tenant_id = due.tenant_id AND job_id = (
                SELECT job_id FROM job
                WHERE tenant_id = due.tenant_id AND job_id = due.job_id AND phase IN ('pending', 'running') AND run_at <= now
                FOR UPDATE SKIP LOCKED)
            RETURNING * INTO leased;
            IF FOUND THEN
                INSERT INTO turn VALUES (leased.tenant_id, clock_timestamp())
                ON CONFLICT (tenant_id) DO UPDATE SET served_at = excluded.served_at;
                RETURN NEXT leased;
                RETURN;
            END IF;
        END LOOP;
    END $$;

    -- Once a transaction has written to a worker, Citus lets no other role read there. So this asks on a new connection.
    CREATE OR REPLACE FUNCTION ledger_of(wanted uuid, whats text[])
    RETURNS TABLE (space_uid uuid, key bigint, until bigint, words smallint)
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
    DECLARE
        asked record;
    BEGIN
        SELECT * INTO STRICT asked FROM run_command_on_coordinator(format(
            'SELECT coalesce(array_agg(tenant_id), %L) FROM hitherto.space WHERE uid = %L', '{}', wanted));
        IF NOT asked.success THEN
            RAISE connection_failure USING MESSAGE = asked.result;
        END IF;
        RETURN QUERY
        SELECT l.space_uid, l.key, l.until, l.words FROM ledger l
        WHERE l.space_uid = ANY (wanted || ARRAY(SELECT t.uid FROM tenant t WHERE t.tenant_id = ANY (asked.result::integer[])))
          AND l.what = ANY (whats);
    END $$;

    -- Citus makes no partition while it moves tenants. The scheduler tries again, and holds nothing meanwhile.
    ALTER PROCEDURE create_partitions() SET lock_timeout = '1s';

    -- A trigger runs on a worker, where Citus wants to be told that a further query is meant.
    ALTER FUNCTION check_inherited_values() SET search_path = hitherto, pg_temp SET citus.allow_nested_distributed_execution = on;
END $do$;

-- name: routine_definitions
-- Citus would drop a function whose body is bound to a table, so those get a quoted body.
SELECT replace(CASE
    WHEN body IS NULL OR NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid AND refclassid = 'pg_class'::regclass)
    THEN definition
    ELSE replace(definition, body, format('AS %L', regexp_replace(regexp_replace(body, '^RETURN', 'SELECT'), '^BEGIN ATOMIC|END$', '', 'g')))
END, 'tenant_id = (SELECT current_tenant())', '{own_tenant_on_cluster}')
FROM pg_proc p, pg_get_functiondef(oid) definition, pg_get_function_sqlbody(oid) body
WHERE pronamespace = 'hitherto'::regnamespace AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e') ORDER BY oid;

-- name: distributing_statements
-- A trigger is taken off while the rows are copied, as it would see half a table.
WITH homes AS ({table_homes}), triggers AS (
    SELECT t.* FROM pg_trigger t JOIN homes h ON h.oid = tgrelid WHERE NOT tgisinternal AND tgparentid = 0
)
SELECT statement FROM (
    SELECT 1, format('ALTER POLICY own_tenant ON %I USING ({own_tenant_on_cluster})', name) FROM homes WHERE relrowsecurity
    UNION ALL
    SELECT 2, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM triggers
    UNION ALL
    SELECT 3, format('DROP INDEX %s', indexrelid::regclass) FROM pg_index JOIN homes h ON h.oid = indrelid
    WHERE indexrelid::regclass::text ~ '^hnsw_'
    UNION ALL
    SELECT 4, format('ALTER TABLE %I DROP CONSTRAINT %I', h.name, conname)
    FROM pg_constraint JOIN homes h ON h.oid = conrelid JOIN homes other ON other.oid = confrelid WHERE h.home <> other.home
    UNION ALL
    SELECT 5, format('SELECT citus_add_local_table_to_metadata(%L, true)', name) FROM homes WHERE home = 'coordinator'
    UNION ALL
    SELECT 6 + (name <> 'space')::integer, format('SELECT create_distributed_table(%L, %L, colocate_with => %L)',
                                                  name, 'tenant_id', CASE name WHEN 'space' THEN 'none' ELSE 'space' END)
    FROM homes WHERE home = 'workers' AND NOT relispartition
    UNION ALL
    SELECT 8, format('SELECT truncate_local_data_after_distributing_table(%L)', name) FROM homes
    WHERE home = 'workers' AND NOT relispartition
    UNION ALL
    SELECT 9, pg_get_functiondef(tgfoid) FROM triggers
    UNION ALL
    SELECT 10, pg_get_triggerdef(oid) FROM triggers
) steps (step, statement)
ORDER BY step;
