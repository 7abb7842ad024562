-- Citus. All but the first query need its catalogs.

-- name: has_citus
SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus');

-- name: tables_of_citus
-- Ours that it keeps in any of its ways, and the copies that it has yet to drop.
SELECT relname::text AS name FROM pg_dist_partition JOIN pg_class c ON c.oid = logicalrelid
WHERE relnamespace = to_regnamespace('hitherto')
UNION ALL
SELECT split_part(object_name, '.', 2) FROM pg_dist_cleanup WHERE object_name LIKE 'hitherto.%'
ORDER BY name;

-- name: has_made_shards
-- Of any table, ever: this sequence remembers even those that were dropped.
SELECT is_called OR last_value > (SELECT seqmin FROM pg_sequence WHERE seqrelid = s.tableoid) FROM pg_dist_shardid_seq s;
