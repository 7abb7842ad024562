-- What an operator watches.

-- Who did what to keys, tenants, exports and erasures. `target` is a key's or an erasure's id.
CREATE TABLE audit (
    tenant_id integer NOT NULL,  -- 0 for what concerns every tenant
    entry_id bigint GENERATED ALWAYS AS IDENTITY,
    at bigint NOT NULL DEFAULT now_ms(),
    action text NOT NULL,
    key_id uuid,  -- null for the operator, and for keyless use
    space_id integer,
    target uuid,
    PRIMARY KEY (entry_id, tenant_id)
);
CALL protect('audit');

CREATE FUNCTION read_audit(before bigint, most integer)
RETURNS TABLE (id bigint, at bigint, action text, tenant_id integer, tenant text, key_id text, space_id integer, target text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT a.entry_id, a.at, a.action, a.tenant_id, t.name, a.key_id::text, a.space_id, a.target::text
    FROM audit a LEFT JOIN tenant t USING (tenant_id) WHERE a.entry_id < before ORDER BY a.entry_id DESC LIMIT most;
END;

CREATE INDEX failed_job ON job (kind) WHERE phase = 'failed';

-- Totals over all tenants. A job that was refused for what it asked is no failure of the service.
CREATE FUNCTION service_statistics() RETURNS TABLE (name text, kind text, value float8)
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    WITH waiting AS (SELECT j.*, now_ms() AS now FROM job j WHERE j.phase IN ('pending', 'running'))
    SELECT 'jobs_due', kind, count(*) FILTER (WHERE run_at <= now OR phase = 'running') FROM waiting GROUP BY kind
    UNION ALL
    SELECT 'job_wait_seconds', kind, greatest(max(now - run_at), 0) / 1000.0 FROM waiting GROUP BY kind
    UNION ALL
    SELECT 'jobs_retrying', kind, count(error_code) FROM waiting GROUP BY kind
    UNION ALL
    SELECT 'jobs_failed', j.kind, count(*) FROM job j
    WHERE j.phase = 'failed' AND j.error_code IN ('InternalError', 'MemoryModelUnavailable') GROUP BY j.kind
    UNION ALL
    SELECT 'unembedded_items', NULL, coalesce(sum((vectors #> '{active,waiting}')::bigint), 0) FROM space
    UNION ALL
    SELECT 'embedding_lag_seconds', NULL, coalesce(max(now - created_at), 0) / 1000.0 FROM waiting WHERE kind = 'embed'
    UNION ALL
    SELECT 'erasures_overdue', NULL, count(*) FROM erasure
    WHERE (level IS NULL OR log_pending) AND requested_at < now_ms() - 86400000;
END;
