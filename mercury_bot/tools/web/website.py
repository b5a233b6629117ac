"""The knowledge connector for a website: the pages under one address, by its sitemap or else its links."""

import asyncio
import mimetypes
import re
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from yarl import URL

from mercury_bot.plugins import N_, Connector, SourceDocument, SyncRequest, ToolError
from mercury_bot.tools.web.fetch import Fetcher, page_url
from mercury_bot.tools.web.site_pages import (
    MOST_SITEMAP_BYTES,
    Page,
    Refused,
    SitePages,
    address,
    links_in,
    sitemap_entries,
)

MOST_PAGES = 20_000
MOST_SITEMAPS = 200
MOST_FAILURES_IN_A_ROW = 10
HOME_PAGE = "index"
NO_PAGE = N_("There is no page at that address, or it leads elsewhere, as to a sign-in.")
_TRACKING = re.compile(r"utm_|(?:fbclid|gclid|ref)$")
_NOT_A_DOCUMENT = re.compile(
    r"(?i)\.(?:css|gif|gz|ico|jpe?g|js|mov|mp[34]|png|svg|tar|webm|webp|woff2?|zip)$"
)
_NOT_A_DOCUMENTS_TYPE = re.compile(
    r"(?:image|audio|video|font)/|.*(?:css|javascript|zip|rss\+xml|atom\+xml)$"
)
_INDEX_FILE = re.compile(r"(?:^|/)index\.html?$")
_A_FILES_NAME = re.compile(r"\.[a-z]{2,5}$")


def connector(fetcher: Fetcher) -> Connector:
    async def documents(request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
        async with fetcher.guarded_session() as client:
            start = page_url(request.address)
            async with aclosing(_Crawl(SitePages(client, start), start, request).documents()) as found:
                async for document in found:
                    yield document

    return Connector(
        "website", lambda written: written.lower().startswith(("http://", "https://")), documents
    )


class _Crawl:
    def __init__(self, site: SitePages, start: URL, request: SyncRequest) -> None:
        self._site = site
        self._start = start
        self._request = request
        self._root = (
            start.path.rpartition("/")[0] if _A_FILES_NAME.search(start.path) else start.path.rstrip("/")
        )
        self._waiting: deque[tuple[URL, str]] = deque()
        self._seen: set[str] = set()
        self._is_whole = True
        """False once a page or a sitemap has failed that may be the only one to list other pages."""

    async def documents(self) -> AsyncGenerator[SourceDocument, None]:
        await self._site.read_robots()
        if not self._site.may_read(self._start):
            raise ToolError(N_("The site's robots.txt does not let me read that address."))
        await self._read_sitemaps()
        if follows_links := not self._waiting:
            self._add(self._start)
        self._is_whole |= follows_links
        failures, has_found = 0, False
        while self._waiting:
            url, changed = self._waiting.popleft()
            try:
                document, failures = await self._document(url, changed, follows_links), 0
            except ToolError as error:
                if not isinstance(error, Refused):
                    failures += 1
                    self._is_whole &= not follows_links
                if failures == MOST_FAILURES_IN_A_ROW or (follows_links and url == self._start):
                    raise
                document = SourceDocument.of(self._path(url), "", error)
            if document:
                has_found = True
                yield document
        if not has_found:
            raise ToolError(NO_PAGE)
        if len(self._seen) == MOST_PAGES:
            raise ToolError(N_("A source holds at most {limit} documents."), limit=MOST_PAGES)
        unlisted = ToolError(N_("The page that links to it cannot be read."))
        for path in () if self._is_whole else self._request.versions.keys() - self._seen:
            yield SourceDocument.of(path, "", unlisted)

    async def _read_sitemaps(self) -> None:
        """A sitemap that the site names must be readable, or its pages would count as deleted."""
        named = [*filter(None, (address(each, self._start) for each in self._site.robots.sitemaps))]
        guessed = [self._start.with_path(f"{folder}/sitemap.xml") for folder in (self._root, "")]
        sitemaps = [each for each in dict.fromkeys((*named, *guessed)) if self._site.may_read(each)]
        for sitemap in sitemaps:
            page = None
            with suppress(Refused):
                page = await self._site.get(sitemap, MOST_SITEMAP_BYTES)
            is_an_index, entries = await asyncio.to_thread(sitemap_entries, page) if page else (False, [])
            if is_an_index:
                more = [url for url, _ in entries if url not in sitemaps and self._site.may_read(url)]
                sitemaps += more[: MOST_SITEMAPS - len(sitemaps)]
            elif entries:
                await asyncio.to_thread(self._add_all, entries)
            elif sitemap not in guessed:
                self._is_whole = False

    async def _document(self, url: URL, changed: str, follows_links: bool) -> SourceDocument | None:
        path = self._path(url)
        known = self._request.versions.get(path, "")
        # A date without a time does not show a second change on the same day.
        if "T" in changed and known == changed:
            return SourceDocument.of(path, known, b"")
        page = await self._site.get(url, self._request.max_bytes, "" if follows_links else known)
        if follows_links and url == self._start and not (page and self._is_within(page.url)):
            raise ToolError(NO_PAGE)
        if page and page.content is None:
            return SourceDocument.of(path, known, b"")
        if not page or not self._is_within(page.url) or _NOT_A_DOCUMENTS_TYPE.match(page.media_type):
            return None
        if follows_links:
            await asyncio.to_thread(lambda: self._add_all([(each, "") for each in links_in(page)]))
        version, url_text = changed if "T" in changed else page.version, str(page.url)
        ending = await asyncio.to_thread(_ending, page)
        return SourceDocument.of(
            self._path(page.url), version, page.content or b"", url=url_text, format=ending
        )

    def _add_all(self, entries: list[tuple[URL, str]]) -> None:
        for url, changed in entries:
            self._add(url, changed)

    def _add(self, url: URL, changed: str = "") -> None:
        url = url.without_query_params(*filter(_TRACKING.match, url.query))
        path = self._path(url)
        is_wanted = (
            self._is_within(url) and not _NOT_A_DOCUMENT.search(url.path) and len(self._seen) < MOST_PAGES
        )
        if is_wanted and path not in self._seen and self._site.may_read(url):
            self._seen.add(path)
            self._waiting.append((url, changed))

    def _is_within(self, url: URL) -> bool:
        return f"{url.path}/".startswith(f"{self._root}/")

    def _path(self, url: URL) -> str:
        path = _INDEX_FILE.sub("", url.path.removeprefix(self._root)).strip("/") or HOME_PAGE
        return f"{path}?{url.query_string}" if url.query_string else path


def _ending(page: Page) -> str:
    """Many servers call Markdown and CSV plain text or bytes, and then the name says more."""
    is_vague = page.media_type in ("text/plain", "application/octet-stream")
    return "" if is_vague else mimetypes.guess_extension(page.media_type) or ""
