"""Changing the hash key, and the operator's."""

import asyncio

import pytest
from click.testing import CliRunner

from hitherto.cli.running import rekey
from hitherto.core.call import Service
from hitherto.features.portable import rekeying
from hitherto.features.tenants.auth import is_operator
from hitherto.infra import schema
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError
from tests.support.api import claim
from tests.support.deployment import OPERATOR_KEY, SERVICE_ROLE, eventually
from tests.support.doctor import findings

KEYED = {
    "item": "user_key thread_key author_key terms",
    "state": "user_key subject_key object_key slot value_key fact_key",
    "posting": "term",
    "corpus": "user_key",
}
# Of what was erased, or of a job that is under way. `unsettled` is changed too, but is empty between jobs.
NOT_COMPARED = {"tombstone.key", "ledger.key", "doomed.terms", "staged_name.name_key", "unsettled.slot"}


def fill(space):
    """With names that mean different things at different revisions, on a fork, and for one user."""
    said = {"thread_id": "chat", "author": "Ann"}
    space.add(claim("helm", "Helm", 1, source=said), claim("argo", "Argo", 2), claim("flux", "Flux", 3, subject="Prod"))
    space.forget(assertion_ids=["argo"])  # which leaves an end mark
    space.alias(subject="production", aliases=["prod"])
    space.call("branch", {"id": "fork"})
    space.correct_entity(action="unmerge", **{"from": "prod"})
    space.but(branch="fork").add(claim("kamal", "Kamal", 4, subject="PROD"))
    space.remember(text="I deploy by hand.", subject="me", user_id="dana", **said)
    space.alias(subject="Dana", aliases=["me"], user_id="dana")
    space.put_record("faq", text="Refunds take five days.", user_id="dana")
    space.configure(config={"features": {"fold_names": False}})


@pytest.mark.parametrize("purged", [False, True])
def test_every_hash_changes_and_is_made_again_without_the_key_before(service, space, purged):
    fill(space)
    state = space.inspect()["state"]
    if purged:
        space.purge(before_revision=state["revision"], budget=1000)
    [(tenant_id,)] = service.sql("SELECT tenant_id FROM space WHERE space_id = $1", state["table_id"])
    eventually(lambda: not service.sql("SELECT FROM job WHERE tenant_id = $1 AND kind = 'hint'", tenant_id))

    def rows():
        query = "SELECT * FROM {} t WHERE tenant_id = $1 ORDER BY t::text"
        found = {table: list(map(dict, service.sql(query.format(table), tenant_id))) for table in KEYED}
        for item in found["item"]:
            item["terms"].sort()
        return found

    async def change_to(hash_key):
        other = Service(Settings(**service.settings | {"hash_key": hash_key}), follow_ups=[])
        await rekeying.rekey_tenant(other, tenant_id)
        await other.close()

    before = rows()
    asyncio.run(change_to("another-hash-key"))
    between = rows()
    for table, columns in KEYED.items():
        for column in columns.split():
            old, new = ({str(row[column]) for row in one[table] if row[column]} for one in (before, between))
            assert len(old) == len(new) > 0 and not old & new, (table, column)
    asyncio.run(change_to(service.settings["hash_key"]))
    assert rows() == before


def test_no_column_of_keyed_hashes_is_overlooked(service):
    found = service.sql("""
        SELECT relname || '.' || attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE relnamespace = 'hitherto'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
          AND attname ~ '(^|_)(key|slot|terms?)$'""")
    changed = {f"{table}.{column}" for table, columns in KEYED.items() for column in columns.split()}
    assert {row[0] for row in found} == changed | NOT_COMPARED


def test_nothing_serves_until_the_command_has_run_to_its_end(deployment, monkeypatch):
    old, new = deployment.settings, deployment.settings | {"hash_key": "another-hash-key"}
    environment = Settings(**new, maintenance_url=deployment.owner_url).to_environment()

    def run(*options, connections=0):
        others = "SELECT FROM pg_stat_activity WHERE usename = $1 AND datname = current_database()"
        eventually(lambda: len(deployment.sql(others, SERVICE_ROLE)) == connections)  # closed ones linger a moment
        done = CliRunner().invoke(rekey, options, env=environment)
        return f"{done.output}{done.exception or ''}"

    def starts(settings):
        try:
            asyncio.run(schema.check_database(Settings(**settings)))
        except HithertoError as refusal:
            assert "hitherto rekey" in refusal.message
            return False
        return True

    assert starts(old) and not starts(new)
    with deployment.transaction(old["database_url"]):
        assert "stop the APIs" in run(connections=1)
    deployment.sql("INSERT INTO tenant (tenant_id, name) VALUES (1, 'acme')")
    deployment.sql(
        "INSERT INTO job (tenant_id, kind, queue, run_at, cursor, caller) VALUES (1, 'erase', 'jobs', 0, '{}', '{}')"
    )
    assert "erase, of the tenant acme" in run() and starts(old)
    with monkeypatch.context() as patch:
        patch.setattr(rekeying, "rekey_tenant", lambda *_: 1 / 0)
        assert "division by zero" in run("--despite-jobs")
    assert not starts(old) and not starts(new)
    assert "now has this hash key" in run("--despite-jobs")
    assert starts(new) and not starts(old)
    assert "already" in run()


def test_the_operators_previous_key_holds_until_it_is_unset(service):
    during = Settings.load({"HITHERTO_OPERATOR_KEY": "the-new-key", "HITHERTO_PREVIOUS_OPERATOR_KEY": OPERATOR_KEY})
    after = Settings.load({"HITHERTO_OPERATOR_KEY": "the-new-key", "HITHERTO_PREVIOUS_OPERATOR_KEY": ""})
    secrets = ("the-new-key", OPERATOR_KEY, "another", "", None)
    assert [is_operator(during, secret) for secret in secrets] == [True, True, False, False, False]
    assert [is_operator(after, secret) for secret in secrets] == [True, False, False, False, False]
    with pytest.raises(HithertoError, match="set the new key too"):
        Settings.load({"HITHERTO_PREVIOUS_OPERATOR_KEY": OPERATOR_KEY})
    warning = "warn the operator's previous key is still accepted"
    assert warning in findings(**service.settings, previous_operator_key="the-old-key")
