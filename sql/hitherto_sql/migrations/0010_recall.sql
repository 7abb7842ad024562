-- What recall rests on: end users, word counts for each reader, hints, and new keys and terms for what is stored.
-- additive: no

-- A user's id is in the bodies of their items; these columns hold its keyed hash, or 0 for no user.
ALTER TABLE item ADD user_key bigint NOT NULL DEFAULT 0, ALTER user_key SET STATISTICS 0;
ALTER TABLE state ADD user_key bigint NOT NULL DEFAULT 0, ALTER user_key SET STATISTICS 0;

-- Only a query that says `kind * 1` can use this index, and such a query cannot use state_by_name.
CREATE INDEX state_by_user ON state (user_key, branch_id, name, known_to, tenant_id, shard) WHERE kind * 1 IN (2, 3);
DROP INDEX state_by_subject;
CREATE INDEX state_by_subject ON state (subject_key, user_key, branch_id, known_to, valid_to, tenant_id, shard)
WHERE subject_key IS NOT NULL;

ALTER TABLE api_key ADD user_id text, ALTER user_id SET STATISTICS 0;  -- the one user that it acts for

DROP FUNCTION find_key(bytea);
CREATE FUNCTION find_key(hash bytea)
RETURNS TABLE (tenant_id integer, key_id uuid, principal text, grants text[], spaces text[], user_id text, limits jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hitherto, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT k.tenant_id, k.key_id, k.principal, k.grants, k.spaces, k.user_id, t.limits
    FROM api_key k JOIN tenant t USING (tenant_id)
    WHERE k.secret_hash = hash AND k.revoked_at IS NULL
      AND (k.expires_at IS NULL OR k.expires_at > now_ms());
END $$;

-- A corpus is the claims and records with the same readers. BM25 counts only the corpora that its reader sees, or a
-- score would tell of what others have stored. core/memory/postings.py makes the same numbers.
CREATE TABLE corpus (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    user_key bigint NOT NULL DEFAULT 0,
    corpus integer NOT NULL,  -- 0 is the team's
    documents bigint NOT NULL,
    words bigint NOT NULL,
    PRIMARY KEY (space_id, user_key, corpus, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('corpus');

-- A guess that one claim outdates another. It is derived from two items, like a vector: it has no states, and shows
-- wherever a view holds both claims.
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

ALTER TABLE item ADD corpus integer NOT NULL DEFAULT 0, ALTER corpus SET STATISTICS 0;
ALTER TABLE posting DROP CONSTRAINT posting_pkey, ADD corpus integer NOT NULL DEFAULT 0, ALTER corpus SET STATISTICS 0;

UPDATE item i
SET corpus = ('x' || encode(substr(sha256(convert_to(owner || CASE WHEN private THEN '' ELSE chr(1) END, 'UTF8')), 1, 4), 'hex'))::bit(32)::integer
WHERE kind IN (2, 3) AND (private OR NOT EXISTS (
    SELECT FROM state s
    WHERE s.shard = i.shard AND s.item_id = i.item_id
      AND (SELECT b.private FROM branch b WHERE b.shard = s.shard AND b.branch_id = s.branch_id) IS NOT TRUE
    OFFSET 0));

UPDATE posting p SET corpus = (SELECT i.corpus FROM item i WHERE i.shard = p.shard AND i.item_id = p.item_id)
WHERE (SELECT i.corpus FROM item i WHERE i.shard = p.shard AND i.item_id = p.item_id) <> 0;
ALTER TABLE posting ADD PRIMARY KEY (term, item_id, tenant_id, shard) INCLUDE (count, length, corpus);

INSERT INTO corpus (tenant_id, shard, space_id, corpus, documents, words)
SELECT tenant_id, shard, item_id >> 36, corpus, count(*), sum(words) FROM item WHERE kind IN (2, 3) GROUP BY 1, 2, 3, 4;

-- Vectors count as stored bytes.
UPDATE space s SET usage = usage || jsonb_build_object('bytes', coalesce((usage -> 'bytes')::bigint, 0) + v.bytes)
FROM (SELECT item_id >> 36 AS space_id, sum(2 * vector_dims(vector)) AS bytes FROM embedding GROUP BY 1) v
WHERE s.space_id = v.space_id;

-- A key that leads from an entity to the claims whose value names it. An alias has its two names in this and subject_key.
ALTER TABLE state ADD object_key bigint, ALTER object_key SET STATISTICS 0;

-- No stored space folds its names, so a value stands for itself.
UPDATE state s SET object_key = value_key
WHERE value_key IS NOT NULL AND (
    SELECT octet_length(i.body ->> 'value') <= 256 FROM item i WHERE i.shard = s.shard AND i.item_id = s.item_id);

CREATE INDEX state_by_object ON state (object_key, user_key, branch_id, known_to, valid_to, tenant_id, shard)
WHERE object_key IS NOT NULL;

-- A claim that denies what others affirm does not restate them. As core/memory/identity.py and text/negation.py have it.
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
