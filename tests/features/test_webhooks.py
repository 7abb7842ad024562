"""Webhooks, from the write to a receiver on loopback. The shared service may reach 127.0.0.1, and not 127.0.0.2."""

import asyncio
import threading

import pytest
from standardwebhooks import Webhook

import hitherto
from hitherto.core.memory.events import Notice, emit
from hitherto.features.webhooks.delivering import KEPT, PATIENCE_MS, next_pause
from hitherto.infra.receivers import Answer
from hitherto.wire.webhooks import MAX_WEBHOOKS
from tests.support.api import ONE, claim, new_tenant, observation
from tests.support.deployment import OPERATOR_KEY, eventually
from tests.support.receiver import Receiver
from tests.support.tracing import tracing


@pytest.fixture
def receiver(service):
    """Its webhooks go with it, as its port may be given to something else."""
    with Receiver() as listening:
        yield listening
        service.sql("DELETE FROM webhook")


def told(api, webhook):
    """Events are committed with their causes, so this is complete once the writes have been answered."""
    deliveries = api.deliveries(webhook["id"], limit=256)["items"]
    return sorted((one["event"]["data"]["revision"], one["event"]["type"]) for one in deliveries)


def ended(api, webhook):
    def look():
        deliveries = api.deliveries(webhook["id"])["items"]
        return all(one["phase"] != "pending" for one in deliveries) and deliveries

    return eventually(look)


def test_an_event_is_signed_holds_no_content_and_leads_into_the_feed(service, space, receiver):
    webhook = space.create_webhook(url=receiver.url, events=["claim.ended"])
    space.add(claim("a", "Helm", 1000))
    revision = space.add(claim("b", "Terraform", 2000))["revision"]
    [delivery] = ended(space, webhook)
    [(headers, body)] = receiver.requests
    event = Webhook(webhook["secret"]).verify(body, headers)
    assert event == delivery["event"] and headers["webhook-id"] == delivery["id"]
    assert (delivery["phase"], delivery["attempts"], delivery["status"]) == ("succeeded", 1, 204)
    assert event["data"] == {"space": space.space, "revision": revision, "cursor": event["data"]["cursor"]}
    changes = space.changes(cursor=event["data"]["cursor"], expand=True)["items"]
    assert {one["target"]["id"]: one.get("happened") for one in changes} == {"a": "ended", "b": "added", "ev-b": None}
    stored = str(service.sql("SELECT w::text FROM webhook w")) + str(space.webhooks())
    assert webhook["secret"].removeprefix("whsec_") not in stored


def test_each_change_of_a_claim_on_main_makes_its_events(space, receiver):
    webhook = space.create_webhook(url=receiver.url)
    expected = []

    def makes(receipt, *types):
        expected.extend((receipt["revision"], type) for type in types)

    makes(space.add(claim("a", "A", 1000)), "claim.added")
    makes(space.add(claim("a", "A", 1000)))
    makes(space.put_record("r", text="no claim"))
    makes(space.add(claim("b", "B", 2000)), "claim.added", "claim.ended")
    makes(space.add(claim("c", "C", 2000)), "claim.added", "claim.disputed")
    makes(space.fix("c", "retracted"), "claim.added", "claim.ended")  # b is true again
    space.refused("observe", observation(claim("d", "D", 3000), claim("a", "other")))
    makes(space.load([observation(claim("e", subject="staging"))]), "claim.added")
    space.call("branch", {"id": "trial"})
    makes(space.but(branch="trial").add(claim("f", "F", 4000)))
    makes(space.merge("trial"), "branch.merged", "claim.added", "claim.ended")
    assert told(space, webhook) == expected
    assert receiver.gets("branch.merged")["merged_branch"] == "trial"


