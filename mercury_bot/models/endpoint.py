"""A provider's JSON API over HTTP, with every failure as a `ModelError`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from ssl import SSLContext

import aiohttp
from pydantic_core import to_json
from yarl import URL

from mercury_bot import __version__
from mercury_bot.models.errors import Fault, ModelError, from_response

CONNECT_SECONDS = 10
LONGEST_LINE_BYTES = 2**22
HEADERS = {"Content-Type": "application/json", "User-Agent": f"Mercury/{__version__}"}


class Endpoint:
    def __init__(
        self, base: URL, headers: Mapping[str, str], proxy: str | None = None, tls: SSLContext | bool = True
    ) -> None:
        self._base = base
        self._headers = {**HEADERS, **headers}
        self._proxy = proxy
        self._tls = tls

    @asynccontextmanager
    async def request(self, route: str, body: object = None) -> AsyncIterator[aiohttp.ClientResponse]:
        """A POST, or with no body a GET. A reply that breaks off or cannot be parsed was `CUT`."""
        url, lost = (self._base / route).with_query(self._base.query), Fault.UNAVAILABLE
        method, data = ("GET", None) if body is None else ("POST", to_json(body))
        try:
            # aiohttp would send a session's headers, and so the key, to the proxy too.
            async with self._session.request(method, url, data=data, headers=self._headers) as response:
                if not response.ok:
                    raise from_response(
                        response.status, await response.text(errors="replace"), response.headers
                    )
                lost = Fault.CUT
                yield response
        except (aiohttp.ClientError, ValueError) as error:
            raise ModelError(lost, str(error)) from error

    async def close(self) -> None:
        await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            proxy=self._proxy,
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            read_bufsize=LONGEST_LINE_BYTES,
        )
