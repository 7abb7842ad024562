-- Guesses that one claim outdates another, and restatements that deny what the others affirm.

-- Derived from two items, like a vector: it has no states, and shows wherever a view holds both claims.
CREATE TABLE hint (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    item_id bigint NOT NULL,  -- the older claim
    newer_id bigint NOT NULL,
    score real NOT NULL,
    PRIMARY KEY (item_id, newer_id, tenant_id, shard)
) PARTITION BY LIST (shard);
CREATE INDEX hint_by_newer ON hint (newer_id, tenant_id, shard);
CALL protect('hint');
CALL create_partitions();

-- A worker judges the claims that are stored already.
WITH waiting AS (
    UPDATE space SET usage = usage || jsonb_build_object('judged_to', space_id::bigint << 36)
    WHERE name IS NOT NULL AND (usage -> 'documents')::bigint > 1
    RETURNING tenant_id, space_id
)
INSERT INTO job (tenant_id, kind, queue, space_id, run_at, cursor, caller, chore)
SELECT tenant_id, 'hint', 'jobs', space_id, now_ms(), '{"type": "hint"}',
       '{"tenant_id": 0, "principal": "hitherto", "grants": ["admin"]}', true
FROM waiting;

-- As core/memory/bodies.py and text/negation.py have it.
UPDATE state s SET fact_key = ~fact_key
WHERE fact_key IS NOT NULL AND (
    SELECT i.body ->> 'statement' <> i.body ->> 'value'
       AND i.body ->> 'statement' ~* '\m(not|no|never|cannot|neither|nor)\M|n[''’]t\M'
    FROM item i WHERE i.shard = s.shard AND i.item_id = s.item_id);