def test_a_failed_job_and_each_kind_of_erasure_are_told(tenant, space, receiver):
    webhook = tenant.create_webhook(url=receiver.url, events=["job.failed", "erasure.succeeded"])
    space.call("branch", {"id": "x"})
    space.but(branch="x").add(claim("a", "A", 1)), space.add(claim("b", "B", 2), claim("c", subject="Ann"))
    conflict = space.refused("merge", {"id": "x"})
    failed = receiver.gets("job.failed")
    assert (failed["operation_id"], failed["error_code"]) == (conflict["operation_id"], "MemoryMergeConflict")
    erasures = [space.forget(assertion_ids=["b"])["result"]["erasure_id"], tenant.erase(subjects=["Ann"])["id"]]
    erasures.append(tenant.erase(subjects=["nobody"], scrub=False)["id"])
    eventually(lambda: len(receiver.requests) == 4)
    events = {one["event"]["data"].get("erasure_id"): one["event"]["data"] for one in ended(tenant, webhook)}
    assert [events[id]["space"] for id in erasures] == [space.space, space.space, None]
    assert "context_invalidated" in {
        one["kind"] for one in space.changes(cursor=events[erasures[1]]["cursor"])["items"]
    }


def test_a_delivery_is_tried_again_under_the_same_id(space, receiver):
    statuses = iter([500, 204])
    receiver.answer = lambda: next(statuses)
    webhook = space.create_webhook(url=receiver.url)
    space.remember(text="Tea.")
    [delivery] = ended(space, webhook)
    assert (delivery["phase"], delivery["attempts"], delivery["error"]) == ("succeeded", 2, None)
    assert len({(headers["webhook-id"], body) for headers, body in receiver.requests}) == 1


def test_pauses_grow_until_a_delivery_is_given_up():
    pauses = []
    while pause := next_pause(len(pauses) + 1, sum(pauses), Answer(500, "no")):
        pauses.append(pause)
    assert pauses[:3] == [1000, 3000, 9000] and pauses == sorted(pauses)
    assert PATIENCE_MS - pauses[-1] < sum(pauses) <= PATIENCE_MS
    assert next_pause(1, 0, Answer(429, "later", retry_after=60)) == 60_000
    assert next_pause(1, 0, Answer(410, "gone")) is None


def test_receivers_that_hang_delay_neither_another_webhook_nor_another_job(space, receiver):
    """If each held one of the worker's two processes until it timed out, this would wait in vain."""
    released = threading.Event()
    with Receiver() as slow:
        slow.answer = lambda: released.wait() and 204
        try:
            webhooks = [space.create_webhook(url=slow.url, events=["claim.disputed"]) for _ in range(MAX_WEBHOOKS - 1)]
            space.create_webhook(url=receiver.url, events=["erasure.succeeded"])
            assert space.refused("create_webhook", {"url": receiver.url})["code"] == "MemoryQuotaExceeded"
            space.add(claim("a", "A", 1), claim("b", "B", 1))
            eventually(lambda: len(slow.requests) >= len(webhooks))
            space.load([observation(claim("c", subject="other"))]), space.forget(assertion_ids=["c"])
            receiver.gets("erasure.succeeded")
        finally:
            released.set()
        assert {ended(space, webhook)[0]["phase"] for webhook in webhooks} == {"succeeded"}


async def test_an_event_that_commits_late_does_not_find_its_job_asleep(service, space, receiver):
    answering = threading.Event()
    receiver.answer = lambda: answering.wait() and 204
    webhook = space.create_webhook(url=receiver.url)
    space.remember(text="Tea.")
    receiver.gets("claim.added")  # the job is running, so it cannot be woken
    async with tracing(service, space) as tracer:
        tenant_id = (await tracer("inspect", {}))[-1].values["tenant_id"]
        async with tracer.service.database.transaction(tenant_id) as session:
            await emit(session, tracer.service.hash_key, [Notice("job.failed", None, {})])
            answering.set()
            await asyncio.to_thread(ended, space, webhook)
    receiver.gets("job.failed")


def test_an_address_is_checked_when_it_is_given_and_again_at_each_delivery(service, space, receiver):
    with Receiver("127.0.0.2") as unlisted:
        assert "HITHERTO_WEBHOOK_NETWORKS" in space.refused("create_webhook", {"url": unlisted.url})["error"]
        webhook = space.create_webhook(url=receiver.url)
        service.sql("UPDATE webhook SET url = $1", unlisted.url)  # as if its name had been given another address
        space.remember(text="Tea.")
        error = eventually(lambda: space.deliveries(webhook["id"])["items"][0]["error"])
        assert "loopback, private or link-local" in error and not unlisted.requests


def test_a_url_that_is_not_one_is_refused_by_name(tenant, receiver):
    at = f"127.0.0.1:{receiver.port}"
    for url in (
        "",
        at,
        f"ftp://{at}",
        "http://",
        f"http://ann:pw@{at}",
        f"http://{at}/a b",
        f"http://{at}000",
        "http://[",
    ):
        assert tenant.refused("create_webhook", {"url": url})["field"] == "url", url


