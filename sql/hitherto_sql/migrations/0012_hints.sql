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

-- As core/memory/identity.py and text/negation.py have it.
UPDATE state s SET fact_key = fact_key # -d.denials
FROM (
    SELECT shard, item_id, count(*) AS denials FROM item, regexp_matches(body ->> 'statement', $$
    (?<![a-zà-ÿ])(?:
        (?<!,[ ])(?<!but[ ])not(?![ ](?:only|just))|no(?![.][ ]?[0-9]|,)|never|cannot|neither|none|nobody
      | hardly|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)nt|[a-z]*n['’]t
      | dislikes?|disliked|hates?|hated|stopped|quit|ceased|refuses?|refused|denies|denied|avoids?|gave[ ]up
      | (?<!is[ ])(?<!are[ ])(?<!be[ ])used[ ]to|formerly|false|untrue
      | nicht|kein(?:e[mnrs]?)?|nie|niet|geen|pas|jamais|nunca|n[ãÃ]o|non(?!-)|inte|ikke
    )(?![a-zà-ÿ])|(?<![а-яА-Я])[нН](?:е|ет)(?![а-я])|[不没沒않]|ない|ません|(?<![가-힣])[안못][ ]$$, 'gix')
    WHERE body ->> 'statement' <> body ->> 'value' GROUP BY shard, item_id
) d
WHERE d.shard = s.shard AND d.item_id = s.item_id AND s.fact_key IS NOT NULL;
