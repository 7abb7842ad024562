-- Tenants and their keys, and the two things that every later table relies on: policies and shards.

CREATE EXTENSION IF NOT EXISTS btree_gist;

-- After a transaction that set it, the setting reads '' rather than null.
CREATE FUNCTION current_tenant() RETURNS integer LANGUAGE sql STABLE
RETURN nullif(current_setting('hitherto.tenant_id', true), '')::integer;

CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql VOLATILE
RETURN floor(extract(epoch FROM clock_timestamp()) * 1000);

-- Forced policies bind the owner too, so it gets a policy of its own for migrations and definer
-- functions. No statistics are kept: they would hold content where erasure cannot find it, and without
-- them every deployment gets the plans that the tests check.
CREATE PROCEDURE protect(target regclass) LANGUAGE plpgsql AS $$
DECLARE
    column_name name;
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', target);
    EXECUTE format('CREATE POLICY own_tenant ON %s USING (tenant_id = (SELECT current_tenant()))', target);
    EXECUTE format('CREATE POLICY maintenance ON %s TO CURRENT_USER USING (true)', target);
    FOR column_name IN SELECT attname FROM pg_attribute WHERE attrelid = target AND attnum > 0 LOOP
        EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', target, column_name);
    END LOOP;
END $$;

-- A shard is one partition of every partitioned table. A space lives in one, and new spaces go to the
-- newest.
CREATE TABLE shard (shard integer PRIMARY KEY);
INSERT INTO shard VALUES (1);

CREATE VIEW sharded_table AS
SELECT relname AS name FROM pg_class WHERE relkind = 'p' AND relnamespace = 'public'::regnamespace;

-- Attaching a finished table blocks no reader or writer; CREATE ... PARTITION OF would block them all.
CREATE PROCEDURE create_partitions() LANGUAGE plpgsql AS $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT t.name AS parent, s.shard, t.name || '_' || s.shard AS name
        FROM sharded_table t, shard s
        WHERE to_regclass(t.name || '_' || s.shard) IS NULL
    LOOP
        EXECUTE format(
            'CREATE TABLE %I (LIKE %I INCLUDING ALL EXCLUDING INDEXES)
             WITH (autovacuum_vacuum_insert_scale_factor = 0.05)', missing.name, missing.parent);
        CALL protect(missing.name::regclass);
        EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES IN (%s)',
                       missing.parent, missing.name, missing.shard);
    END LOOP;
END $$;

-- Lets a process notice that it was given another hash key than the data was written with.
CREATE TABLE deployment (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    key_fingerprint bytea NOT NULL
);

CREATE SEQUENCE tenant_ids AS integer;

CREATE TABLE tenant (
    tenant_id integer PRIMARY KEY,
    uid uuid NOT NULL DEFAULT gen_random_uuid(),
    name text CONSTRAINT tenant_name_is_unique UNIQUE,  -- null once deleted
    limits jsonb NOT NULL DEFAULT '{}',
    model_tokens bigint NOT NULL DEFAULT 0,
    created_at bigint NOT NULL DEFAULT now_ms()
);
CALL protect('tenant');

CREATE TABLE api_key (
    tenant_id integer NOT NULL REFERENCES tenant,
    key_id uuid NOT NULL DEFAULT gen_random_uuid(),
    secret_hash bytea NOT NULL UNIQUE,
    principal text NOT NULL,
    grants text[] NOT NULL,
    spaces text[],  -- null means all
    created_at bigint NOT NULL DEFAULT now_ms(),
    expires_at bigint,
    revoked_at bigint,
    PRIMARY KEY (tenant_id, key_id)
);
CALL protect('api_key');

-- Definer functions are the only way across tenants, and none of them returns memory.

CREATE FUNCTION find_key(hash bytea)
RETURNS TABLE (tenant_id integer, key_id uuid, principal text, grants text[], spaces text[], limits jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT k.tenant_id, k.key_id, k.principal, k.grants, k.spaces, t.limits
    FROM api_key k JOIN tenant t USING (tenant_id)
    WHERE k.secret_hash = hash AND k.revoked_at IS NULL
      AND (k.expires_at IS NULL OR k.expires_at > now_ms());
END $$;

CREATE FUNCTION find_tenant(tenant_name text) RETURNS integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
RETURN (SELECT tenant_id FROM tenant WHERE name = tenant_name);

CREATE FUNCTION list_tenants() RETURNS SETOF integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT tenant_id FROM tenant WHERE name IS NOT NULL ORDER BY name;
END;

-- Tenant ids are never used twice and every tenant but `local` is born with a key, so neither revoking
-- keys nor deleting tenants opens a server again.
CREATE FUNCTION find_keyless_tenant() RETURNS TABLE (tenant_id integer, limits jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT t.tenant_id, t.limits FROM tenant t
    WHERE t.name = 'local' AND NOT EXISTS (SELECT FROM api_key) AND (SELECT count(*) FROM tenant) = 1;
END;
