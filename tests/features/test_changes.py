"""The feed by date, with content, and waited for."""

import asyncio
from contextlib import asynccontextmanager

import pytest

import hitherto
from hitherto.core.call import Call, Service
from hitherto.features.tenants.auth import authenticate
from hitherto.server.operations import FOLLOW_UPS, perform
from hitherto.settings import Settings
from hitherto.wire.actions import CHANGES
from hitherto.wire.changes import ListChanges
from hitherto.wire.errors import AccessError
from tests.support.api import claim
from tests.support.deployment import eventually


def entries(api, **asked):
    """Those of claims, read a few at a time so that pages part revisions."""
    found, cursor = [], {}
    while True:
        page = api.changes(**{"since": "2000", "expand": True, "limit": 3, **asked, **cursor})
        found += [one for one in page["items"] if "happened" in one]
        if page["caught_up"]:
            return found
        cursor = {"cursor": page["next_cursor"]}


def story(api, **asked):
    def other(one):
        return [old["id"] for old in one["replaced"]] or one.get("replaced_by", {}).get("id")

    return [(one["target"]["id"], one["happened"], other(one)) for one in entries(api, **asked)]


def test_each_entry_says_what_happened_then_and_what_was_replaced(space):
    space.add(claim("a", "Helm", 1000))
    second = space.add(claim("b", "Terraform", 2000))
    space.add(claim("early", "Make", 500))
    space.add(claim("c", "Pulumi", 2000))
    space.fix("c", "retracted", reason="a slip")
    assert story(space) == [
        *[("a", "added", None), ("a", "ended", "b"), ("b", "added", ["a"]), ("early", "added", "a")],
        *[("b", "disputed", None), ("c", "added", None), ("b", "restored", None), ("c", "corrected", None)],
    ]
    first, *_, last = found = entries(space)
    assert (first["statement"], first["lifecycle"]) == ("Production deploys with Helm.", "active")
    assert "valid_to" not in first and found[1]["valid_to"] == 2000
    assert found[2]["replaced"] == [{"id": "a", "statement": first["statement"]}]
    assert (last["lifecycle"], last["reason"]) == ("retracted", "a slip")
    assert story(space, since=second["created_at"]) == story(space)[1:]
    assert story(space, since=second["created_at"] + 1) == story(space)[3:]
    assert story(space, as_of=second["revision"]) == story(space)[:3]
    assert story(space, since="2999") == [] and "Helm" not in str(space.changes(since="2000"))


def test_a_replacement_by_name_is_shown_on_both_claims(space):
    npm = space.remember(text="We use npm.")["result"]["memory_id"]
    pnpm = space.remember(text="We use pnpm.", replaces=[npm])["result"]["memory_id"]
    assert story(space) == [(npm, "added", None), (npm, "ended", pnpm), (pnpm, "added", [npm])]


def test_statements_obey_principals_users_branches_and_erasure(space):
    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob", grants=["read", "write", "curator"])
    ann.add(claim("team", "Helm", 1000, visibility="team"), claim("own", "PRIVATE", subject="Ann"))
    ann.remember(text="OF A USER", user_id="u1", visibility="team")
    ann.call("branch", {"id": "x"})
    ann.but(branch="x").add(claim("tried", "DRAFT", 2000, visibility="team"))
    assert story(bob) == [("team", "added", None)]
    assert [one.get("user_id") for one in entries(bob, user_id="u1")] == [None, "u1"] and len(entries(ann)) == 2
    assert story(ann.but(branch="x"))[-2:] == [("team", "ended", "tried"), ("tried", "added", ["team"])]
    ann.merge("x")
    assert story(bob)[1:] == [("team", "ended", "tried"), ("tried", "added", ["team"])]
    ann.forget(assertion_ids=["tried"])
    assert story(bob)[:2] == [("team", "added", None), ("team", "ended", None)]
    assert "DRAFT" not in str(space.changes(since="2000", expand=True, all_users=True))


def test_a_time_before_what_is_kept_is_refused_and_never_answered_in_part(space):
    space.add(claim("a", "A", 1000))
    second = space.add(claim("b", "B", 2000))
    space.purge(before_revision=second["revision"])
    assert space.refused("changes", {"since": "2000"})["code"] == "MemoryHistoryPurged"
    assert "give only one" in space.refused("changes", {"since": "now", "start": "latest"})["error"]
    assert story(space, since=second["created_at"]) == [("a", "ended", "b"), ("b", "added", ["a"])]
    space.configure(config={"change_retention_ms": 1})
    eventually(lambda: not space.changes(start="beginning")["items"])
    page = space.changes(since=second["created_at"], limit=1)
    assert [one["revision"] for one in page["items"]] == [second["revision"]]
    assert space.changes(cursor=page["next_cursor"])["items"][0]["revision"] == second["revision"]


@asynccontextmanager
async def waiting(deployment, api):
    """A request that has begun to wait, in a process that has one connection."""
    service = Service(Settings(**deployment.settings | {"pool_size": 1}), FOLLOW_UPS)
    caller = await authenticate(service, api.key)
    call = Call(service=service, caller=caller, action="changes", space=api.space, wait_for_change=60)
    task = asyncio.create_task(perform(CHANGES, call, ListChanges(expand=True)))
    try:
        await asyncio.to_thread(eventually, lambda: service.followers or task.done())
        assert await authenticate(service, api.key) and not task.done()
        yield task
    finally:
        task.cancel()
        await service.close()


async def test_a_wait_holds_no_connection_and_ends_with_a_change_that_the_reader_may_see(service, space):
    async with waiting(service, space.new_key(principal="bob")) as task:
        space.add(*(claim(f"hidden{n}", subject=f"s{n}") for n in range(40)))  # more than a page
        space.add(claim("seen", visibility="team"))
        assert (await task).items[0].target.id == "ev-seen"


async def test_a_key_that_is_revoked_while_it_waits_is_told_nothing(service, space):
    created = space.create_own_key()
    async with waiting(service, space.but(key=created["key"])) as task:
        space.revoke_own_key(created["id"]), space.add(claim("later"))
        with pytest.raises(AccessError):
            await task


async def test_the_client_reads_on_through_pages_and_waits_if_asked(service, space):
    space.put_records(records=[{"id": f"r{n}", "text": "x"} for n in range(300)])
    async with await hitherto.connect_async(service.url, api_key=space.key) as db:
        memory = await db.space(space.space)
        found = await memory.changes(since="2000")
        assert sum(one.kind == "record_changed" for one in found.items) == 300 and found.caught_up
        assert len((await memory.changes(limit=5)).items) == 5
        following = asyncio.create_task(memory.changes(cursor=found.next_cursor, wait=60))
        assert (await memory.changes(cursor=found.next_cursor, wait=1)).items == [] and not following.done()
        await memory.remember("Tea.")
        assert (await following).items[-1].statement == "Tea."


def test_the_command_shows_what_replaced_what(space):
    space.add(claim("a", "Helm", 1000)), space.add(claim("b", "Terra\x1bform", 2000, statement="It is Terra\x1bform."))
    lines = [line[22:].split() for line in space.cli("changes", "-s", space.space).stdout.splitlines()]
    assert [" ".join(line) for line in lines[1:]] == [
        "ended Production deploys with Helm. (a)",
        "replaced by b: It is Terra\ufffdform.",
        "added It is Terra\ufffdform. (b)",
        "replaces a: Production deploys with Helm.",
    ]
