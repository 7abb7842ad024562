-- Everything lives in the schema `hitherto`, where nobody has a right that `migrate` did not give.
-- additive: no

-- Format 1 lived in `public`, perhaps among other applications' objects, so each of its own is named here. Indexes and
-- the sequences of identity columns follow their tables.
DO $$
DECLARE
    tables constant text[] := '{
        shard, deployment, tenant, api_key, space, configuration, branch, checkpoint, revision, operation, item, link,
        state, unsettled, job, turn, staged, staged_name, posting, embedding, pin, access, erasure, selector, doomed,
        tombstone, expiry, ledger, audit}';
    name text;
    partition regclass;
BEGIN
    IF to_regclass('hitherto.tenant') IS NOT NULL THEN
        RETURN;  -- a new database, which began there
    END IF;
    FOREACH name IN ARRAY tables LOOP
        FOR partition IN SELECT inhrelid FROM pg_inherits WHERE inhparent = ('public.' || name)::regclass LOOP
            EXECUTE format('ALTER TABLE %s SET SCHEMA hitherto', partition);
        END LOOP;
        EXECUTE format('ALTER TABLE public.%I SET SCHEMA hitherto', name);
    END LOOP;
    FOREACH name IN ARRAY ARRAY[
        'current_tenant()', 'now_ms()', 'protect(regclass)', 'create_partitions()', 'find_key(bytea)', 'find_tenant(text)',
        'list_tenants()', 'find_keyless_tenant()', 'forever()', 'instant(bigint)', 'check_inherited_values()',
        'visible(integer, boolean, bigint[], bigint[])', 'due_queues()', 'lease_job(text, bigint)', 'find_in_ledger(uuid[])',
        'find_erasure(uuid)', 'list_tenant_uids()', 'read_audit(bigint, integer)', 'service_statistics()']
    LOOP
        EXECUTE format('ALTER ROUTINE public.%s SET SCHEMA hitherto', name);
    END LOOP;
    ALTER SEQUENCE public.tenant_ids SET SCHEMA hitherto;
    ALTER SEQUENCE public.space_ids SET SCHEMA hitherto;
    ALTER VIEW public.sharded_table SET SCHEMA hitherto;
END $$;

CREATE OR REPLACE VIEW sharded_table AS
SELECT relname AS name FROM pg_class WHERE relkind = 'p' AND relnamespace = 'hitherto'::regnamespace;

-- Who has a right on what, owners apart. The grantee 0 is PUBLIC. An extension's objects are not ours, even in here.
CREATE VIEW granted AS
SELECT DISTINCT o.id, o.object, a.grantee
FROM (
    SELECT oid, 'SCHEMA hitherto', nspowner, nspacl FROM pg_namespace WHERE nspname = 'hitherto'
    UNION ALL
    SELECT oid, format('%s hitherto.%I', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, relname), relowner, acl
    FROM pg_class c, LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) acls (acl)
    WHERE relnamespace = 'hitherto'::regnamespace AND relkind IN ('r', 'p', 'v', 'S')
    UNION ALL
    SELECT oid, format('ROUTINE %s', oid::regprocedure), proowner, coalesce(proacl, acldefault('f', proowner))
    FROM pg_proc WHERE pronamespace = 'hitherto'::regnamespace
) o (id, object, owner, acl), aclexplode(o.acl) a
WHERE a.grantee <> o.owner AND o.id NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e');

-- Default privileges can give any role a right on a new object. Null means every object.
CREATE PROCEDURE revoke_rights(objects oid[]) LANGUAGE plpgsql AS $$
DECLARE
    given record;
BEGIN
    FOR given IN SELECT * FROM granted WHERE objects IS NULL OR id = ANY (objects) LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', given.object,
                       CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
    END LOOP;
END $$;

-- Each partition gets this constraint as its own. Before mid-2026, PostgreSQL could dump but not restore an exclusion
-- constraint of a partitioned table.
ALTER TABLE state DROP CONSTRAINT one_value_at_a_time;

-- Attaching a finished table blocks no reader or writer; CREATE ... PARTITION OF would block them all.
CREATE OR REPLACE PROCEDURE create_partitions() LANGUAGE plpgsql SET search_path = hitherto, pg_temp AS $$
DECLARE
    missing record;
    created oid[] := '{}';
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
        created := created || missing.name::regclass::oid;
    END LOOP;
    CALL revoke_rights(created);
    -- A cluster's workers get this text as it is, and not always with our search path.
    FOR missing IN SELECT shard FROM shard WHERE to_regclass('one_value_at_a_time_' || shard) IS NULL LOOP
        EXECUTE format(
            'ALTER TABLE state_%1$s ADD CONSTRAINT one_value_at_a_time_%1$s EXCLUDE USING gist (
                 slot WITH =, branch_id WITH =, valid WITH &&, value_key WITH <>, tenant_id WITH =, shard WITH =
             ) WHERE (competes AND lifecycle IN (1, 3) AND known_to = hitherto.forever())', missing.shard);
    END LOOP;
END $$;
