-- A space that outgrows a shared shard moves to one of its own.

-- A move is recorded on the shard that it fills, as it has to outlive a space that is deleted midway.
ALTER TABLE shard
    ADD dedicated_to integer,  -- the space that it was made for; it takes no other
    ADD source integer REFERENCES shard,  -- where that space comes from, until the move has ended
    -- Which of the two has the copy that is no longer kept up: the source after the switch, this one if called off.
    ADD stale integer,
    ADD cleared boolean NOT NULL DEFAULT false,  -- the stale copy's rows are deleted, though not yet their bytes
    ADD CONSTRAINT a_move_has_a_space CHECK (source IS NULL OR dedicated_to IS NOT NULL),
    ADD CONSTRAINT stale_is_one_end_of_a_move CHECK (stale IS NULL OR source IS NOT NULL AND stale IN (source, shard));
CREATE UNIQUE INDEX one_move_at_a_time ON shard ((true)) WHERE source IS NOT NULL;

ALTER TABLE space
    ADD other_shard integer REFERENCES shard,  -- may hold bytes of the space too, while it moves
    ALTER other_shard SET STATISTICS 0;

-- As it is stable, it still finds a job that the calling statement deletes along with the job's rows.
CREATE FUNCTION space_of_job(id bigint) RETURNS integer LANGUAGE sql STABLE
RETURN (SELECT space_id FROM job WHERE job_id = id);
