"""Requests the pages of one website, as its robots.txt allows, and reads the addresses in them."""

import asyncio
import gzip
import io
import zlib
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from protego import Protego
from yarl import URL

from mercury_bot.plugins import N_, ToolError
from mercury_bot.tools.web.fetch import MOST_REDIRECTS, REDIRECTS, GuardedSession, page_url
from mercury_bot.util.http_responses import is_text, read_body, read_text, site_of

TIMEOUT_SECONDS = 60
LONGEST_DELAY_SECONDS = 30
ROBOT_NAME = "mercury-bot"
MOST_ROBOTS_BYTES = 500 * 2**10
# The protocol allows a sitemap to be this large.
MOST_SITEMAP_BYTES = 50 * 2**20
_GZIP = b"\x1f\x8b"
_NOT_THERE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


@dataclass(frozen=True)
class Page:
    url: URL
    media_type: str
    version: str
    """The header with which to ask whether the page has changed."""
    content: bytes | None
    """It is None if the page has not changed."""


class Refused(ToolError):
    """The site has the page, but does not give it to Mercury."""


class SitePages:
    def __init__(self, client: GuardedSession, start: URL) -> None:
        self.robots = Protego.parse("")
        self._client = client
        self._start = start

    async def read_robots(self) -> None:
        """As RFC 9309 says, a site that refuses the file allows everything, and one that fails nothing."""
        with suppress(Refused):
            if (
                page := await self.get(self._start.join(URL("/robots.txt")), MOST_ROBOTS_BYTES)
            ) and page.content:
                self.robots = await asyncio.to_thread(
                    Protego.parse, page.content.decode("utf-8-sig", "replace")
                )

    def may_read(self, url: URL) -> bool:
        is_same_port = url.port == self._start.port or (
            url.is_default_port() and self._start.is_default_port()
        )
        return (
            site_of(url) == site_of(self._start)
            and is_same_port
            and self.robots.can_fetch(str(url), ROBOT_NAME)
        )

    async def get(self, url: URL, max_bytes: int, version: str = "") -> Page | None:
        """Returns None for a page that does not exist, or that leads where Mercury may not follow."""
        await asyncio.sleep(min(self.robots.crawl_delay(ROBOT_NAME) or 0, LONGEST_DELAY_SECONDS))
        return await self._client.run(url, TIMEOUT_SECONDS, self._follow(url, max_bytes, version))

    async def _follow(self, url: URL, max_bytes: int, version: str) -> Page | None:
        name, _, value = version.partition(": ")
        headers = {name: value} if name in _VALIDATORS.values() and value.isascii() else {}
        for _redirect in range(MOST_REDIRECTS + 1):
            if not self.may_read(url):
                return None
            async with self._client.session.get(url, headers=headers, allow_redirects=False) as response:
                if response.status in REDIRECTS and "Location" in response.headers:
                    url = page_url(response.headers["Location"], url)
                    continue
                if response.status in _NOT_THERE:
                    return None
                if response.status == HTTPStatus.NOT_MODIFIED:
                    return Page(url, "", version, None)
                if not response.ok:
                    is_lasting = response.status < 500 and response.status != HTTPStatus.TOO_MANY_REQUESTS
                    failure = N_("{service} answered with status {status}.")
                    raise (Refused if is_lasting else ToolError)(
                        failure, service=site_of(url), status=response.status
                    )
                given = (
                    f"{ask}: {response.headers[each]}"
                    for each, ask in _VALIDATORS.items()
                    if each in response.headers
                )
                # The byte order mark overrides any encoding that the page itself names.
                if response.charset and is_text(response) and "xml" not in response.content_type:
                    content = (
                        (await read_text(response, max_bytes + 1)).removeprefix("\ufeff").encode("utf-8-sig")
                    )
                else:
                    content = await read_body(response, max_bytes + 1)
                return Page(url, response.content_type, next(given, ""), content)
        raise Refused(N_("That page redirects too many times."))


def sitemap_entries(page: Page) -> tuple[bool, list[tuple[URL, str]]]:
    """Returns whether it lists other sitemaps, and each address with its date of change. This blocks."""
    from lxml import etree

    content = page.content or b""
    try:
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_SITEMAP_BYTES)
        root = etree.fromstring(content.strip(), etree.XMLParser(resolve_entities=False, recover=True))
    except (OSError, EOFError, zlib.error, etree.LxmlError):
        return False, []
    if root is None:
        return False, []
    entries = (
        (each.findtext("{*}loc"), each.findtext("{*}lastmod"))
        for each in root.iterchildren("{*}url", "{*}sitemap")
    )
    found = [
        (url, (changed or "").strip()) for written, changed in entries if (url := address(written, page.url))
    ]
    return str(root.tag).endswith("sitemapindex"), found


def links_in(page: Page) -> list[URL]:
    """This blocks."""
    from lxml import etree

    if "html" not in page.media_type or not page.content or (root := etree.HTML(page.content)) is None:
        return []
    base = next((address(each.get("href"), page.url) for each in root.iter("base")), None) or page.url
    links = (each.get("href") for each in root.iter("a") if "nofollow" not in (each.get("rel") or ""))
    return [url for written in links if (url := address(written, base))]


def address(written: str | None, base: URL) -> URL | None:
    with suppress(ToolError):
        return page_url(written, base) if written else None
    return None
