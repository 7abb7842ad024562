-- End users. A user's id is in the bodies of their items; these columns hold its keyed hash, or 0 for no user.

ALTER TABLE item ADD user_key bigint NOT NULL DEFAULT 0, ALTER user_key SET STATISTICS 0;
ALTER TABLE state ADD user_key bigint NOT NULL DEFAULT 0, ALTER user_key SET STATISTICS 0;
ALTER TABLE corpus
    ADD user_key bigint NOT NULL DEFAULT 0,
    ALTER user_key SET STATISTICS 0,
    DROP CONSTRAINT corpus_pkey,
    ADD PRIMARY KEY (space_id, user_key, corpus, tenant_id, shard);

-- Only a query that says `kind * 1` can use this index, and such a query cannot use state_by_name.
CREATE INDEX state_by_user ON state (user_key, branch_id, name, known_to, tenant_id, shard) WHERE kind * 1 IN (2, 3);
DROP INDEX state_by_subject;
CREATE INDEX state_by_subject ON state (subject_key, user_key, branch_id, known_to, valid_to, tenant_id, shard)
WHERE subject_key IS NOT NULL;

ALTER TABLE api_key ADD user_id text, ALTER user_id SET STATISTICS 0;  -- the one user that it acts for

DROP FUNCTION find_key;
CREATE FUNCTION find_key(hash bytea)
RETURNS TABLE (tenant_id integer, key_id uuid, principal text, grants text[], spaces text[], user_id text, limits jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT k.tenant_id, k.key_id, k.principal, k.grants, k.spaces, k.user_id, t.limits
    FROM api_key k JOIN tenant t USING (tenant_id)
    WHERE k.secret_hash = hash AND k.revoked_at IS NULL
      AND (k.expires_at IS NULL OR k.expires_at > now_ms());
END $$;
