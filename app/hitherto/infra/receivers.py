"""Posting to a URL that a tenant chose, which must not reach into the network that the service runs in.

The name is resolved here, and the connection goes to the very address that was checked. So a name that changes its
answer gains nothing. No redirect is followed, no proxy is used, and no answer's body is read.
"""

import asyncio
import socket
import ssl
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

import httpx

from hitherto.settings import Network

TIMEOUT = 15  # seconds, for the whole of one attempt
_CONNECT_TIMEOUT = 5  # for each of a name's addresses
NOT_PUBLIC = "leads to a loopback, private or link-local address, which HITHERTO_WEBHOOK_NETWORKS does not list"

_GLOBAL_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Not public, though some versions of Python say so: protocol assignments, 6to4, documentation, and Azure's host.
_NOT_GLOBAL = [*map(ip_network, ("192.0.0.0/24", "2002::/16", "3fff::/20", "168.63.129.16/32"))]
# A look-up cannot be interrupted. In the event loop's own threads, a slow name server would hold up other work.
_RESOLVER = ThreadPoolExecutor(64, "resolver")


class Answer(NamedTuple):
    status: int | None = None
    error: str | None = None  # unless it was a success
    retry_after: int = 0  # seconds


def is_allowed(address: IPv4Address | IPv6Address, networks: Sequence[Network] = ()) -> bool:
    """Whether it is a public address, or in one of `networks`."""
    if isinstance(address, IPv6Address):
        address = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address
    if any(address in network for network in networks):
        return True
    is_unicast = address in _GLOBAL_UNICAST if address.version == 6 else not address.is_multicast
    return is_unicast and address.is_global and not any(address in network for network in _NOT_GLOBAL)


async def allowed_addresses(url: httpx.URL, networks: Sequence[Network]) -> list[str]:
    """Raises OSError if the host has no address at all."""
    found = await asyncio.get_running_loop().run_in_executor(
        _RESOLVER, socket.getaddrinfo, url.raw_host, None, socket.AF_UNSPEC, socket.SOCK_STREAM
    )
    addresses = dict.fromkeys(str(address[0]) for *_, address in found)
    return [address for address in addresses if is_allowed(ip_address(address), networks)]


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than a delivery does."""
    return httpx.create_ssl_context()


async def post(url: str, body: bytes, headers: Mapping[str, str], networks: Sequence[Network]) -> Answer:
    try:
        async with asyncio.timeout(TIMEOUT):
            if not (addresses := await allowed_addresses(target := httpx.URL(url), networks)):
                return Answer(error=f"the URL {NOT_PUBLIC}")
            for address in addresses[:-1]:
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    return await _post_to(address, target, body, headers)
            return await _post_to(addresses[-1], target, body, headers)
    except (TimeoutError, httpx.TimeoutException):
        return Answer(error="the receiver did not answer in time")
    except socket.gaierror:
        return Answer(error="the URL's host has no address")
    except (OSError, httpx.HTTPError, httpx.InvalidURL) as failure:
        is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(failure)
        cause = "its certificate is not trusted for this name" if is_untrusted else type(failure).__name__
        return Answer(error=f"the receiver could not be reached ({cause})")


async def _post_to(address: str, url: httpx.URL, body: bytes, headers: Mapping[str, str]) -> Answer:
    """A bare transport knows nothing of proxies, redirects or cookies. The certificate is checked against the name."""
    request = httpx.Request(
        "POST",
        url.copy_with(host=address),
        content=body,
        headers={**headers, "host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_TIMEOUT}},
    )
    async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
    if response.is_success:
        return Answer(response.status_code)
    advice = "; redirects are not followed, so give the final URL" if response.has_redirect_location else ""
    asked = response.headers.get("retry-after", "")
    retry_after = int(asked[:9]) if asked.isdecimal() else 0
    return Answer(response.status_code, f"the receiver answered {response.status_code}{advice}", retry_after)
