"""The floor under any such service: one handler and one indexed SELECT. Runs on Hitherto's own libraries."""

import sys
from contextlib import asynccontextmanager

import asyncpg
import uvicorn
from litestar import Litestar, post
from litestar.datastructures import State


@post("/memory/v1/spaces/bare/recall", status_code=200)
async def recall(data: dict[str, str], state: State) -> dict[str, list[dict[str, str]]]:
    rows = await state.pool.fetch("SELECT id, subject, statement FROM claims WHERE subject = $1", data["subject"])
    return {"items": [dict(row) for row in rows]}


async def keep_as_is(_):
    """Spares the statement with which the pool would reset each connection."""


def main(url, port):
    @asynccontextmanager
    async def pooled(app):
        async with asyncpg.create_pool(url, min_size=2, max_size=2, reset=keep_as_is) as app.state.pool:
            yield

    app = Litestar([recall], lifespan=[pooled])
    uvicorn.run(app, host="127.0.0.1", port=int(port), loop="uvloop", http="httptools", log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
