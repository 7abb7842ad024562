-- Jobs that know their caller, notes, a ledger that remembers selectors, and spaces that move to a shard of their own.
-- additive: no

-- What the runner needs to know of a job gets columns of its own, apart from the job's cursor.
ALTER TABLE job
    ADD caller jsonb,  -- whom it runs as
    ADD max_attempts integer,  -- null never gives up
    ADD chore boolean NOT NULL DEFAULT false;  -- nobody waits for it, and it is deleted once it has succeeded

UPDATE job j SET
    caller = jsonb_build_object(
        'tenant_id', tenant_id,
        'principal', coalesce((SELECT owner FROM operation o WHERE o.operation_id = j.operation_id LIMIT 1), 'hitherto'),
        'grants', coalesce(cursor -> 'grants', '["admin"]')),
    max_attempts = coalesce(
        (cursor -> 'max_attempts')::integer, CASE WHEN kind IN ('import', 'merge', 'revert', 'purge') THEN 5 END),
    chore = cursor ? 'chore',
    cursor = cursor - ARRAY['grants', 'max_attempts', 'chore'];

ALTER TABLE job ALTER caller SET NOT NULL, ALTER caller SET STATISTICS 0;

-- Leases a due job of the tenant that has waited longest for a turn, so no backlog holds up another tenant. A job whose
-- step is still in its transaction is locked, and so is never leased twice. It chooses first and then locks, as a
-- cluster locks rows only within one tenant. A kind that is not among `kinds` waits for a worker that knows it.
DROP FUNCTION lease_job(text, bigint);
CREATE FUNCTION lease_job(from_queue text, kinds text[], only_tenant integer, lease_ms bigint) RETURNS SETOF job
LANGUAGE plpgsql SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
DECLARE
    now constant bigint := now_ms();
    new_lease constant uuid := gen_random_uuid();
    due record;
    leased job;
BEGIN
    FOR due IN
        SELECT j.tenant_id, j.job_id FROM job j LEFT JOIN turn t USING (tenant_id)
        WHERE j.queue = from_queue AND j.phase IN ('pending', 'running') AND j.run_at <= now AND j.kind = ANY (kinds)
          AND (only_tenant IS NULL OR j.tenant_id = only_tenant)
          AND NOT EXISTS (
              SELECT FROM job earlier
              WHERE earlier.tenant_id = j.tenant_id AND earlier.lane = j.lane AND earlier.job_id < j.job_id
                AND earlier.phase IN ('pending', 'running'))
        ORDER BY t.served_at NULLS FIRST, j.run_at, j.job_id LIMIT 256
    LOOP
        UPDATE job SET
            attempts = attempts + (phase = 'running')::integer, phase = 'running', lease = new_lease, run_at = now + lease_ms
        WHERE tenant_id = due.tenant_id AND job_id = (
            SELECT job_id FROM job
            WHERE tenant_id = due.tenant_id AND job_id = due.job_id AND phase IN ('pending', 'running') AND run_at <= now
            FOR UPDATE SKIP LOCKED)
        RETURNING * INTO leased;
        IF FOUND THEN
            INSERT INTO turn VALUES (leased.tenant_id, clock_timestamp())
            ON CONFLICT (tenant_id) DO UPDATE SET served_at = excluded.served_at;
            RETURN NEXT leased;
            RETURN;
        END IF;
    END LOOP;
END $$;

-- A note is a claim that was stored together with its evidence, and is that evidence's text.
ALTER TABLE link ADD note boolean NOT NULL DEFAULT false, ALTER note SET STATISTICS 0;

