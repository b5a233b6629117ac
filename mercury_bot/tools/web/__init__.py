"""The web tools: `web_fetch` for sites that the person allows, and `web_search` through SearXNG."""

import logging
from typing import Annotated

import aiohttp
from aiohttp.abc import AbstractResolver
from pydantic import BaseModel, Field, IPvAnyNetwork
from yarl import URL

from mercury_bot.plugins import (
    N_,
    Choice,
    CommaSeparated,
    Consent,
    Env,
    Plugin,
    Section,
    Table,
    Tool,
    ToolContext,
    ToolError,
    Url,
    tool,
)
from mercury_bot.tools.web import website
from mercury_bot.tools.web.fetch import Fetcher, page_url
from mercury_bot.util.http_responses import USER_AGENT, read_body, site_of
from mercury_bot.util.text import shorten

log = logging.getLogger(__name__)
SEARCH_TIMEOUT = aiohttp.ClientTimeout(total=15)
MOST_RESULTS = 8


class WebSettings(Table):
    allow_internal: Annotated[list[IPvAnyNetwork], CommaSeparated, Env("WEB_FETCH_ALLOW_INTERNAL")] = []
    searxng_url: Annotated[Url | None, Env("SEARXNG_URL")] = None


async def _ask_about_the_site(context: ToolContext, url: str) -> Consent | None:
    address, say = page_url(url), context.caller.say
    if (site := site_of(address)) in await context.sites.all():
        return None
    choices = Choice("once", say("Only this time")), Choice("always", say("Always for {site}", site=site))
    return Consent(say("Read the web page {url}", url=str(address)), choices, resume=True)


def plugin(section: Section, resolver: AbstractResolver | None = None) -> Plugin:
    settings = section.read(WebSettings)
    fetcher = Fetcher(settings.allow_internal, resolver)

    @tool(label=N_("Reading a web page"), read_only=True, detail="url", consent=_ask_about_the_site)
    async def web_fetch(context: ToolContext, url: str) -> str:
        """Read a web page as text. The person is asked before a new site is contacted."""
        address = page_url(url)
        if context.confirmed and context.confirmed.choice == "always":
            await context.sites.allow(site_of(address))
        return await fetcher.read(address, {site_of(address), *await context.sites.all()})

    searching = [_search_tool(settings.searxng_url)] if settings.searxng_url else []
    return Plugin("web", [web_fetch, *searching], connectors=[website.connector(fetcher)])


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Results(BaseModel):
    results: list[_Result]


def _search_tool(searxng_url: str) -> Tool:
    endpoint = URL(searxng_url.rstrip("/").removesuffix("/search")) / "search"

    @tool(label=N_("Searching the web"), read_only=True, detail="query")
    async def web_search(
        context: ToolContext, query: Annotated[str, Field(min_length=1, max_length=500)]
    ) -> str:
        """Search the web. Returns titles, addresses and snippets."""
        try:
            async with (
                aiohttp.ClientSession(timeout=SEARCH_TIMEOUT, headers=USER_AGENT) as session,
                session.get(endpoint, params={"q": query, "format": "json"}) as response,
            ):
                if response.status == 403:
                    log.warning("SearXNG refused a search. Add json to search.formats in its settings.yml.")
                response.raise_for_status()
                results = _Results.model_validate_json(await read_body(response)).results
        except (aiohttp.ClientError, TimeoutError, ValueError):
            raise ToolError(N_("{service} cannot be reached right now."), service="SearXNG") from None
        listed = [
            f"{each.title}\n{each.url}\n{shorten(each.content or '', 500)}" for each in results if each.url
        ]
        return "\n\n".join(listed[:MOST_RESULTS]) or "No results."

    return web_search
