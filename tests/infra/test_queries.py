"""Plans, checked as the restricted role, under the settings that the service uses."""

import json
import re
from collections import defaultdict
from itertools import product, repeat
from pathlib import Path

import hitherto_sql
from hitherto.infra.database import PLANNER_SETTINGS
from tests.support.plans import scans

SOURCE = "".join(path.read_text() for path in (Path(__file__).parents[2] / "app").rglob("*.py"))
QUERIES = [name for name in hitherto_sql.blocks() if f'"{name}"' in SOURCE]
# Small tables, where a tenant's rows may be read in any way.
DIRECTORIES = {"tenant", "api_key", "space", "shard", "deployment", "migration", "job", "erasure", "selector"}
# Queries that name no shard, and whose plans are not checked: they touch no sharded table, or have to look in all.
# A line begins for each file.
EXEMPT = """
    restore_space publish_space
    insert_erasure insert_selector selectors_of running_selectors erasure_by_id list_erasures find_erasure
        count_erasures waits_for_scrub conclude_erasure spaces_named spaces_being_deleted retire_tenant retire_spaces
        clear_tenant delete_space list_tenant_uids ledger_after merge_ledger tenant_in_ledger spaces_in_ledger
        erasure_at_work spaces_by_id
    tenant_uid mark_saved mark_unsaved entry_is_saved record_selectors selectors_since ledger_of ledger_size
        find_in_ledger record_tombstones record_revoked revoke_listed_keys
    spaces_importing idle_spaces
    token_cap_reached count_tokens
    save_upload_cursor delay_upload_job start_upload_job
    pgvector_has_sound_hnsw count_indexes request_indexes drop_index_statements index_statements
    insert_job due_queues lease_job leased hold_job renew_lease save_job delete_chore tenant_limits release_job
        retry_job lock_space_if_free put_off_jobs
    save_space space_by_name lock_space space_by_id lock_space_by_id
    insert_audit read_audit service_statistics server_facts owns_tables vector_schema backend_pid
        other_grantees foreign_tables_granted
    start_move move_state hold_move hold_moving_space note_other_shard switch_shard call_off_move mark_cleared end_move
        interrupt_moves shards_of_moves new_xid unmovable_tables next_table_to_move mirror_statements
        enable_trigger_statements unmirror_statements copy_statements clear_statements
    lock_migrations create_migration_table applied_migrations record_migration create_partitions current_role_name
        role_statements role_power server_encoding offer_fingerprint key_fingerprint become_maintenance
        create_extensions schema_is_foreign skip_function_checks unconfined_definers confine_definers admitted_roles
        revoke_rights missing_vector_grant limit_lock_waits format_1_migrations
    set_fingerprint connections_of_role jobs_with_keys named_space_ids
    try_scrub_lock scrub_state note_erasure horizon_holders scrub_sharers shard_tables table_files rewrite_statements
        may_see_files files_with_bytes mark_scrubbed log_sharers log_obstacle current_segment slot_behind switch_log
        checkpoint_now segments_through finish_scrubs add_shard_if_full
    lock_tenant insert_space count_spaces list_spaces count_allowed_spaces
    has_citus has_made_shards keep_to_this_server is_distributed is_coordinator misplaced_tables has_stray_copies
        workers_that_left cluster_nodes become_node node_faults placements forget_statistics_statements
        reachable_due_jobs routines_to_send
    distributing_obstacle reach_all_nodes create_cluster_routines routine_definitions distributing_statements
    find_key find_keyless_tenant find_tenant list_tenants next_tenant_id insert_tenant tenant_usage describe_tenant
        set_limits insert_key list_keys revoke_key keys_of_users erase_keys_of_users tenant_name standing_key
    hold_tenant save_request_counts save_stored count_tokens_of_day usage_days request_counts clear_usage_days
        clear_request_counts
    insert_webhook list_webhooks webhook_url delete_webhook unsubscribe_space delete_webhooks listening_webhooks
        lock_webhook_if_free insert_deliveries wake_jobs due_deliveries next_delivery_in record_attempt
        give_up_deliveries prune_deliveries list_deliveries clear_deliveries clear_deliveries_of_space
        clear_deliveries_of_tenant
""".split()


def test_every_query_is_used():
    included = set(re.findall(r"(?<=[{?|])([a-z_]+)[}|]", "".join(hitherto_sql.blocks().values())))
    assert set(hitherto_sql.blocks()) == set(QUERIES) | included


def test_only_the_listed_queries_name_no_shard():
    found = {name for name in QUERIES if ":shard" not in hitherto_sql.expand(name)}
    assert not (new := sorted(found - set(EXEMPT))), (
        f"{new} lack `shard = :shard`, without which a query of a sharded table locks and reads every partition. "
        "Add it, or if they touch no such table, add them to EXEMPT."
    )
    assert not (gone := sorted(set(EXEMPT) - found)), f"{gone} are gone or now name a shard; take them out of EXEMPT"


def test_every_query_seeks_by_the_leading_column_of_an_index_in_one_shard(deployment):
    indexes = deployment.sql("""SELECT indexrelid::regclass::text, indrelid::regclass::text, attname FROM pg_index
                             JOIN pg_attribute ON attrelid = indexrelid AND attnum = 1""")
    leading = {index: (table, column) for index, table, column in indexes}
    deployment.sql("INSERT INTO shard SELECT max(shard) + 1 FROM shard")
    deployment.sql("CALL create_partitions()")
    wrong = []
    with deployment.transaction(deployment.settings["database_url"]) as run:
        for setting in PLANNER_SETTINGS:
            run(f"SET LOCAL {setting}")
        for name, options in product(QUERIES, (0, 1)):  # on main with no option, and on a branch with every one
            query = hitherto_sql.query(name, defaultdict(repeat(options).__next__, shard=1))
            if name in EXEMPT or name in ("nearest_by_graph", "link_notes"):  # see test_cost.py; a call has no plan
                continue
            run(f"PREPARE {name}_{options} AS {query.sql}")
            nulls = f"({', '.join(['NULL'] * len(query.parameters))})" if query.parameters else ""
            [explained] = json.loads(run(f"EXPLAIN (FORMAT JSON) EXECUTE {name}_{options} {nulls}")[0][0])
            for scan in scans(explained["Plan"]):
                table, column = leading.get(scan.get("Index Name"), (scan.get("Relation Name"), None))
                seeks = re.search(rf"\({column} [=<>]", scan.get("Index Cond", ""))
                if table not in DIRECTORIES and not (seeks and not re.search(r"_([2-9]|\d\d)$", table)):
                    wrong.append((name, table, scan.get("Index Name"), scan.get("Index Cond")))
    assert not wrong, "\n".join(map(str, wrong))