-- Finds the notes that format 1 stored, by the names that its four ways of writing one gave them. It also serves a
-- restore from an archive of that format.
CREATE PROCEDURE link_notes(in_shard integer, first_id bigint, end_id bigint) LANGUAGE sql AS $$
    UPDATE link l SET note = true
    WHERE l.shard = in_shard AND l.item_id >= first_id AND l.item_id < end_id AND l.position = 0 AND l.relation = 1
      AND EXISTS (
          SELECT FROM item c, LATERAL (SELECT * FROM item e WHERE e.shard = in_shard AND e.item_id = l.target_id OFFSET 0) e
          WHERE c.shard = in_shard AND c.item_id = l.item_id AND c.owner = e.owner AND c.revision = e.revision
            AND c.body ->> 'statement' IN (e.body ->> 'text', (e.body ->> 'author') || ': ' || (e.body ->> 'text'))
            AND (c.name ~ '^m[0-9a-f]{14}$' AND e.name = 'e' || substr(c.name, 2)  -- remember
                 OR c.name = e.name AND c.body ->> 'predicate' IN ('note', 'memory_entry')  -- ingest, MEMORY.md
                 OR c.name ~ '^md-[0-9a-f]{12}$' AND e.name = c.name  -- an entry that took over another's slot
                 OR e.name ~ '^row-[0-9a-f]{16}$')  -- a table
          OFFSET 0)
$$;

DO $$
DECLARE
    number integer;
BEGIN
    FOR number IN SELECT shard FROM shard LOOP
        CALL link_notes(number, 0, 9223372036854775807);
    END LOOP;
END $$;

-- A selector is remembered as a hash, keyed and salted with the uid of the space or the tenant that it covered.
ALTER TABLE ledger
    DROP CONSTRAINT ledger_what_check,
    ADD CONSTRAINT ledger_what_check CHECK (
        what IN ('item', 'reason', 'tombstone', 'term', 'selector', 'space', 'tenant', 'key')),
    ADD words smallint,  -- of a mention
    ADD saved boolean NOT NULL DEFAULT false,  -- in the ledger's file
    ALTER words SET STATISTICS 0,
    ALTER saved SET STATISTICS 0;
CREATE INDEX selector_by_time ON ledger (space_uid, until, tenant_id) WHERE what = 'selector';
CREATE INDEX ledger_unsaved ON ledger (tenant_id) WHERE NOT saved;

CREATE FUNCTION tenants_of_space(wanted uuid) RETURNS integer[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT tenant_id FROM space WHERE uid = wanted);

-- What was erased from one space. Whichever tenant restores an archive of it must know.
CREATE FUNCTION ledger_of(wanted uuid, whats text[]) RETURNS TABLE (space_uid uuid, key bigint, until bigint, words smallint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
DECLARE
    owners constant integer[] := tenants_of_space(wanted);
BEGIN
    RETURN QUERY
    SELECT l.space_uid, l.key, l.until, l.words FROM ledger l
    WHERE l.space_uid = ANY (wanted || ARRAY(SELECT t.uid FROM tenant t WHERE t.tenant_id = ANY (owners)))
      AND l.what = ANY (whats);
END $$;

-- A move is recorded on the shard that it fills, as it has to outlive a space that is deleted midway.
ALTER TABLE shard
    ADD dedicated_to integer,  -- the space that it was made for; it takes no other
    ADD source integer REFERENCES shard,  -- where that space comes from, until the move has ended
    -- Which of the two has the copy that is no longer kept up: the source after the switch, this one if called off.
    ADD stale integer,
    ADD cleared boolean NOT NULL DEFAULT false,  -- the stale copy's rows are deleted, though not yet their bytes
    ADD CONSTRAINT a_move_has_a_space CHECK (source IS NULL OR dedicated_to IS NOT NULL),
    ADD CONSTRAINT stale_is_one_end_of_a_move CHECK (stale IS NULL OR source IS NOT NULL AND stale IN (source, shard));
CREATE UNIQUE INDEX one_move_at_a_time ON shard ((true)) WHERE source IS NOT NULL;

ALTER TABLE space
    ADD other_shard integer REFERENCES shard,  -- may hold bytes of the space too, while it moves
    ALTER other_shard SET STATISTICS 0;

-- As it is stable, it still finds a job that the calling statement deletes along with the job's rows.
CREATE FUNCTION space_of_job(id bigint) RETURNS integer LANGUAGE sql STABLE
RETURN (SELECT space_id FROM job WHERE job_id = id);
