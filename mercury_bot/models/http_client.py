"""An HTTP client for a provider's JSON API, which raises every failure as a `ModelError`."""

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


class HttpClient:
    def __init__(
        self, base: URL, headers: Mapping[str, str], proxy: str | None = None, tls: SSLContext | bool = True
    ) -> None:
        self._base = base
        self._headers = {**HEADERS, **headers}
        self._proxy = proxy
        self._tls = tls

    @asynccontextmanager
    async def request(self, route: str, body: object = None) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends a POST, or a GET if there is no body. A broken or unparsable reply raises `Fault.CUT`."""
        url, fault_if_lost = (self._base / route).with_query(self._base.query), Fault.UNAVAILABLE
        method, data = ("GET", None) if body is None else ("POST", to_json(body))
        try:
            # Headers go with each request: aiohttp would send session headers, and the key, to a proxy too.
            async with self._session.request(method, url, data=data, headers=self._headers) as response:
                if not response.ok:
                    text = await response.text(errors="replace")
                    raise from_response(response.status, text, response.headers)
                fault_if_lost = Fault.CUT
                yield response
        except (aiohttp.ClientError, ValueError) as error:
            raise ModelError(fault_if_lost, str(error)) from error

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
