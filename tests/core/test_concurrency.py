from concurrent.futures import ThreadPoolExecutor

from tests.support import naive
from tests.support.api import claim, observation, unique


def in_parallel(work, arguments):
    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(work, arguments))


def test_twenty_writers_on_one_slot(space):
    claims = [naive.Claim(f"c{n}", f"v{n}", (n * 7) % 20) for n in range(20)]
    receipts = in_parallel(lambda c: space.add(naive.on_the_wire(c)), claims)
    assert space.timeline() == naive.timeline(claims)
    receipts.sort(key=lambda receipt: receipt["revision"])
    assert [receipt["revision"] for receipt in receipts] == list(range(3, 23))
    times = [receipt["created_at"] for receipt in receipts]
    assert times == sorted(set(times))


def test_twenty_retries_of_one_key(space):
    receipts = in_parallel(lambda _: space.call("observe", observation(claim("a")), key="same"), range(20))
    assert receipts == [receipts[0]] * 20
    assert space.inspect()["state"]["revision"] == 3


def test_twenty_creators_of_one_space(tenant):
    name = unique()
    statuses = in_parallel(lambda _: tenant.send("create", {"space": name}).status_code, range(20))
    assert sorted(statuses) == [201] + [409] * 19
