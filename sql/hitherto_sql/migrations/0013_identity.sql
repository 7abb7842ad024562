-- A key that leads from an entity to the claims whose value names it. An alias has its two names in this and subject_key.

ALTER TABLE state ADD object_key bigint, ALTER object_key SET STATISTICS 0;

-- No stored space folds its names, so a value stands for itself.
UPDATE state s SET object_key = value_key
WHERE value_key IS NOT NULL AND (
    SELECT octet_length(i.body ->> 'value') <= 256 FROM item i WHERE i.shard = s.shard AND i.item_id = s.item_id);

CREATE INDEX state_by_object ON state (object_key, user_key, branch_id, known_to, valid_to, tenant_id, shard)
WHERE object_key IS NOT NULL;
