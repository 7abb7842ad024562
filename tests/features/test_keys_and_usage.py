"""Keys that a tenant manages, and its usage by day."""

from http.client import HTTPConnection

import pytest

import hitherto
from hitherto.infra.meter import Meter, today
from hitherto.wire.times import DAY, format_time, parse_time
from tests.support.api import claim, json_lines, new_tenant, observation
from tests.support.deployment import OPERATOR_KEY, eventually


def test_an_admin_makes_lists_and_revokes_the_keys_that_the_operator_sees(service, space):
    with hitherto.connect(service.url, api_key=space.key) as db:
        created = db.create_key(principal="bot", user_id="ann")
        bot = space.but(key=created.key)
        assert [bot.whoami()[name] for name in ("principal", "grants", "user_id")] == ["bot", ["read", "write"], "ann"]
        first = space.own_keys(limit=1)
        listed = first["items"] + space.own_keys(cursor=first["next_cursor"])["items"]
        assert listed == space.but(key=OPERATOR_KEY).keys()["items"] and created.key not in str(listed)
        assert [key.id for key in db.list_keys()] == [space.whoami()["key_id"], created.id]
        assert new_tenant(service.url).refused("revoke_own_key", {"id": created.id})["status"] == 404
        assert db.revoke_key(created.id).revoked_at and bot.refused("whoami")["status"] == 401
    assert space.refused("create_own_key", {"expires_at": "2026"})["error"].endswith("it means 2026-01-01")
    trail = service.sql("SELECT action, key_id::text FROM audit WHERE target = $1 ORDER BY entry_id", created.id)
    assert [tuple(row) for row in trail] == [(name, listed[0]["id"]) for name in ("create_own_key", "revoke_own_key")]


@pytest.mark.parametrize(
    ("own", "beyond"),
    [({"spaces": ["a", "b"]}, {"spaces": ["a", "c"]}), ({"expires_at": "2900"}, {"expires_at": "2901"})],
)
def test_a_limited_admin_neither_makes_nor_reaches_a_wider_key(tenant, own, beyond):
    limited, wider = tenant.new_key(grants=["admin"], **own), tenant.create_own_key(**beyond)
    assert limited.refused("create_own_key", beyond)["status"] == 403
    limited.create_own_key(grants=["admin"], spaces=None, expires_at=None)
    inherited = (own.get("spaces"), parse_time(own["expires_at"]) if "expires_at" in own else None)
    assert [(key["spaces"], key["expires_at"]) for key in limited.own_keys()["items"]] == [inherited] * 2
    for id in (wider["id"], tenant.whoami()["key_id"], "no id"):
        assert limited.refused("revoke_own_key", {"id": id})["status"] == 404
    narrower = limited.create_own_key(spaces=["a"], expires_at="2899")
    assert limited.revoke_own_key(narrower["id"])["revoked_at"] and tenant.but(key=wider["key"]).whoami()


def requests(api):
    """Over all days, so that a test may run through midnight."""
    days = api.but(key=OPERATOR_KEY).tenant_usage()["items"]
    return {name: sum(day["requests"].get(name, 0) for day in days) for one in days for name in one["requests"]}


def test_requests_are_counted_once_by_action_over_http_and_mcp(space):
    space.add(claim("a")), space.recall(), space.recall(), space.refused("get", {"id": "missing"})
    call = {"name": "memory_get", "arguments": {"space": space.space, "id": "a"}}
    space.request("POST", "/memory/v1/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert requests(space) == requests(space) == {"create": 1, "observe": 1, "recall": 2, "get": 2}
    latest, stored = space.own_usage()["items"][-1], space.but(key=OPERATOR_KEY).set_limits(limits={})["usage"]
    assert (latest["items"], latest["bytes"]) == (2, stored["bytes"])
    assert space.new_key(grants=["admin"], spaces=[space.space]).refused("own_usage")["status"] == 403


def test_processes_add_up_and_a_clean_stop_loses_no_count_and_ends_a_wait(service, space):
    process, service.url = service.start_api(), space.url
    there = space.but(url=process.url)
    waiting = HTTPConnection(process.url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {space.key}", "Prefer": "wait=60"}
    waiting.request("GET", f"/memory/v1/spaces/{space.space}/changes", headers=headers)
    space.recall(), there.recall(), there.recall()  # by when the server has read that request
    process.terminate(), process.wait()
    assert waiting.getresponse().status == 200
    assert requests(space)["recall"] == 3


def test_a_day_with_no_activity_stores_what_the_one_before_did(service, tenant):
    present = today()
    rows = "SELECT tenant_id, v.* FROM (VALUES ($2::bigint, 5, 50, 0), ($3, NULL, NULL, 7), ($4, 9, 90, 0)) v, tenant"
    service.sql(
        f"INSERT INTO usage_day {rows} WHERE name = $1",
        *(tenant.tenant, *(present - back * DAY for back in (9, 4, 3))),
    )

    def days(first, last):
        period = {"from": format_time(present - first * DAY), "to": present - last * DAY + 1}
        return [
            ((present - d["day"]) // DAY, d["items"], d["model_tokens"]) for d in tenant.own_usage(**period)["items"]
        ]

    assert days(5, 2) == [(5, 5, 0), (4, 5, 7), (3, 9, 0), (2, 9, 0)]
    assert days(12, 9) == [(9, 5, 0)] and days(20, 15) == []
    for period in ({"from": "2020", "to": "2019"}, {"from": "2020", "to": "2022"}):
        assert tenant.refused("own_usage", period)["field"] == "from"


def test_what_is_stored_is_measured_with_no_later_request(service, space):
    space.send("import", content=json_lines([observation(claim("a"))]), headers={"Prefer": "respond-async"})
    measured = "SELECT FROM usage_day JOIN tenant USING (tenant_id) WHERE name = $1 AND items = 2"
    eventually(lambda: service.sql(measured, space.tenant))


def test_what_is_counted_during_a_save_is_saved_next_time():
    meter = Meter()
    meter.count(1, "recall"), meter.count(2)
    [reading] = meter.unsaved(1)
    meter.count(1, "remember"), meter.mark_saved(reading)
    assert {name for one in meter.unsaved(1) for name in one.requests} >= {"remember"}
    for reading in meter.unsaved():
        meter.mark_saved(reading)
    assert meter.unsaved() == []
