"""Reading what another server sends, without trusting its size."""

import asyncio

import aiohttp
import httpx2

from mercury_bot import __version__
from mercury_bot.text import mend

MAX_BYTES = 2 * 2**20
USER_AGENT = {"User-Agent": f"mercury-bot/{__version__}"}


def is_text(response: aiohttp.ClientResponse) -> bool:
    return response.content_type.startswith("text/") or response.content_type.endswith(
        ("json", "xml", "yaml")
    )


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    """The first `MAX_BYTES`, counted after decompression."""
    try:
        return await response.content.readexactly(MAX_BYTES)
    except asyncio.IncompleteReadError as whole:
        return whole.partial


async def text_of(response: aiohttp.ClientResponse) -> str:
    """httpx2 decodes it, since aiohttp does so only for a body that it has read with no limit."""
    headers = [(name, value) for name, value in response.raw_headers if name.lower() == b"content-type"]
    return mend(httpx2.Response(response.status, headers=headers, content=await body_of(response)).text)
