-- name: pgvector_has_sound_hnsw
SELECT string_to_array(extversion, '.')::integer[] >= ARRAY[0, 8, 4] FROM pg_extension WHERE extname = 'vector';

-- name: is_large
name NOT LIKE '.%' AND (usage -> 'documents')::bigint >= :least AND vectors #>> '{active,dimensions}' IS NOT NULL

-- name: has_index
EXISTS (
    SELECT FROM pg_index
    WHERE indexrelid = to_regclass(format('hnsw_%s_%s', space_id, vectors #> '{active,generation}')) AND indisvalid)

-- name: count_indexes
SELECT count(*) AS large, count(*) FILTER (WHERE {has_index}) AS indexed FROM space WHERE {is_large};

-- name: request_indexes
INSERT INTO job (tenant_id, kind, queue, space_id, run_at, cursor, caller, chore)
SELECT tenant_id, 'index', 'maintenance', space_id, now_ms(), '{}', :caller::jsonb, true FROM space s
WHERE {is_large} AND (vectors #> '{active,waiting}')::bigint < :least AND NOT {has_index} AND other_shard IS NULL
  AND NOT EXISTS (SELECT FROM job j WHERE j.space_id = s.space_id AND j.kind = 'index' AND j.phase IN ('pending', 'running'));

-- name: drop_index_statements
SELECT format('DROP INDEX CONCURRENTLY %s', indexrelid::regclass) FROM pg_index
WHERE indrelid = to_regclass('embedding_' || :number::integer)
  AND indexrelid::regclass::text ~ format('^hnsw_%s_', coalesce(:space::integer::text, '\d+'));

-- name: index_statements
-- Parallel builds had a fault before pgvector 0.8.2. An index on an expression keeps statistics unless told not to.
SELECT format(statement, :space::integer, :generation::bigint, :number::integer, :dimensions::integer)
FROM unnest(ARRAY[
    CASE WHEN ({pgvector_has_sound_hnsw}) THEN 'SELECT' ELSE 'SET max_parallel_maintenance_workers = 0' END,
    'CREATE INDEX CONCURRENTLY hnsw_%1$s_%2$s ON embedding_%3$s USING hnsw ((vector::halfvec(%4$s)) halfvec_cosine_ops)
     WHERE item_id >> 36 = %1$s AND generation = %2$s',
    'ALTER INDEX hnsw_%1$s_%2$s ALTER 1 SET STATISTICS 0']) statement
WHERE :dimensions IS NOT NULL;

-- name: nearest_by_graph
-- The numbers are in the text so that it matches the space's own index. Nothing else could serve these conditions
-- but a scan of the shard, so it finds nothing while that index is missing.
SELECT {candidate}, 1 - c.distance AS score
FROM (
    SELECT e.item_id, e.vector::halfvec(#dimensions) <=> (
        SELECT :vector::halfvec FROM set_config('hnsw.ef_search', :pool::bigint::text, true)) AS distance
    FROM embedding e
    WHERE e.shard = :shard AND e.item_id >> 36 = #space_id AND e.generation = #generation
      AND (SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(format('hnsw_%s_%s', #space_id, #generation)))
    ORDER BY distance LIMIT :pool
) c, {admitted}, {its_item}
ORDER BY c.distance LIMIT :limit;
