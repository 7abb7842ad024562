"""What `hitherto doctor` finds about models. It asks nothing that is billed."""

import asyncio
from collections.abc import AsyncIterator

from msgspec.structs import replace

from hitherto.agents.coding.checks import Finding
from hitherto.core.embedders import builtin
from hitherto.infra.endpoints import Endpoints, ModelError
from hitherto.settings import Settings

_SECONDS = 5
_ROUTES = ("/chat/completions", "/embeddings")


async def examine_models(settings: Settings) -> AsyncIterator[Finding]:
    for name, source in builtin.SOURCES.items():
        if builtin.cached(source):
            yield "ok", f"the built-in model {name} is on this machine"
        elif source.model == builtin.BUILTIN:
            yield "warn", "the built-in model will be fetched at its first use; `hitherto fetch-model` does it now"
    named = settings.load_endpoints()
    endpoints = Endpoints({name: replace(endpoint, timeout=_SECONDS) for name, endpoint in named.items()})
    try:
        for finding in await asyncio.gather(*(_examine(endpoints, name) for name in named)):
            yield finding
    finally:
        await endpoints.close()


async def _examine(endpoints: Endpoints, name: str) -> Finding:
    endpoint = endpoints.get(name)
    if name in (builtin.BUILTIN.provider, "external"):
        return "warn", f"no embedder can use the endpoint {name}, as that name has a meaning of its own; rename it"
    if route := next(filter(endpoint.url.partition("?")[0].rstrip("/").endswith, _ROUTES), None):
        return "FAIL", f"the url of the endpoint {name} ends in {route}; leave that out"
    try:
        listing = await endpoints.ask(name, "models")
    except ModelError as failure:
        if failure.answered in (404, 405):
            return "warn", f"the endpoint {name} lists no models; if calls fail, see whether its url should end in /v1"
        advice = "" if failure.answered else "; check its url, and that it runs"
        return "FAIL" if failure.answered in (None, 401) else "warn", failure.message + advice
    try:
        # Ollama adds the tag that a name implies, and Google a prefix.
        ids = {entry["id"] for entry in listing["data"]}
        ids |= {id.removesuffix(":latest").removeprefix("models/") for id in ids}
    except (KeyError, TypeError, AttributeError):
        ids = set()
    if ids and (missing := [model for model in endpoint.models or () if model not in ids]):
        return "warn", f"the endpoint {name} does not list {', '.join(missing)}; install them there, or mend `models`"
    return "ok", f"the endpoint {name} answers"
