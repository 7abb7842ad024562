-- All that needs an administrator: a superuser, or a role that may create roles, databases and pgvector. Run it with
-- psql, with OWNER_PASSWORD and SERVICE_PASSWORD in the environment. Run again, it adds only what is missing, and sets
-- the passwords.
\set ON_ERROR_STOP on
\getenv owner_password OWNER_PASSWORD
\getenv service_password SERVICE_PASSWORD

SELECT format('CREATE ROLE %I LOGIN', name) FROM unnest(ARRAY['hitherto_owner', 'hitherto']) name
WHERE to_regrole(name) IS NULL \gexec
ALTER ROLE hitherto_owner PASSWORD :'owner_password';
ALTER ROLE hitherto PASSWORD :'service_password';

-- Only a member of a role can give it a database, and work in that.
SELECT 'GRANT hitherto_owner TO CURRENT_USER WITH SET true, INHERIT true'
WHERE NOT (pg_has_role('hitherto_owner', 'SET') AND pg_has_role('hitherto_owner', 'USAGE')) \gexec
SELECT $$CREATE DATABASE hitherto OWNER hitherto_owner ENCODING 'UTF8' TEMPLATE template0$$
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'hitherto') \gexec

\connect hitherto
CREATE EXTENSION IF NOT EXISTS vector;
CREATE EXTENSION IF NOT EXISTS btree_gist;

DO $$
DECLARE
    privilege text;
BEGIN
    FOREACH privilege IN ARRAY ARRAY[
        'pg_checkpoint',
        'EXECUTE ON FUNCTION pg_switch_wal()',
        'EXECUTE ON FUNCTION pg_ls_waldir()',
        'EXECUTE ON FUNCTION pg_stat_file(text, boolean)']
    LOOP
        BEGIN
            EXECUTE format('GRANT %s TO hitherto_owner', privilege);
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE NOTICE 'you may not grant %, so erasures may stop at the level scrubbed', privilege;
        END;
    END LOOP;
END $$;
