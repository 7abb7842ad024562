-- Citus. All but the first two queries need its catalogs.

-- name: has_citus
SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus');

-- name: is_distributed
SELECT EXISTS (SELECT FROM pg_proc WHERE proname = 'routed_tenant' AND pronamespace = to_regnamespace('hitherto'));

-- name: is_coordinator
SELECT groupid = 0 FROM pg_dist_local_group;

-- name: table_homes
-- Where each table belongs in a cluster. The directories are searched across tenants, and hold no memory.
SELECT c.oid, relname::text AS name, relispartition, relrowsecurity,
       CASE WHEN relname IN ('tenant', 'api_key', 'ledger', 'shard') THEN 'coordinator'
            WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'tenant_id') THEN 'workers' END AS home
FROM pg_class c
WHERE relnamespace = to_regnamespace('hitherto') AND relkind IN ('r', 'p') AND NOT relation_is_a_known_shard(c.oid)

-- name: misplaced_tables
SELECT name FROM ({table_homes}) t LEFT JOIN pg_dist_partition p ON logicalrelid = t.oid
WHERE CASE WHEN :distributed THEN home END IS DISTINCT FROM CASE
    WHEN p.logicalrelid IS NULL THEN NULL
    WHEN partmethod = 'n' AND colocationid = 0 THEN 'coordinator'
    WHEN partmethod <> 'h' THEN 'elsewhere'
    WHEN column_to_column_name(logicalrelid, partkey) = 'tenant_id' AND colocationid = (
        SELECT colocationid FROM pg_dist_partition, ({table_homes}) s WHERE logicalrelid = s.oid AND s.name = 'space')
        THEN 'workers'
    ELSE 'elsewhere' END
ORDER BY name;

-- name: has_stray_copies
-- A move of Citus's lists its new copy until it has ended, and then the old one until that is dropped.
SELECT EXISTS (SELECT FROM pg_dist_cleanup WHERE object_name LIKE 'hitherto.%');

-- name: workers_that_left
-- Each that joins takes a number from this sequence.
SELECT number::text FROM pg_dist_groupid_seq, generate_series(1, last_value - (NOT is_called)::integer) number
WHERE number NOT IN (SELECT groupid FROM pg_dist_node);

-- name: cluster_nodes
SELECT groupid, nodename, nodeport FROM pg_dist_node WHERE noderole = 'primary' ORDER BY groupid;

-- name: become_node
-- What follows is done to this node's own tables.
SELECT set_config('citus.enable_ddl_propagation', 'off', false), set_config('citus.enable_manual_changes_to_shards', 'on', false),
       set_config('citus.show_shards_for_app_name_prefixes', '*', false), set_config('citus.override_table_visibility', 'off', false);

-- name: node_faults
SELECT fault FROM (VALUES
    (current_setting('server_version_num')::integer < 180000, 'needs PostgreSQL 18, to clear its statistics'),
    (current_setting('citus.enable_unsafe_triggers') <> 'on', 'needs citus.enable_unsafe_triggers = on'),
    (current_setting('fsync') <> 'on', 'needs fsync = on, or a crash loses writes'),
    (current_setting('wal_level') <> 'logical', 'needs wal_level = logical, to move tenants while they write'),
    ((SELECT NOT (rolbypassrls OR rolsuper) FROM pg_roles WHERE rolname = current_user),
     'needs the maintenance role to have BYPASSRLS, as no rows can be copied or moved into a table under its policy'),
    ((SELECT NOT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()),
     'needs the maintenance role to own the database, to scrub its statistics'),
    (EXISTS (SELECT FROM pg_namespace, aclexplode(nspacl), pg_roles power
             WHERE nspname = 'hitherto' AND grantee NOT IN (0, nspowner) AND (rolsuper OR rolbypassrls OR power.oid = nspowner)
               AND pg_has_role(nullif(grantee, 0), power.oid, 'MEMBER')),
     'lets the service''s role bypass row-level security')
) checks (found, fault) WHERE found;

-- name: placements
-- The tables that hold the rows of :tables on one node, and the parents of those.
SELECT c.relname || '_' || shardid AS name, c.relkind = 'p' AS is_parent
FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_class c ON c.oid = logicalrelid
WHERE groupid = :node AND c.oid IN (
    SELECT unnest(ARRAY[t, (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = t)])
    FROM unnest(:tables::text[]::regclass[]) t)
ORDER BY shardid;

-- name: forget_statistics_statements
-- Citus makes partitions without their statistics target, so ANALYZE may have copied values from them.
SELECT format('ALTER TABLE ONLY %I %s; SELECT %s', relname,
              string_agg(format('ALTER %I SET STATISTICS 0', attname), ', '),
              string_agg(format('pg_clear_attribute_stats(%L, %L, %L, %L)', 'hitherto', relname, attname, relkind = 'p'), ', '))
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
WHERE c.oid = ANY (:tables::text[]::regclass[]) AND attnum > 0 AND NOT attisdropped GROUP BY relname, relkind;

-- name: has_made_shards
-- Of any table, ever: this sequence remembers even those that were dropped.
SELECT is_called OR last_value > (SELECT seqmin FROM pg_sequence WHERE seqrelid = s.tableoid) FROM pg_dist_shardid_seq s;

-- name: reachable_due_jobs
SELECT queue, tenant_id FROM hitherto.reachable_due_jobs();
