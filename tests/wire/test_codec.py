"""Cutting up a long call changes none of its bytes."""

import json

import pytest

from hitherto.wire.claims import Observation
from hitherto.wire.codec import decode, encode, encode_in_pieces, to_hash
from hitherto.wire.records import Records, StoredRecord


@pytest.mark.parametrize("count", [1, 16, 17, 40])
def test_a_request_is_hashed_as_its_sorted_json(count):
    evidence = [{"text": "é [0] \x01", "id": f"e{n}", "metadata": {"z": [n] * count, "a": 1.5}} for n in range(count)]
    cited = [{"id": one["id"]} for one in evidence]
    claims = [dict.fromkeys(("value", "id", "subject", "predicate", "statement"), "x") | {"evidence": cited}] * count
    body = {"evidence": evidence, "assertions": claims}
    expected = json.dumps(["observe", body], sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert to_hash("observe", decode(json.dumps(body).encode(), Observation)) == expected.encode()


@pytest.mark.parametrize("count", [0, 16, 17])
def test_a_response_is_the_same_in_pieces(count):
    items = [StoredRecord(id=f"r{n}", revision=n, recorded_from=0, recorded_at=0) for n in range(count)]
    response = Records(items=items, revision=1, next_cursor="\0", warnings=["\0"] * count)
    assert encode_in_pieces(response) == encode(response)
