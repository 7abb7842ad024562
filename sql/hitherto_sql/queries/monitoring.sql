-- name: insert_audit
INSERT INTO audit (tenant_id, action, key_id, space_id, target)
VALUES (:tenant_id, :action, :key_id, :space_id, :target::text::uuid);

-- name: read_audit
SELECT * FROM read_audit(:before, :limit);

-- name: service_statistics
SELECT * FROM service_statistics();

-- name: server_facts
SELECT current_setting('server_version_num')::integer / 10000 AS version, current_setting('fsync') = 'on' AS fsync,
       (SELECT extversion FROM pg_extension WHERE extname = 'vector') AS pgvector,
       ARRAY(SELECT relname::text FROM pg_class c
             WHERE relkind IN ('r', 'p') AND relnamespace = 'public'::regnamespace
               AND NOT (relrowsecurity AND relforcerowsecurity)
               AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'tenant_id')) AS unprotected;

-- name: owns_tables
SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'item'::regclass;

-- name: vector_schema
SELECT nspname FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace WHERE extname = 'vector';

-- name: backend_pid
SELECT pg_backend_pid();
