-- Items are also posted under their predicates and the terms of text/finer_terms.py.

-- A worker posts the stored items again, as it does after a change of language. No config has the generation 0, so the
-- job reconciles nothing.
WITH waiting AS (
    UPDATE space SET usage = usage || jsonb_build_object(
        'old_languages', coalesce(usage -> 'old_languages', '[]') || coalesce(config::jsonb -> 'language', '"english"'))
    WHERE name IS NOT NULL AND (usage -> 'documents')::bigint > 0
    RETURNING tenant_id, space_id, last_id
)
INSERT INTO job (tenant_id, kind, queue, space_id, lane, run_at, cursor, caller, chore)
SELECT tenant_id, 'configure', 'jobs', space_id, 'configure ' || space_id, now_ms(),
       jsonb_build_object(
           'type', 'configure', 'generation', 0, 'until', last_id, 'after', last_id, 'indexed', space_id::bigint << 36),
       '{"tenant_id": 0, "principal": "hitherto", "grants": ["admin"]}', true
FROM waiting;
