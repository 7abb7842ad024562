-- What callers said (items and links), and what each branch believes of it over time (states).
--
-- Policies keep an index from serving any operator that is not leakproof, which rules out ranges, jsonb
-- and enums. So everything searched is an integer or text. Each index leads with a column that only its
-- own queries constrain, and ends with tenant_id and shard, which all of them do. So no query can settle
-- for the wrong index.

-- Anything a caller stored. All kinds share one table so that visibility, merge, revert, purge and
-- erasure each exist once. Only erasure changes what a row says.
CREATE TABLE item (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,
    uid uuid NOT NULL DEFAULT gen_random_uuid(),  -- names the row in archives and the erasure ledger
    kind smallint NOT NULL,  -- 1 evidence, 2 claim, 3 record, 4 outcome, 5 correction, 6 end mark, 7 proposal
    name text COLLATE "C" NOT NULL,  -- the caller's id
    owner text NOT NULL,
    private boolean NOT NULL,
    revision bigint NOT NULL,
    created_at bigint NOT NULL,
    digest bytea NOT NULL,
    body jsonb NOT NULL,  -- the wire fields, less references and defaults
    bytes integer NOT NULL,  -- what it adds to its space's usage
    words integer NOT NULL,
    terms bigint[] NOT NULL,  -- its postings, so that they can be deleted whatever has changed since
    -- Where it stands in a thread, and who wrote it; a claim goes by its first evidence.
    thread_key bigint,
    position bigint,
    author_key bigint,
    PRIMARY KEY (item_id, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX item_by_thread ON item (thread_key, position, tenant_id, shard) WHERE thread_key IS NOT NULL;
CREATE INDEX item_by_digest ON item (digest, tenant_id, shard);
CALL protect('item');

-- References bind to rows, so an id is stored once and erasing its item erases it everywhere.
CREATE TABLE link (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,
    position integer NOT NULL,
    -- 1 cites, 2 depends_on, 3 supersedes, 4 motivates, 5 rejected_in_favor_of, 6 used, 7 corrects, 8 judges
    relation smallint NOT NULL,
    ground smallint NOT NULL,  -- 0 for a claim's own evidence and premises, n for its nth support set
    target_id bigint,  -- null once the target is erased
    span_start integer,
    span_end integer,
    PRIMARY KEY (item_id, position, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX link_by_target ON link (target_id, relation, tenant_id, shard);
CALL protect('link');

-- Stands for "no end" in revisions and times, and negated for "no start".
CREATE FUNCTION forever() RETURNS bigint LANGUAGE sql IMMUTABLE RETURN 4611686018427387904;

-- Whole days and the rest apart, as one product of doubles would lose milliseconds.
CREATE FUNCTION instant(ms bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN CASE WHEN abs(ms) < forever() THEN
    timezone('UTC', timestamp 'epoch' + ms / 86400000 * interval '1 day' + ms % 86400000 * interval '1 ms')
END;

-- What one branch believed of one item in the revisions [known_from, known_to). A change closes the row
-- and inserts another.
CREATE TABLE state (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,
    branch_id bigint NOT NULL,
    known_from bigint NOT NULL,
    known_to bigint NOT NULL DEFAULT forever(),
    recorded_from bigint NOT NULL,
    recorded_at bigint NOT NULL,
    generation bigint NOT NULL,
    origin_id bigint NOT NULL,  -- the branch on which the item was first written
    -- Copied from the item, so that a read finds and filters states without it.
    subject_key bigint,
    slot bigint,
    value_key bigint,
    fact_key bigint,  -- shared by claims that restate one another
    valid_from bigint NOT NULL,
    kind smallint NOT NULL,
    dependent boolean NOT NULL,
    name text COLLATE "C" NOT NULL,
    reader text,  -- the owner of a private item
    -- The latest correction, and what reconciliation made of it all.
    correction_id bigint,
    holds_from bigint NOT NULL,
    valid_to bigint NOT NULL,
    successor_id bigint,
    lifecycle smallint NOT NULL,  -- 0 absent (hides what is inherited), 1 active, 2 disputed, 3 superseded, 4 retracted
    rule smallint NOT NULL,  -- what ended it: 0 nothing, 1 a later value, 2 supersedes
    competes boolean NOT NULL,
    provisional boolean NOT NULL,
    valid tstzrange NOT NULL GENERATED ALWAYS AS (
        CASE WHEN holds_from < valid_to THEN tstzrange(instant(holds_from), instant(valid_to)) ELSE 'empty' END
    ) STORED,
    PRIMARY KEY (item_id, branch_id, known_to, tenant_id, shard),
    CONSTRAINT known_for_a_revision CHECK (known_from < known_to),
    CONSTRAINT holds_within_its_dates CHECK (valid_from <= holds_from AND holds_from <= valid_to),
    CONSTRAINT one_value_at_a_time EXCLUDE USING gist (
        slot WITH =, branch_id WITH =, valid WITH &&, value_key WITH <>, tenant_id WITH =, shard WITH =
    ) WHERE (competes AND lifecycle IN (1, 3) AND known_to = forever())
) PARTITION BY LIST (shard);
CREATE INDEX state_by_name ON state (kind, branch_id, name, known_to, known_from, tenant_id, shard);
CREATE INDEX state_by_subject ON state (subject_key, branch_id, known_to, valid_to, tenant_id, shard) WHERE subject_key IS NOT NULL;
CREATE INDEX state_by_slot ON state (slot, branch_id, valid_from, valid_to, known_to, tenant_id, shard) WHERE slot IS NOT NULL;
CREATE INDEX state_by_fact ON state (fact_key, branch_id, known_to, tenant_id, shard) WHERE fact_key IS NOT NULL;
CREATE INDEX closed_state ON state (branch_id, known_to, item_id, tenant_id, shard) WHERE known_to < forever();
CALL protect('state');

-- The one rule of visibility. A view is a list of branches, nearest first, each read up to its cap. Of
-- the states known at those caps, the nearest branch's wins; a child's id always exceeds its parent's.
-- PostgreSQL inlines this into its caller, whose conditions then choose the index. `inherits` says whether the
-- list has more than one branch; as a constant, it spares main's plans the search for a nearer state.
CREATE FUNCTION visible(in_shard integer, inherits boolean, branches bigint[], caps bigint[]) RETURNS SETOF state
LANGUAGE sql STABLE AS $$
    SELECT s.* FROM state s
    WHERE s.shard = in_shard AND s.lifecycle <> 0
      AND CASE WHEN inherits THEN s.branch_id = ANY (branches) ELSE s.branch_id = branches[1] END
      AND s.known_to > caps[cardinality(caps)]  -- the lowest cap, which an index can use
      AND CASE WHEN inherits THEN int8range(s.known_from, s.known_to) @> caps[array_position(branches, s.branch_id)]
               ELSE s.known_from <= caps[1] END
      AND (NOT inherits OR s.branch_id = branches[1] OR NOT EXISTS (
          SELECT FROM state nearer
          WHERE nearer.shard = in_shard AND nearer.item_id = s.item_id
            AND nearer.branch_id = ANY (branches) AND nearer.branch_id > s.branch_id
            AND int8range(nearer.known_from, nearer.known_to) @> caps[array_position(branches, nearer.branch_id)]
      ))
$$;

-- The exclusion constraint compares rows of one branch. This extends it to the rows a branch inherits.
CREATE FUNCTION check_inherited_values() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    clash boolean;
BEGIN
    EXECUTE format(
        'SELECT EXISTS (
             SELECT FROM branch b, LATERAL (
                 SELECT FROM visible(%1$s, true, b.branch_id || b.ancestors, $1.known_from || b.caps) s
                 WHERE s.slot = $1.slot AND s.valid_from < $1.valid_to AND s.valid_to > $1.holds_from
                   AND s.valid && $1.valid AND s.value_key <> $1.value_key
                   AND s.competes AND s.lifecycle IN (1, 3)
                 OFFSET 0
             ) s
             WHERE b.shard = %1$s AND b.branch_id = $1.branch_id)', NEW.shard)
    INTO clash USING NEW;
    IF clash THEN
        RAISE exclusion_violation USING MESSAGE = 'two values at one instant', CONSTRAINT = 'one_value_at_a_time';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER one_inherited_value_at_a_time AFTER INSERT ON state FOR EACH ROW
WHEN (NEW.competes AND NEW.lifecycle IN (1, 3) AND NEW.known_to = forever() AND NEW.branch_id % (1::bigint << 36) <> 0)
EXECUTE FUNCTION check_inherited_values();

-- Slots whose states from before a revision are out of date, because rules changed or claims were erased.
CREATE TABLE unsettled (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    revision bigint NOT NULL,
    slot bigint NOT NULL,
    PRIMARY KEY (space_id, revision, slot, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('unsettled');
