-- Search by words and by meaning, and what is learnt from use.

CREATE EXTENSION IF NOT EXISTS vector;

-- A btree and not GIN: under a policy GIN cannot be used, it cannot rank by BM25, and it keeps deleted
-- words on disk.
CREATE TABLE posting (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    term bigint NOT NULL,  -- a keyed hash, salted for each space
    item_id bigint NOT NULL,
    count smallint NOT NULL,
    length smallint NOT NULL,  -- of the item, in terms
    PRIMARY KEY (term, item_id, tenant_id, shard) INCLUDE (count, length)
) PARTITION BY LIST (shard);
CALL protect('posting');

-- Unit vectors, one for each part of a long text. Two generations coexist while a space changes its embedder.
CREATE TABLE embedding (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,
    generation bigint NOT NULL,
    part smallint NOT NULL,
    vector halfvec STORAGE PLAIN NOT NULL,
    PRIMARY KEY (item_id, generation, part, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('embedding');

-- Pins and accesses belong to one branch, and have no history.
CREATE TABLE pin (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,
    branch_id bigint NOT NULL,
    revision bigint NOT NULL,
    reason text,
    PRIMARY KEY (item_id, branch_id, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX pin_by_branch ON pin (branch_id, tenant_id, shard);
CALL protect('pin');

CREATE TABLE access (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,
    branch_id bigint NOT NULL,
    principal text NOT NULL,
    recalls bigint NOT NULL,
    last_recalled_at bigint NOT NULL,
    PRIMARY KEY (item_id, branch_id, principal, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX access_by_branch ON access (branch_id, tenant_id, shard);
CALL protect('access');
