-- PostgreSQL is the record of work to do; Redis only wakes the workers.

-- Holds internal ids and counts, never content.
CREATE TABLE job (
    tenant_id integer NOT NULL,
    job_id bigint GENERATED ALWAYS AS IDENTITY,
    kind text NOT NULL,
    queue text NOT NULL,
    space_id integer,
    branch_id bigint,
    operation_id bytea,
    lane text,  -- jobs of one lane run in the order of their ids
    phase text NOT NULL DEFAULT 'pending'
        CHECK (phase IN ('pending', 'running', 'succeeded', 'failed', 'cancelled')),
    created_at bigint NOT NULL DEFAULT now_ms(),
    run_at bigint NOT NULL,  -- when it is due, or while it runs, when its lease lapses
    lease uuid,
    attempts integer NOT NULL DEFAULT 0,  -- failures since the last step that worked
    cursor jsonb NOT NULL,  -- its arguments, and how far it has come
    done bigint NOT NULL DEFAULT 0,
    total bigint NOT NULL DEFAULT 0,
    result jsonb,
    error_code text,
    error text,
    revision bigint,  -- of its last write
    revised_at bigint,
    PRIMARY KEY (job_id, tenant_id)
);
CREATE INDEX job_by_due_time ON job (queue, run_at) WHERE phase IN ('pending', 'running');
CREATE INDEX job_by_lane ON job (lane, job_id) WHERE phase IN ('pending', 'running') AND lane IS NOT NULL;
CREATE INDEX job_by_space ON job (space_id, kind, phase);
CALL protect('job');

-- When a worker last served each tenant.
CREATE TABLE turn (
    tenant_id integer PRIMARY KEY,
    served_at timestamptz NOT NULL
);
CALL protect('turn');

-- Content that waits for a job, in the shard where erasure reaches it.
CREATE TABLE staged (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    job_id bigint NOT NULL,
    line bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (job_id, line, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('staged');

-- The first staged line to define each id, so that a whole import is checked before any of it is stored.
CREATE TABLE staged_name (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    job_id bigint NOT NULL,
    name_key bigint NOT NULL,
    line bigint NOT NULL,
    PRIMARY KEY (job_id, name_key, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('staged_name');

CREATE FUNCTION due_queues() RETURNS SETOF text
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT DISTINCT queue FROM job WHERE phase IN ('pending', 'running') AND run_at <= (SELECT now_ms());
END;

-- Leases a due job of the tenant that has waited longest for a turn, so no backlog holds up another
-- tenant. A job whose step is still in its transaction is locked, and so is never leased twice.
CREATE FUNCTION lease_job(from_queue text, lease_ms bigint) RETURNS SETOF job
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    now constant bigint := now_ms();
    leased job;
BEGIN
    UPDATE job SET
        attempts = attempts + (phase = 'running')::integer,
        phase = 'running', lease = gen_random_uuid(), run_at = now + lease_ms
    WHERE job_id = (
        SELECT j.job_id FROM job j LEFT JOIN turn t USING (tenant_id)
        WHERE j.queue = from_queue AND j.phase IN ('pending', 'running') AND j.run_at <= now
          AND NOT EXISTS (
              SELECT FROM job earlier
              WHERE earlier.lane = j.lane AND earlier.job_id < j.job_id
                AND earlier.phase IN ('pending', 'running')
              OFFSET 0)
        ORDER BY t.served_at NULLS FIRST, j.run_at, j.job_id
        LIMIT 1 FOR UPDATE OF j SKIP LOCKED)
    RETURNING * INTO leased;
    IF FOUND THEN
        INSERT INTO turn VALUES (leased.tenant_id, clock_timestamp())
        ON CONFLICT (tenant_id) DO UPDATE SET served_at = excluded.served_at;
        RETURN NEXT leased;
    END IF;
END $$;
