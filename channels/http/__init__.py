"""The HTTP channel, which serves the API that `openapi.yaml` specifies, and the web app."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from mercury_bot.channel import (
    AUTHENTICATOR,
    Authenticator,
    ChannelOff,
    Finding,
    Host,
    Mercury,
    Section,
    Settings,
    check_auth,
    clock,
    has_auth_provider,
)

from . import (
    accounts,
    admin,
    api_tokens,
    confirmations,
    conversations,
    knowledge,
    markdown,
    memory,
    memory_management,
    models,
    reminders,
    sign_in,
    status,
    tools,
    transfer,
    turn,
    web_app,
    wiki,
)
from .api_call import STATE, HttpSettings, HttpState
from .responses import install_middleware
from .turn_runner import TurnRunner

ROUTE_GROUPS = (
    *(admin, turn, confirmations, conversations, accounts, models, tools, status, memory),
    *(memory_management, transfer, wiki, knowledge, sign_in, api_tokens, markdown, reminders, web_app),
)


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = host.section.read(HttpSettings)
    if not has_auth_provider(auth := host.mercury.settings.auth):
        raise ChannelOff(
            "it has no auth provider. Run `mercury init`, or set AUTH_STATIC_TOKENS, OIDC_ISSUER "
            "or AUTH_WEB_LINKS."
        )
    authenticator = Authenticator(auth, host.mercury.database, settings.oidc_grace_days * clock.DAY)
    host.web[AUTHENTICATOR] = authenticator
    host.mercury.warn_of_open_issuers()
    document = await asyncio.to_thread(status.openapi_document)
    turns = TurnRunner(host, settings.resume_max_chars)
    host.web[STATE] = HttpState(host.mercury, settings, authenticator, document, host.drain, turns)
    # Stored turns start once every channel can vouch for its accounts, and stop before turns are interrupted.
    host.web.on_startup.append(lambda _app: turns.start())
    host.web.on_shutdown.insert(0, lambda _app: turns.stop())
    install_middleware(host.web, settings.cors_origin)
    host.web[web_app.ASSETS] = await asyncio.to_thread(web_app.read_assets)
    for module in ROUTE_GROUPS:
        host.web.add_routes(module.routes)
    host.listening.append(partial(_allow_links, host.mercury))
    try:
        yield
    finally:
        await turns.stop()


def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    """Returns the HTTP channel's findings for `mercury doctor`."""
    section.read(HttpSettings)
    return check_auth(section, settings)


def _allow_links(mercury: Mercury, port: int) -> None:
    mercury.knowledge.web_app = mercury.settings.server.address_for_browsers(port)
    if mercury.settings.auth.web_links is not False:
        mercury.sign_ins.address = mercury.settings.server.address_for_browsers(port)
