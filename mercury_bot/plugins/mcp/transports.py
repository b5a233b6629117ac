"""Wraps the MCP SDK's stdio and HTTP transports to add a limit on message size, which they lack."""

import asyncio
import codecs
import re
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from encodings import utf_8
from typing import Any

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.auth.utils import extract_field_from_www_auth
from mcp.client.streamable_http import streamable_http_client

from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.util.http_responses import USER_AGENT

LARGEST_MESSAGE_BYTES = 8 * 2**20
CLOSE_SECONDS = 2
SCOPES = re.compile(r"[ -~]{0,4000}")
_SHORT_LINES = "mercury_short_lines"


# The SDK fails only the request that meets an error of this kind, and keeps the connection.
class Unauthorized(httpx2.RequestError):
    def __init__(self, response: httpx2.Response) -> None:
        super().__init__("status 401")
        self.response = response


class InsufficientScope(httpx2.RequestError):
    def __init__(self, scopes: list[str]) -> None:
        super().__init__("status 403")
        self.scopes = scopes


class TooLarge(httpx2.RequestError):
    pass


@asynccontextmanager
async def stdio_transport(config: ServerConfig, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    """Of Mercury's environment, the SDK passes on only HOME, LOGNAME, PATH, SHELL, TERM and USER."""
    settings = config.settings
    assert settings.command
    if not settings.cwd:
        await asyncio.to_thread(config.folder.mkdir, parents=True, exist_ok=True)
    parameters = StdioServerParameters(
        command=settings.command,
        args=settings.args,
        env=settings.env,
        cwd=config.folder,
        encoding=_SHORT_LINES,
    )
    relayed, to_client = anyio.create_memory_object_stream[Any]()

    async def relay() -> None:
        """Forwards messages and reports the end of the process, which the SDK's client does not do."""
        with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in from_server:
                await relayed.send(message)
        on_end()

    with relayed, to_client:
        async with (
            stdio_client(parameters, sys.__stderr__ or sys.stderr) as (from_server, to_server),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(relay)
            yield to_client, to_server
            tasks.cancel_scope.cancel()


class _LineLimitDecoder(utf_8.IncrementalDecoder):
    """Limits line length. The decoder is the SDK's only hook that runs before a whole line is in memory."""

    _line_bytes = 0

    def decode(self, input: Any, final: bool = False) -> str:
        end = input.rfind(b"\n")
        self._line_bytes = self._line_bytes + len(input) if end < 0 else len(input) - end
        if self._line_bytes > LARGEST_MESSAGE_BYTES:
            raise TooLarge("a message was too large")
        return super().decode(input, final)


_UTF_8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF_8.encode, _UTF_8.decode, incrementaldecoder=_LineLimitDecoder)
codecs.register({_SHORT_LINES: _CODEC}.get)


@asynccontextmanager
async def http_transport(config: ServerConfig, token: str | None) -> AsyncIterator[Any]:
    """Each connection has an HTTP client of its own, so that no cookie passes from person to person."""
    settings = config.settings
    assert settings.url
    headers = httpx2.Headers(USER_AGENT)
    headers.update(settings.headers)
    headers["Accept-Encoding"] = "identity"  # compression would defeat the size limit
    if token:
        headers["Authorization"] = f"Bearer {token}"
    checks = [_check_response, *([_check_scopes] if token and config.discovers_scopes else [])]
    client = await asyncio.to_thread(  # creating it reads certificate files
        httpx2.AsyncClient,
        headers=headers,
        timeout=httpx2.Timeout(settings.connect_timeout_ms / 1000, read=None),
        event_hooks={"request": [_limit_close_time], "response": checks},
    )
    async with (
        client,
        streamable_http_client(
            settings.url,
            http_client=client,
            max_sse_event_size=LARGEST_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _limit_close_time(request: httpx2.Request) -> None:
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(CLOSE_SECONDS).as_dict()


async def _check_response(response: httpx2.Response) -> None:
    if response.status_code == 401:
        raise Unauthorized(response)
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise httpx2.DecodingError("the answer was compressed, against the request")
    if not response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _LimitedBody(response.stream)


async def _check_scopes(response: httpx2.Response) -> None:
    if response.status_code == 403 and extract_field_from_www_auth(response, "error") == "insufficient_scope":
        scopes = extract_field_from_www_auth(response, "scope") or ""
        raise InsufficientScope(scopes.split() if SCOPES.fullmatch(scopes) else [])


class _LimitedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > LARGEST_MESSAGE_BYTES:
                raise TooLarge("a message was too large")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()
