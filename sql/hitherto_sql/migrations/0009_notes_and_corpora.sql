-- Notes, a ledger that remembers selectors, word counts for each reader, and the bytes of vectors.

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

-- A selector is remembered as a hash, keyed and salted with the uid of the space or the tenant that it covered.
ALTER TABLE ledger
    DROP CONSTRAINT ledger_what_check,
    ADD CONSTRAINT ledger_what_check CHECK (what IN ('item', 'reason', 'tombstone', 'term', 'selector', 'space', 'tenant')),
    ADD words smallint,  -- of a mention
    ADD saved boolean NOT NULL DEFAULT false,  -- in the ledger's file
    ALTER words SET STATISTICS 0,
    ALTER saved SET STATISTICS 0;
CREATE INDEX selector_by_time ON ledger (space_uid, until, tenant_id) WHERE what = 'selector';
CREATE INDEX ledger_unsaved ON ledger (tenant_id) WHERE NOT saved;

-- What was erased from one space. Whichever tenant restores an archive of it must know.
CREATE FUNCTION ledger_of(wanted uuid, whats text[]) RETURNS TABLE (space_uid uuid, key bigint, until bigint, words smallint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC
    SELECT l.space_uid, l.key, l.until, l.words FROM ledger l
    WHERE l.space_uid = ANY (wanted || ARRAY(SELECT t.uid FROM space s JOIN tenant t USING (tenant_id) WHERE s.uid = wanted))
      AND l.what = ANY (whats);
END;

-- A corpus is the claims and records with the same readers. BM25 counts only the corpora that its reader sees, or a
-- score would tell of what others have stored. core/memory/postings.py makes the same numbers.
CREATE TABLE corpus (
    tenant_id integer NOT NULL,
    shard integer NOT NULL,
    space_id integer NOT NULL,
    corpus integer NOT NULL,  -- 0 is the team's
    documents bigint NOT NULL,
    words bigint NOT NULL,
    PRIMARY KEY (space_id, corpus, tenant_id, shard)
) PARTITION BY LIST (shard);
CALL protect('corpus');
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

INSERT INTO corpus SELECT tenant_id, shard, item_id >> 36, corpus, count(*), sum(words) FROM item WHERE kind IN (2, 3) GROUP BY 1, 2, 3, 4;

UPDATE space s SET usage = usage || jsonb_build_object('bytes', coalesce((usage -> 'bytes')::bigint, 0) + v.bytes)
FROM (SELECT item_id >> 36 AS space_id, sum(2 * vector_dims(vector)) AS bytes FROM embedding GROUP BY 1) v
WHERE s.space_id = v.space_id;

DO $$
DECLARE
    number integer;
BEGIN
    FOR number IN SELECT shard FROM shard LOOP
        CALL link_notes(number, 0, 9223372036854775807);
    END LOOP;
END $$;
