-- Erasure. Only `selector` holds content, and only until the rows that it selects are gone.

CREATE TABLE erasure (
    tenant_id integer NOT NULL,
    erasure_id uuid NOT NULL,
    kind text NOT NULL,
    request_hash bytea,
    requested_by text NOT NULL,
    requested_at bigint NOT NULL DEFAULT now_ms(),
    job_id bigint NOT NULL,  -- the one at work on it: first to delete, then to scrub
    waits_for_scrub boolean NOT NULL,
    level text CHECK (level IN ('erased', 'scrubbed', 'wal_cleared')),  -- set only once verified
    counts jsonb NOT NULL DEFAULT '{}',
    note text,  -- what holds it up, or why it can go no further
    finished_at bigint,
    -- Shards that still hold its bytes. 0 stands for `selector`, and -1 for the tables that name spaces and tenants.
    unscrubbed integer[] NOT NULL DEFAULT '{}',
    erased_xid xid8,  -- no row of it was deleted after this transaction
    log_pending boolean NOT NULL DEFAULT false,
    PRIMARY KEY (erasure_id, tenant_id)
);
CREATE INDEX erasure_by_time ON erasure (tenant_id, requested_at);
CREATE INDEX erasure_deleting ON erasure (tenant_id) WHERE level IS NULL;
CREATE INDEX erasure_scrubbing ON erasure (level) WHERE log_pending;
CALL protect('erasure');

CREATE TABLE selector (
    tenant_id integer NOT NULL,
    erasure_id uuid NOT NULL,
    space_ids integer[],  -- null means all
    selectors jsonb NOT NULL,
    PRIMARY KEY (tenant_id, erasure_id)
);
CALL protect('selector');

-- The worklist of an erasure's job. A row stays, done, until its deletion has been verified.
CREATE TABLE doomed (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    job_id bigint NOT NULL,
    item_id bigint NOT NULL,
    cause smallint NOT NULL,  -- 1 selected, 2 goes with another item, 3 an end mark that outlived its slot, 4 in the ledger
    done boolean NOT NULL DEFAULT false,
    terms bigint[],
    PRIMARY KEY (job_id, item_id, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX doomed_waiting ON doomed (job_id, item_id, tenant_id, shard) WHERE NOT done;
CALL protect('doomed');

-- Keyed hashes of the ids and sources that stay refused.
CREATE TABLE tombstone (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    key bigint NOT NULL,
    PRIMARY KEY (space_id, key, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('tombstone');

CREATE TABLE expiry (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    expires_at bigint NOT NULL,
    item_id bigint NOT NULL,
    PRIMARY KEY (space_id, expires_at, item_id, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('expiry');

-- The random identifiers of all that was erased, so that it can be erased again from a backup or an archive.
CREATE TABLE ledger (
    tenant_id integer NOT NULL,
    uid uuid NOT NULL,
    what text NOT NULL CHECK (what IN ('item', 'reason', 'tombstone', 'term', 'space', 'tenant')),
    space_uid uuid NOT NULL,  -- of a tenant, its own uid
    -- A term is the keyed hash of an exact selector. It finds, among items stored by `until`, those that a
    -- backup holds but that had been purged by the time of the erasure.
    key bigint,
    until bigint,
    PRIMARY KEY (uid, what, space_uid, tenant_id)
);
CREATE INDEX ledger_by_space ON ledger (space_uid, what, uid, tenant_id);
CALL protect('ledger');

-- An archive may be restored by another tenant than the one that erased from it.
CREATE FUNCTION find_in_ledger(uids uuid[]) RETURNS TABLE (uid uuid, what text, space_uid uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT l.uid, l.what, l.space_uid FROM ledger l WHERE l.uid = ANY (uids);
END;

CREATE FUNCTION find_erasure(id uuid) RETURNS integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
RETURN (SELECT tenant_id FROM erasure WHERE erasure_id = id LIMIT 1);

-- Deleted tenants too, as their ledger outlives them.
CREATE FUNCTION list_tenant_uids() RETURNS TABLE (tenant_id integer, uid uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT t.tenant_id, t.uid FROM tenant t ORDER BY t.tenant_id;
END;
