"""Downloads a file from a platform. A URL can hold a token, so none is logged or put in an error."""

from collections.abc import Callable, Mapping
from typing import BinaryIO

import aiohttp
from yarl import URL

from mercury_bot.channel import spooled

from .platform import Undeliverable, Unreachable

MAX_REDIRECTS = 3
REDIRECTS = (301, 302, 303, 307, 308)


def host_filter(api_url: str | None, *domains: str) -> Callable[[URL], bool]:
    """Returns a test that accepts the configured API server, and HTTPS URLs within these domains."""
    api = URL(api_url or "")

    def is_own(url: URL) -> bool:
        is_below = f".{url.host}".endswith(tuple(f".{domain}" for domain in domains))
        is_api = bool(api.host) and (url.scheme, url.host, url.port) == (api.scheme, api.host, api.port)
        return is_api or (url.scheme == "https" and is_below)

    return is_own


async def download(
    address: str,
    is_own: Callable[[URL], bool],
    max_bytes: int,
    headers: Mapping[str, str] | None = None,
    may_be_html: bool = True,
) -> BinaryIO:
    """Requests only URLs that `is_own` accepts, and checks again after each redirect."""
    try:
        url = URL(address)
        async with aiohttp.ClientSession(trust_env=True) as session:
            for _ in range(MAX_REDIRECTS + 1):
                if not is_own(url):
                    raise Undeliverable("it is not on the platform's own host")
                async with session.get(url, headers=headers, allow_redirects=False) as response:
                    if response.status not in REDIRECTS:
                        return await _body(response, max_bytes, may_be_html)
                    url = url.join(URL(response.headers.get("Location", "")))
    except ValueError:
        raise Undeliverable("its address is not valid") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unreachable(type(error).__name__) from None
    raise Undeliverable("it redirects too many times")


async def _body(response: aiohttp.ClientResponse, max_bytes: int, may_be_html: bool) -> BinaryIO:
    if response.status != 200:
        is_transient = response.status == 429 or response.status >= 500
        raise (Unreachable if is_transient else Undeliverable)(f"status {response.status}")
    if response.content_type == "text/html" and not may_be_html:
        raise Undeliverable("a sign-in page came in its place")
    return await spooled(response.content.iter_any(), max_bytes)
