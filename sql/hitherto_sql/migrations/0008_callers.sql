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
