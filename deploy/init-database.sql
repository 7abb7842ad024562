-- All that needs a superuser. Run it once with psql, with OWNER_PASSWORD and SERVICE_PASSWORD in the environment.
\set ON_ERROR_STOP on
\getenv owner_password OWNER_PASSWORD
\getenv service_password SERVICE_PASSWORD

CREATE ROLE hitherto_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE hitherto LOGIN PASSWORD :'service_password';
CREATE DATABASE hitherto OWNER hitherto_owner ENCODING 'UTF8' TEMPLATE template0;
\connect hitherto
CREATE EXTENSION vector;
CREATE EXTENSION btree_gist;

-- Without these, erasures stop at `scrubbed`. A managed service may refuse them.
GRANT pg_checkpoint TO hitherto_owner;
GRANT EXECUTE ON FUNCTION pg_switch_wal(), pg_ls_waldir(), pg_stat_file(text, boolean) TO hitherto_owner;
