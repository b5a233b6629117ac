"""The web tools: `web_fetch` for sites that the person allows, and `web_search` through SearXNG."""

from typing import Annotated

from aiohttp.abc import AbstractResolver
from pydantic import IPvAnyNetwork

from mercury_bot.plugins import (
    N_,
    Choice,
    CommaSeparated,
    Consent,
    Env,
    Plugin,
    Section,
    Table,
    ToolContext,
    Url,
    tool,
)
from mercury_bot.tools.web.fetch import Fetcher, page_url
from mercury_bot.tools.web.search import search_tool
from mercury_bot.util.http_responses import site_of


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

    return Plugin("web", [web_fetch, *([search_tool(settings.searxng_url)] if settings.searxng_url else [])])