def test_a_limited_key_subscribes_to_its_spaces_and_reaches_no_wider_webhook(service, tenant, space, receiver):
    other, limited = tenant.new_space(**ONE), space.new_key(grants=["admin"], spaces=[space.space])
    wide, own = tenant.create_webhook(url=receiver.url), limited.create_webhook(url=receiver.url)
    assert limited.refused("create_webhook", {"url": receiver.url, "spaces": [other.space]})["status"] == 403
    assert [(one["id"], one["spaces"]) for one in limited.webhooks()["items"]] == [(own["id"], [space.space])]
    for api in (limited, new_tenant(service.url)):
        assert {api.refused(name, {"id": wide["id"]})["status"] for name in ("deliveries", "delete_webhook")} == {404}
    other.add(claim("a")), space.add(claim("a")), tenant.erase(subjects=["nobody"], scrub=False)
    assert [one["event"]["data"]["space"] for one in ended(limited, own)] == [space.space]
    assert len(ended(tenant, wide)) == 3


def test_old_deliveries_are_pruned_and_a_backlog_is_given_up_in_the_end(service, space, receiver):
    webhook = space.create_webhook(url=receiver.url)
    space.remember(text="Tea."), ended(space, webhook)
    receiver.answer = lambda: 410
    service.sql(
        """INSERT INTO delivery (tenant_id, webhook_id, created_at, delivery_id, event, run_at)
           SELECT tenant_id, webhook_id, created_at - $2 - n, gen_random_uuid(), event, (n - 1) * 1e14
           FROM delivery, generate_series(1, $3) n WHERE webhook_id = $1""",
        *(webhook["id"], PATIENCE_MS, KEPT + 50),
    )
    space.remember(text="Coffee."), ended(space, webhook)
    with hitherto.connect(service.url, api_key=space.key) as db:
        assert [one.phase for one in db.deliveries(webhook["id"])] == ["failed", "succeeded", *["failed"] * (KEPT - 2)]


def test_deleting_a_webhook_a_space_or_the_tenant_leaves_nothing_of_it(service, tenant, space, receiver):
    other = tenant.new_space(**ONE)
    [(tenant_id,)] = service.sql("SELECT tenant_id FROM tenant WHERE name = $1", tenant.tenant)

    def rows(table, condition=""):
        return str(service.sql(f"SELECT t::text FROM {table} t WHERE tenant_id = $1 {condition}", tenant_id))

    lists = [None, [space.space], [space.space, other.space]]
    wide, _, both = [tenant.create_webhook(url=receiver.url, spaces=spaces) for spaces in lists]
    space.add(claim("a")), other.add(claim("a"))
    erasure = space.delete_space()
    assert receiver.gets("erasure.succeeded") == {"erasure_id": erasure["id"]} | dict.fromkeys(
        ("space", "revision", "cursor")
    )
    assert [one["spaces"] for one in tenant.webhooks()["items"]] == [None, [other.space]]
    assert space.space not in rows("delivery") + rows("webhook") and wide["id"] in rows("delivery")
    tenant.delete_webhook(wide["id"])
    eventually(lambda: wide["id"] not in rows("delivery") + rows("job"))
    assert both["id"] in rows("delivery") and tenant.own_usage() and "observe" in rows("request_count")
    tenant.but(key=OPERATOR_KEY).send("delete_tenant", headers={"Prefer": "respond-async"})
    eventually(lambda: {rows(table) for table in ("webhook", "delivery", "usage_day", "request_count")} == {"[]"})
    eventually(lambda: rows("job", "AND kind = 'deliver'") == "[]")


async def test_only_a_tenant_that_has_a_webhook_pays_for_events(service, space, receiver):
    async with tracing(service, space) as trace:
        without = {one.name for one in await trace("observe", observation(claim("a", "A", 1)))}
        space.create_webhook(url=receiver.url)
        with_one = {one.name for one in await trace("observe", observation(claim("b", subject="other")))}
    of_events = {"listening_webhooks", "insert_deliveries", "wake_jobs"}
    assert of_events <= with_one and not of_events & without
    await asyncio.to_thread(receiver.gets, "claim.added")
