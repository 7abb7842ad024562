"""MCP over standard input and output, as a client of a server or of a folder's stack."""

import asyncio
from typing import Any

from mcp.server.stdio import stdio_server

from hitherto.agents.mcp.calls import ToolCall
from hitherto.agents.mcp.server import create_server
from hitherto.client.connection import connect_async


async def serve(
    where: str, api_key: str | None, default_space: str | None, user: str | None, *, everything: bool
) -> None:
    # Connected meanwhile, as a first start takes longer than a client waits for its greeting.
    connecting = asyncio.create_task(connect_async(where, api_key=api_key))

    async def perform(_context: Any, call: ToolCall) -> Any:
        nonlocal connecting
        if connecting.done() and connecting.exception():  # its cause may have been mended since
            connecting = asyncio.create_task(connect_async(where, api_key=api_key))
        client = await asyncio.shield(connecting)
        answer = await client.execute(
            call.space, call.action.name, body=call.body, idempotency_key=call.key, branch=call.branch
        )
        return answer.decode() if isinstance(answer, bytes) else answer

    server = create_server(perform, everything=everything, default_space=default_space, user=user)
    async with stdio_server() as (received, sent):
        await server.run(received, sent, server.create_initialization_options())
