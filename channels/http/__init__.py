"""The HTTP surface. `openapi.yaml` is its contract."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from mercury_bot.app import Mercury, directory_of
from mercury_bot.auth.bearer_tokens import providers_for
from mercury_bot.auth.claims import open_issuer_warnings
from mercury_bot.ops.server import ChannelOff, Host

from . import (
    accounts,
    attachments,
    confirmations,
    conversations,
    instance,
    login,
    markup,
    me,
    memory,
    memory_centre,
    models,
    reminders,
    scroll,
    sign_in,
    tools,
    turn,
    web_app,
    wiki,
)
from .middleware import install_edge
from .surface import SURFACE, HttpSettings, Surface

log = logging.getLogger(__name__)

ROUTE_GROUPS = (
    *(turn, attachments, confirmations, conversations, me, accounts, models, tools, login, instance),
    *(memory, memory_centre, scroll, wiki, sign_in, markup, reminders, web_app),
)


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = host.section.read(HttpSettings)
    providers = providers_for(host.mercury.settings.auth, host.mercury.sign_ins)
    if not providers:
        raise ChannelOff(
            "it has no auth provider. Run `mercury init`, or set AUTH_STATIC_TOKENS, OIDC_ISSUER "
            "or AUTH_WEB_LINKS."
        )
    _warn_of_open_issuers(host.mercury)
    document = await asyncio.to_thread(instance.openapi_document)
    host.web[SURFACE] = Surface(host.mercury, settings, providers, document, host.drain)
    install_edge(host.web, settings.cors_origin)
    host.web[web_app.ASSETS] = await asyncio.to_thread(web_app.read_assets)
    for module in ROUTE_GROUPS:
        host.web.add_routes(module.routes)
    host.listening.append(partial(_allow_links, host.mercury))
    yield


def _warn_of_open_issuers(mercury: Mercury) -> None:
    has_directory = directory_of(mercury.plugins.all, mercury.settings) is not None
    for warning, fix in open_issuer_warnings(mercury.settings, has_directory):
        log.warning("%s %s", warning, fix)


def _allow_links(mercury: Mercury, port: int) -> None:
    if mercury.settings.auth.web_links is not False:
        mercury.sign_ins.address = mercury.settings.server.address_for_browsers(port)
