-- name: become_maintenance
-- A scrub or a migration may take as long as it needs, whatever limits the server sets for others.
SELECT set_config('search_path', 'hitherto, pg_temp', :local), count(set_config(name, '0', :local))
FROM unnest(ARRAY['statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout',
                  'idle_session_timeout']) name
WHERE current_setting(name, true) IS NOT NULL;

-- name: lock_migrations
SELECT pg_advisory_xact_lock(hashtext('hitherto migrations'));

-- name: keep_to_this_server
-- Citus would repeat on its workers what the migrations do, and refuses CREATE EXTENSION IF NOT EXISTS to all but its owner.
SET LOCAL citus.enable_ddl_propagation = off;

-- name: create_extensions
-- Where the database puts extensions by default, as other applications may want them too.
DO $$
BEGIN
    SET LOCAL search_path TO DEFAULT;
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE EXTENSION IF NOT EXISTS btree_gist;
    SET LOCAL search_path = hitherto, pg_temp;
END $$;

-- name: schema_is_foreign
SELECT NOT pg_has_role(nspowner, 'USAGE')
       OR NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND proname = 'find_keyless_tenant')
          AND EXISTS (SELECT FROM pg_depend WHERE refobjid = n.oid AND classid IN ('pg_class'::regclass, 'pg_proc'::regclass)
                      AND objid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e'))
FROM pg_namespace n WHERE nspname = 'hitherto';

-- name: create_migration_table
-- Format 1 lived in `public`. It is known by a function, as another application may have a table named `migration`.
DO $$
DECLARE
    earlier_owner constant regrole := (
        SELECT proowner FROM pg_proc WHERE pronamespace = to_regnamespace('public') AND proname = 'find_keyless_tenant');
BEGIN
    IF to_regnamespace('hitherto') IS NULL THEN
        EXECUTE format('CREATE SCHEMA hitherto AUTHORIZATION %s', coalesce(earlier_owner::text, 'CURRENT_USER'));
    END IF;
    IF earlier_owner IS NOT NULL AND to_regclass('hitherto.migration') IS NULL THEN
        ALTER TABLE public.migration SET SCHEMA hitherto;
    END IF;
    CREATE TABLE IF NOT EXISTS hitherto.migration (name text PRIMARY KEY, hash bytea NOT NULL);
    -- ADD IF NOT EXISTS would lock the table each time, and running processes read it.
    IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'hitherto.migration'::regclass AND attname = 'additive') THEN
        ALTER TABLE hitherto.migration ADD additive boolean NOT NULL DEFAULT false;
    END IF;
END $$;

-- name: skip_function_checks
-- The first migrations give their functions the path `public`, in which they find nothing until `confine_definers`.
SET LOCAL check_function_bodies = off;

-- name: applied_migrations
-- The release's table has no column `additive`.
SELECT name, hash, (to_jsonb(m) -> 'additive')::boolean AS additive FROM hitherto.migration m;

-- name: record_migration
INSERT INTO migration VALUES (:name, :hash, :additive);

-- name: limit_lock_waits
SELECT set_config('lock_timeout', :ms::integer::text, true);

-- name: create_partitions
CALL create_partitions();

-- name: unconfined_definers
-- A definer function must find only our objects, and a caller's temporary ones last.
SELECT oid::regprocedure::text AS name FROM pg_proc
WHERE pronamespace = to_regnamespace('hitherto') AND prosecdef
  AND NOT coalesce('search_path=hitherto, pg_temp' = ANY (proconfig), false)

-- name: confine_definers
SELECT format('ALTER ROUTINE %s SET search_path = hitherto, pg_temp', name) FROM ({unconfined_definers}) f;

-- name: current_role_name
SELECT current_user::text;

-- name: admitted_roles
-- Those that `role_statements` was run for, known by their rights on one table.
SELECT rolname::text FROM pg_class, aclexplode(relacl) JOIN pg_roles r ON r.oid = grantee
WHERE pg_class.oid = 'deployment'::regclass
GROUP BY rolname HAVING array_agg(privilege_type ORDER BY privilege_type) = '{INSERT,SELECT}';

-- name: revoke_rights
CALL revoke_rights(NULL);

-- name: role_statements
-- What gives the service's role its rights. It gets parent tables only, never a partition.
SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', :role::text, nullif(:password::text, ''))
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :role)
UNION ALL
SELECT format('GRANT USAGE ON SCHEMA hitherto TO %I', :role)
UNION ALL
SELECT format('GRANT %s ON %s TO %I',
              CASE WHEN relkind = 'S' THEN 'USAGE'
                   WHEN relrowsecurity THEN 'SELECT, INSERT, UPDATE, DELETE'
                   WHEN relname = 'deployment' THEN 'SELECT, INSERT'
                   ELSE 'SELECT' END,
              oid::regclass, :role)
FROM pg_class
WHERE relnamespace = 'hitherto'::regnamespace AND relkind IN ('r', 'p', 'v', 'S') AND NOT relispartition
UNION ALL
SELECT format('GRANT EXECUTE ON ROUTINE %s TO %I', oid::regprocedure, :role)
FROM pg_proc
WHERE pronamespace = 'hitherto'::regnamespace AND prorettype <> 'trigger'::regtype
  AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e');

-- name: missing_vector_grant
SELECT format('GRANT USAGE ON SCHEMA %s TO %I', extnamespace::regnamespace, :role::text) FROM pg_extension
WHERE extname = 'vector' AND NOT has_schema_privilege(:role::name, extnamespace, 'USAGE');

-- name: role_power
-- Membership counts, since a member can SET ROLE.
SELECT CASE WHEN rolsuper THEN 'is or can become a superuser'
            WHEN rolbypassrls THEN 'has BYPASSRLS'
            WHEN rolname ~ '^pg_' THEN 'can reach the files of the server'
            ELSE 'owns the tables' END
FROM pg_roles r
WHERE pg_has_role(session_user, oid, 'MEMBER')
  AND (rolsuper OR rolbypassrls OR rolname IN ('pg_read_server_files', 'pg_execute_server_program')
       OR EXISTS (SELECT FROM pg_namespace WHERE nspowner = r.oid AND nspname = 'hitherto')
       OR EXISTS (SELECT FROM pg_class WHERE relowner = r.oid AND relnamespace = to_regnamespace('hitherto')))
ORDER BY rolsuper DESC
LIMIT 1;

-- name: server_encoding
SHOW server_encoding;

-- name: offer_fingerprint
INSERT INTO hitherto.deployment (key_fingerprint) VALUES (:fingerprint) ON CONFLICT DO NOTHING;

-- name: key_fingerprint
SELECT key_fingerprint FROM hitherto.deployment;

-- name: format_1_migrations
-- How many a database in `public` has had.
SELECT 7 * count(*) FROM pg_proc WHERE pronamespace = to_regnamespace('public') AND proname = 'find_keyless_tenant';
