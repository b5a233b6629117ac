"""The MCP server at `/mcp`, where another assistant can search a person's memory and the team's documents."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module
from typing import Annotated

from aiohttp import web

from mercury_bot.channel import (
    MAX_BODY_BYTES,
    AccessRefused,
    ChannelOff,
    Env,
    Finding,
    Host,
    Origin,
    Section,
    Settings,
    Table,
    caller_of,
    has_auth_provider,
    ok,
)

CHANNEL = "mcp"
# JSON-RPC leaves this code to the server.
REFUSED = -32000


class McpSettings(Table):
    enabled: Annotated[bool, Env("MERCURY_SERVE_MCP")] = True


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    _require_on(host.section, host.mercury.settings)
    # There are no sessions and no messages from the server, so GET and DELETE rightly get 405.
    host.web.add_routes([web.post(path, partial(_post, host)) for path in ("/mcp", "/mcp/")])
    yield


async def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    _require_on(section, settings)
    yield ok("MCP clients can connect at /mcp.")


def _require_on(section: Section, settings: Settings) -> None:
    if not (section.read(McpSettings).enabled and has_auth_provider(settings.auth)):
        raise ChannelOff


async def _post(host: Host, request: web.Request) -> web.Response:
    try:
        caller, scope = await caller_of(request, host.mercury.people)
    except AccessRefused as refused:
        return _refusal(refused.status, str(refused), refused.headers)
    if host.drain.has_begun:
        return _refusal(
            503, caller.say("Mercury is shutting down. Try again in a moment."), {"Retry-After": "1"}
        )
    try:
        body = await request.read()
    except web.HTTPRequestEntityTooLarge:
        return _refusal(413, f"The body is too large. The limit is {MAX_BODY_BYTES} bytes.", {})
    except web.RequestPayloadError:
        return _refusal(400, "The body cannot be read.", {})
    # The SDK takes a second and tens of megabytes to import, so it waits for the first request.
    await asyncio.to_thread(import_module, f"{__package__}.server")
    from .server import respond

    return await respond(host.mercury, Origin(caller, CHANNEL, None, scope=scope), request, body)


def _refusal(status: int, message: str, headers: dict[str, str]) -> web.Response:
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": REFUSED, "message": message}}
    return web.json_response(error, status=status, headers=headers)
