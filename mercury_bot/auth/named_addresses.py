"""Checks and requests addresses that a remote server has named, and that therefore cannot be trusted."""

import asyncio
import json
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any, Self

import aiohttp
from yarl import URL

from mercury_bot.util.http_responses import LONGEST_URL, USER_AGENT, read_body
from mercury_bot.util.internal_addresses import GuardedSockets, Networks

TIMEOUT = aiohttp.ClientTimeout(total=15)
LARGEST_DOCUMENT_BYTES = 256 * 2**10

_LOOPBACK = tuple(map(ip_network, ("127.0.0.0/8", "::1/128")))
# Link-local ranges are left out, since cloud hosts serve their credentials there.
_PRIVATE = tuple(
    map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"))
)


class DiscoveryFailed(Exception):
    """Mercury cannot learn how to sign people in. The text is for the operator."""


@dataclass(frozen=True)
class Reach:
    """Where a server may send Mercury. By default, that is only to public addresses, over https."""

    internal: Networks = ()
    allows_http_on_loopback: bool = False

    @classmethod
    async def around(cls, *trusted_urls: str) -> Self:
        """Also allows the kinds of internal network that the operator's own URLs are on."""
        hosts, addresses = [URL(each).raw_host or "" for each in trusted_urls], list[str]()
        for host in hosts:
            with suppress(OSError, UnicodeError):
                found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
                addresses += [str(each[4][0]) for each in found]
        # A DNS answer alone never allows http, so that a host which lies must still have a certificate.
        return cls(networks_around(addresses), any(map(_is_loopback, hosts)))

    def checked(self, address: str) -> str:
        """Returns the address, or raises if it is not one to which a secret may be sent."""
        if len(address) > LONGEST_URL:
            raise DiscoveryFailed(f"it names an address of over {LONGEST_URL} characters")
        try:
            url = URL(address)
        except ValueError:
            url = URL()
        if not url.raw_host or "@" in url.raw_authority or not address.isprintable():
            raise DiscoveryFailed("it names an address that is malformed or has a user name")
        may_be_plain = self.allows_http_on_loopback and _is_loopback(url.raw_host)
        if url.scheme != "https" and not (url.scheme == "http" and may_be_plain):
            raise DiscoveryFailed(f"it names an address at {url.raw_host} that is not https")
        return address

    async def request(self, address: str, body: object = None) -> tuple[int, dict[str, Any]]:
        """Gets a JSON object, or posts `body`. Returns the status, and the object or an empty one."""
        host, sockets = URL(self.checked(address)).raw_host, GuardedSockets(self.internal)
        try:
            async with (
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(socket_factory=sockets),
                    timeout=TIMEOUT,
                    headers={**USER_AGENT, "Accept": "application/json"},
                ) as session,
                session.request("POST" if body else "GET", address, json=body, allow_redirects=False) as got,
            ):
                content = await read_body(got, LARGEST_DOCUMENT_BYTES + 1)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            if sockets.has_refused:
                raise DiscoveryFailed(f"it names {host}, which is an internal address") from None
            raise DiscoveryFailed(f"{host} cannot be reached ({type(error).__name__})") from None
        if len(content) > LARGEST_DOCUMENT_BYTES and "json" in got.content_type:
            raise DiscoveryFailed(f"{host} sent a document of over {LARGEST_DOCUMENT_BYTES // 2**10} KiB")
        with suppress(ValueError, RecursionError):
            if isinstance(document := json.loads(content), dict):
                return got.status, document
        return got.status, {}


def networks_around(addresses: Iterable[str]) -> Networks:
    """Returns the internal networks to which a server at these addresses may send Mercury."""
    ips = [ip_address(each) for each in addresses]
    if any(ip.is_loopback for ip in ips):
        return (*_LOOPBACK, *_PRIVATE)
    return _PRIVATE if any(ip in network for ip in ips for network in _PRIVATE) else ()


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
