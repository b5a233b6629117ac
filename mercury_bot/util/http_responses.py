"""Reads the bodies of HTTP responses from untrusted servers, with a limit on their size."""

import asyncio
import codecs
from contextlib import suppress

import aiohttp
from yarl import URL

from mercury_bot import __version__
from mercury_bot.util.text import sanitize

LONGEST_URL = 2000


MAX_BYTES = 2 * 2**20
USER_AGENT = {"User-Agent": f"mercury-bot/{__version__}"}


def is_text(response: aiohttp.ClientResponse) -> bool:
    kind = response.content_type
    return kind.startswith("text/") or kind.endswith(("json", "xml", "yaml"))


async def read_body(response: aiohttp.ClientResponse, max_bytes: int = MAX_BYTES) -> bytes:
    """Returns the first `max_bytes` of the body, counted after decompression."""
    try:
        return await response.content.readexactly(max_bytes)
    except asyncio.IncompleteReadError as whole:
        return whole.partial


async def read_text(response: aiohttp.ClientResponse, max_bytes: int = MAX_BYTES) -> str:
    """Decodes the body with the charset that the server names, or with UTF-8 if that charset is unusable."""
    body, charset = await read_body(response, max_bytes), response.charset or "utf-8"
    with suppress(LookupError, ValueError):
        # Python also has a codec for host names, punycode, which is refused because it takes quadratic time.
        if codecs.lookup(charset).name != "punycode":
            return sanitize(body.decode(charset, "replace"))
    return sanitize(body.decode(errors="replace"))


def site_of(url: URL) -> str:
    """In ASCII, so that a look-alike shows as what it is. A port or a leading `www.` makes no other site."""
    host = (url.raw_host or "").lower().rstrip(".")
    return host.removeprefix("www.") if host.count(".") > 1 else host
