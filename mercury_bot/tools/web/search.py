"""`web_search`, through the operator's SearXNG."""

import logging
from typing import Annotated

import aiohttp
from pydantic import BaseModel, Field
from yarl import URL

from mercury_bot.plugins import (
    N_,
    Tool,
    ToolContext,
    ToolError,
    tool,
)
from mercury_bot.util.http_responses import USER_AGENT, body_of
from mercury_bot.util.text import shorten

log = logging.getLogger(__name__)

TIMEOUT = aiohttp.ClientTimeout(total=15)
MOST_RESULTS = 8


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Results(BaseModel):
    results: list[_Result]


def search_tool(searxng_url: str) -> Tool:
    endpoint = URL(searxng_url.rstrip("/").removesuffix("/search")) / "search"

    @tool(label=N_("Searching the web"), read_only=True, detail="query")
    async def web_search(
        context: ToolContext, query: Annotated[str, Field(min_length=1, max_length=500)]
    ) -> str:
        """Search the web. Returns titles, addresses and snippets."""
        try:
            async with (
                aiohttp.ClientSession(timeout=TIMEOUT, headers=USER_AGENT) as session,
                session.get(endpoint, params={"q": query, "format": "json"}) as response,
            ):
                if response.status == 403:
                    log.warning("SearXNG refused a search. Add json to search.formats in its settings.yml.")
                response.raise_for_status()
                results = _Results.model_validate_json(await body_of(response)).results
        except (aiohttp.ClientError, TimeoutError, ValueError):
            raise ToolError(N_("{service} cannot be reached right now."), service="SearXNG") from None
        listed = [
            f"{each.title}\n{each.url}\n{shorten(each.content or '', 500)}" for each in results if each.url
        ]
        return "\n\n".join(listed[:MOST_RESULTS]) or "No results."

    return web_search
