-- Spaces, their configurations and branches, and the log of revisions and receipts.

-- The ids of a space's items and branches count up from space_id << 36, which is also the id of its main
-- branch. So an id alone finds a row, and a range of ids is a space.
CREATE SEQUENCE space_ids AS integer MAXVALUE 134217726;

CREATE TABLE space (
    tenant_id integer NOT NULL REFERENCES tenant,
    space_id integer NOT NULL,
    shard integer NOT NULL REFERENCES shard,
    uid uuid NOT NULL DEFAULT gen_random_uuid(),
    name text COLLATE "C",  -- null while it is being erased
    salt bytea NOT NULL,  -- so that equal content hashes differently in each space
    owner text NOT NULL,
    created_at bigint NOT NULL,
    config text NOT NULL,
    generation bigint NOT NULL,
    settled boolean NOT NULL DEFAULT true,  -- false while main is reconciled under new rules
    -- Writers queue on this row, which makes the counters below safe.
    revision bigint NOT NULL,
    revised_at bigint NOT NULL,
    last_id bigint NOT NULL,
    purged_revision bigint NOT NULL DEFAULT 0,  -- the oldest that can be read
    purged_at bigint NOT NULL DEFAULT 0,  -- and its record time
    usage jsonb NOT NULL DEFAULT '{}',
    vectors jsonb NOT NULL DEFAULT '{}',  -- its embedder, and how far that has come
    PRIMARY KEY (space_id, tenant_id),
    CONSTRAINT space_name_is_unique UNIQUE (tenant_id, name)
) WITH (fillfactor = 50);
CALL protect('space');

CREATE TABLE configuration (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    generation bigint NOT NULL,  -- the revision from which it applies
    config text NOT NULL,
    settled_revision bigint,  -- from here on every state of main follows it
    PRIMARY KEY (space_id, generation, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('configuration');

-- A branch is an overlay. It reads its own states, and those of ancestors[i] up to revision caps[i],
-- nearest ancestor first. Main has no ancestors and needs no row.
CREATE TABLE branch (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    branch_id bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    ancestors bigint[] NOT NULL,
    caps bigint[] NOT NULL,
    generation bigint NOT NULL,  -- the configuration whose rules it keeps
    owner text NOT NULL,
    private boolean NOT NULL,
    status text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'merged', 'discarded')),
    created_revision bigint NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    PRIMARY KEY (branch_id, tenant_id, shard),
    CONSTRAINT each_ancestor_has_a_cap CHECK (cardinality(ancestors) = cardinality(caps))
) PARTITION BY LIST (shard);
CREATE INDEX branch_by_name ON branch (space_id, name, created_revision, tenant_id, shard);
CREATE INDEX open_branch ON branch (space_id, name, tenant_id, shard) WHERE status = 'open';
CALL protect('branch');

CREATE TABLE checkpoint (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    name text COLLATE "C" NOT NULL,
    branch_id bigint NOT NULL,
    revision bigint NOT NULL,
    owner text NOT NULL,
    created_at bigint NOT NULL,
    PRIMARY KEY (space_id, name, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('checkpoint');

-- One row a write. It maps record time to revisions, and its arrays are the change feed.
CREATE TABLE revision (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    branch_id bigint NOT NULL,
    revision bigint NOT NULL,
    created_at bigint NOT NULL,
    operation_id bytea,
    action text NOT NULL,
    principal text NOT NULL,
    change_kinds smallint[] NOT NULL,
    change_items bigint[] NOT NULL,
    PRIMARY KEY (branch_id, revision, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX revision_by_time ON revision (space_id, created_at, tenant_id, shard);
CALL protect('revision');

-- The receipt of a write. Its id is a keyed hash of the idempotency key and its scope; it holds no content.
CREATE TABLE operation (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    operation_id bytea NOT NULL,
    space_id integer NOT NULL,
    branch_id bigint NOT NULL,
    action text NOT NULL,
    owner text NOT NULL,
    request_hash bytea NOT NULL,
    revision bigint NOT NULL,
    generation bigint NOT NULL,
    created_at bigint NOT NULL,
    job_id bigint,
    report jsonb NOT NULL,
    PRIMARY KEY (operation_id, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX operation_by_time ON operation (space_id, created_at, tenant_id, shard);
CALL protect('operation');
