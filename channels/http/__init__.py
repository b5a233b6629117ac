"""The HTTP surface. `openapi.yaml` is its contract."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mercury_bot.server import ChannelOff, Host

from . import accounts, confirmations, conversations, instance, login, me, memory, scroll, tools, turn, wiki
from .auth import providers_for
from .edge import install_edge
from .surface import SURFACE, HttpSettings, Surface


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = host.section.read(HttpSettings)
    providers = providers_for(host.mercury.settings.auth)
    if not providers:
        raise ChannelOff(
            "it has no auth provider. Run `mercury init`, or set AUTH_STATIC_TOKENS or OIDC_ISSUER."
        )
    document = await asyncio.to_thread(instance.openapi_document)
    host.web[SURFACE] = Surface(host.mercury, settings, providers, document)
    install_edge(host.web, settings.cors_origin)
    for module in (
        turn,
        confirmations,
        conversations,
        me,
        memory,
        scroll,
        accounts,
        wiki,
        tools,
        login,
        instance,
    ):
        host.web.add_routes(module.routes)
    yield
