-- name: insert_audit
INSERT INTO audit (tenant_id, action, key_id, space_id, target)
VALUES (:tenant_id, :action, :key_id, :space_id, :target::text::uuid);

-- name: read_audit
SELECT * FROM hitherto.read_audit(:before, :limit);

-- name: service_statistics
SELECT * FROM hitherto.service_statistics();

-- name: server_facts
SELECT current_setting('server_version_num')::integer / 10000 AS version, current_setting('fsync') = 'on' AS fsync,
       (SELECT extversion FROM pg_extension WHERE extname = 'vector') AS pgvector,
       ARRAY(SELECT relname::text FROM pg_class c
             WHERE relkind IN ('r', 'p') AND relnamespace = to_regnamespace('hitherto')
               AND NOT (relrowsecurity AND relforcerowsecurity)
               AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'tenant_id')) AS unprotected;

-- name: other_grantees
SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM hitherto.granted
WHERE grantee <> (SELECT oid FROM pg_roles WHERE rolname = current_user) ORDER BY 1;

-- name: foreign_tables_granted
SELECT DISTINCT c.oid::regclass::text FROM pg_class c, aclexplode(relacl)
WHERE relnamespace <> 'hitherto'::regnamespace AND grantee = (SELECT oid FROM pg_roles WHERE rolname = current_user) ORDER BY 1;

-- name: owns_tables
SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'item'::regclass;

-- name: vector_schema
SELECT nspname AS name, quote_ident(nspname) AS quoted FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace WHERE extname = 'vector';

-- name: backend_pid
SELECT pg_backend_pid();
