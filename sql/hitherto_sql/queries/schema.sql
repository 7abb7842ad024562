-- name: lock_migrations
SELECT pg_advisory_xact_lock(hashtext('hitherto migrations'));

-- name: create_migration_table
CREATE TABLE IF NOT EXISTS migration (name text PRIMARY KEY, hash bytea NOT NULL);

-- name: applied_migrations
SELECT name, hash FROM migration;

-- name: record_migration
INSERT INTO migration VALUES (:name, :hash);

-- name: create_partitions
CALL create_partitions();

-- name: current_role_name
SELECT current_user::text;

-- name: role_statements
-- What gives the service's role its rights. It gets parent tables only, never a partition.
SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', :role::text, nullif(:password::text, ''))
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :role)
UNION ALL
SELECT format('GRANT USAGE ON SCHEMA public TO %I', :role)
UNION ALL
SELECT format('GRANT %s ON %s TO %I',
              CASE WHEN relkind = 'S' THEN 'USAGE'
                   WHEN relrowsecurity THEN 'SELECT, INSERT, UPDATE, DELETE'
                   WHEN relname = 'deployment' THEN 'SELECT, INSERT'
                   ELSE 'SELECT' END,
              oid::regclass, :role)
FROM pg_class
WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'S') AND NOT relispartition
  AND relowner = (SELECT relowner FROM pg_class WHERE oid = 'migration'::regclass)
UNION ALL
SELECT format('REVOKE ALL ON FUNCTION %1$s FROM PUBLIC; GRANT EXECUTE ON FUNCTION %1$s TO %2$I',
              oid::regprocedure, :role)
FROM pg_proc
WHERE pronamespace = 'public'::regnamespace AND prosecdef
  AND proowner = (SELECT relowner FROM pg_class WHERE oid = 'migration'::regclass);

-- name: role_power
-- Membership counts, since a member can SET ROLE.
SELECT CASE WHEN rolsuper THEN 'is or can become a superuser'
            WHEN rolbypassrls THEN 'has BYPASSRLS'
            WHEN rolname ~ '^pg_' THEN 'can reach the files of the server'
            ELSE 'owns the tables' END
FROM pg_roles r
WHERE pg_has_role(session_user, oid, 'MEMBER')
  AND (rolsuper OR rolbypassrls OR rolname IN ('pg_read_server_files', 'pg_execute_server_program')
       OR EXISTS (SELECT FROM pg_class WHERE relowner = r.oid AND relrowsecurity))
ORDER BY rolsuper DESC
LIMIT 1;

-- name: server_encoding
SHOW server_encoding;

-- name: offer_fingerprint
INSERT INTO deployment (key_fingerprint) VALUES (:fingerprint) ON CONFLICT DO NOTHING;

-- name: key_fingerprint
SELECT key_fingerprint FROM deployment;
