import json
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from hitherto.agents.mcp.offered import offered
from hitherto.agents.mcp.schemas import describe
from tests.support.api import claim, observation
from tests.support.deployment import clean_environment


@asynccontextmanager
async def connected(how, tenant, folder, *options):
    if how == "http":
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {tenant.key}"}) as http:
            transport = streamable_http_client(f"{tenant.url}/memory/v1/mcp/agent/", http_client=http)
            async with Client(transport) as client:
                yield client
    else:
        settings = {"url": tenant.url, "api_key": tenant.key} if how == "stdio" else {"data_dir": folder}
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "hitherto", "mcp", *options], env=clean_environment(**settings)
        )
        async with Client(stdio_client(command)) as client:
            yield client


@pytest.mark.parametrize("how", ["http", "stdio", "stdio on a folder"])
async def test_the_official_client_remembers_and_recalls(tenant, tmp_path, how):
    async with connected(how, tenant, tmp_path) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools[:2]] == ["memory_remember", "memory_recall"]
        hints = {tool.name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint) for tool in tools}
        assert (hints["memory_recall"], hints["memory_forget"]) == ((True, False), (False, True))
        stored = await client.call_tool("memory_remember", {"space": "s", "text": "The standup is at ten."})
        as_strings = {name: json.dumps(value) for name, value in observation(claim("a")).items()}
        assert not (await client.call_tool("memory_observe", {"space": "s", **as_strings})).is_error
        [line] = (await client.call_tool("memory_recall", {"space": "s", "query": "standup", "limit": "5"})).content
        assert line.text.startswith(f"[{stored.structured_content['result']['memory_id']}] The standup is at ten.")
        wrong = await client.call_tool("memory_recall", {"space": "s", "question": "x"})
        assert wrong.is_error and "question: no such field; the fields here are" in wrong.content[0].text


async def test_a_server_that_is_bound_to_a_user_reaches_no_other(space):
    bob = space.remember(text="Bob likes tea.", user_id="bob")["result"]["memory_id"]
    async with connected("stdio", space, None, "--all", "--space", space.space, "--user", "ann") as client:
        tools = {tool.name: tool.input_schema["properties"] for tool in (await client.list_tools()).tools}
        assert not {"memory_erase", "memory_merge", "memory_operations", "memory_configure"} & tools.keys()
        assert not {"user_id", "all_users"} & tools["memory_recall"].keys()
        stored = await client.call_tool("memory_remember", {"text": "Ann likes coffee.", "user_id": ""})
        id = stored.structured_content["result"]["memory_id"]
        [found] = (await client.call_tool("memory_recall", {"query": "likes", "all_users": False})).content
        assert "coffee" in found.text and "tea" not in found.text
        for name, arguments in [
            ("recall", {"user_id": "bob"}),
            ("recall", {"all_users": "true"}),
            ("get", {"id": bob}),
            ("forget", {"assertion_ids": bob}),
            ("put_records", {"records": {"id": "r", "text": "x", "user_id": "bob"}}),
            ("erase", {"user_ids": ["bob"]}),
        ]:
            assert (await client.call_tool(f"memory_{name}", arguments)).is_error, name
        assert not (
            await client.call_tool("memory_correct", {"id": id, "lifecycle": "disputed", "reason": "x"})
        ).is_error
    assert space.get(id, user_id="ann")["user_id"] == "ann" and space.ids(user_id="bob") == [bob]


def test_plain_http_clients_are_served_too(space):
    assert space.request("GET", "/memory/v1/mcp").status_code == 405
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}

    def send(method, params):
        return space.request(
            "POST", "/memory/v1/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        ).json()["result"]

    assert send("initialize", hello)["serverInfo"]["name"] == "hitherto"
    assert {"memory_merge", "memory_erase", "memory_memory_md"} < {
        tool["name"] for tool in send("tools/list", {})["tools"]
    }
    assert (
        send("tools/call", {"name": "memory_memory_md", "arguments": {"space": space.space}})["content"][0]["text"]
        == "# Memory\n"
    )


def schemas_in(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")]
    for part in filter(None, inner):
        yield from schemas_in(part)


@pytest.mark.parametrize("everything", [False, True])
def test_every_schema_is_one_that_strict_clients_take(everything):
    for action in offered(everything=everything, bound=False):
        whole = describe(action, None, short=not everything, bound=False).input_schema
        assert len(json.dumps(whole, separators=(",", ":"))) <= 5000, action.name
        for schema in schemas_in(whole):
            assert "type" in schema or ("anyOf" in schema and "enum" not in schema), action.name
            assert schema.get("type") != "array" or schema["items"], action.name
            assert not {"exclusiveMinimum", "exclusiveMaximum", "$ref", "const", "prefixItems"} & schema.keys()
