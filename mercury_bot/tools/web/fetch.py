"""Fetches one web page, within limits of size and time, and never from an internal address."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Container
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from mercury_bot.plugins import N_, ToolError
from mercury_bot.util.http_responses import LONGEST_URL, USER_AGENT, is_text, read_body, read_text, site_of
from mercury_bot.util.internal_addresses import GuardedSockets, Networks
from mercury_bot.util.processes import run_worker
from mercury_bot.util.text import clip

TIMEOUT_SECONDS = 15
LONGEST_PAGE_CHARS = 20_000
MOST_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)

T = TypeVar("T")


def page_url(written: str, base: URL | None = None) -> URL:
    written = written.strip().partition("#")[0]
    # The length is checked first, since parsing normalises the host, which takes quadratic time.
    if len(written) <= LONGEST_URL:
        with suppress(ValueError):
            url = base.join(URL(written)) if base else URL(written)
            is_web = url.scheme in ("http", "https") and url.host and url.port
            is_ordinary = "@" not in url.raw_authority and str(url).isprintable()
            if is_web and is_ordinary and len(str(url)) <= LONGEST_URL:
                return url
    raise ToolError(N_("Only ordinary http and https addresses, with no user name, can be read."))


@dataclass(frozen=True)
class GuardedSession:
    session: aiohttp.ClientSession
    sockets: GuardedSockets

    async def run(self, url: URL, seconds: float, request: Awaitable[T]) -> T:
        """Awaits a request of `session`, and turns its failure into an error for people to read."""
        self.sockets.has_refused = False
        try:
            async with asyncio.timeout(seconds):
                return await request
        except TimeoutError:
            raise ToolError(N_("{service} took too long to answer."), service=site_of(url)) from None
        except (aiohttp.ClientError, ValueError):
            if self.sockets.has_refused:
                raise ToolError(
                    N_("That leads to an internal address, which the operator has not allowed.")
                ) from None
            raise ToolError(N_("{service} cannot be reached right now."), service=site_of(url)) from None


class Fetcher:
    def __init__(self, allowed_internal: Networks, resolver: AbstractResolver | None) -> None:
        self._allowed_internal = allowed_internal
        self._resolver = resolver
        self._extracting = asyncio.Semaphore(4)

    async def read(self, url: URL, allowed_sites: Container[str]) -> str:
        async with self.guarded_session() as client:
            return await client.run(url, TIMEOUT_SECONDS, self._follow(client.session, url, allowed_sites))

    @asynccontextmanager
    async def guarded_session(self) -> AsyncIterator[GuardedSession]:
        sockets = GuardedSockets(self._allowed_internal)
        # No proxy is taken from the environment, since the guard would check its address and not the site's.
        connector = aiohttp.TCPConnector(socket_factory=sockets, resolver=self._resolver)
        async with aiohttp.ClientSession(connector=connector, headers=USER_AGENT) as session:
            yield GuardedSession(session, sockets)

    async def _follow(self, session: aiohttp.ClientSession, url: URL, allowed_sites: Container[str]) -> str:
        for _ in range(MOST_REDIRECTS + 1):
            async with session.get(url, allow_redirects=False) as response:
                if response.status not in REDIRECTS or "Location" not in response.headers:
                    return clip(
                        f"The page at {url} reads:\n\n{await self._text(response)}", LONGEST_PAGE_CHARS
                    )
                url = page_url(response.headers["Location"], url)
            if site_of(url) not in allowed_sites:
                return (
                    f"That redirects to {url}, on a site that is not allowed yet. Fetch it to ask the person."
                )
        raise ToolError(N_("That page redirects too many times."))

    async def _text(self, response: aiohttp.ClientResponse) -> str:
        if not response.ok:
            raise ToolError(
                N_("{service} answered with status {status}."),
                service=site_of(response.url),
                status=response.status,
            )
        if not is_text(response):
            raise ToolError(N_("That is not a text page, but {kind}."), kind=response.content_type[:60])
        if "html" not in response.content_type:
            return await read_text(response)
        # Unless the header names one, the encoding is in the page, where the extractor finds it.
        html = (
            (await read_text(response)).encode("utf-8-sig") if response.charset else await read_body(response)
        )
        async with self._extracting:
            return await _readable(html, str(response.url))


async def _readable(html: bytes, url: str) -> str:
    """Converts HTML to Markdown in a separate process, which can be killed if parsing takes too long."""
    text = await run_worker("mercury_bot.util.html_to_markdown", url, content=html) or b""
    return text.decode() or "(The page has no readable text.)"
