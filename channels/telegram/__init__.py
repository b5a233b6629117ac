"""Telegram, on python-telegram-bot."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from mercury_bot.channel import ConfigError, Host

from ..chat.config import enabled_settings
from ..chat.runtime import running
from .config import TelegramSettings

if TYPE_CHECKING:
    from .adapter import Telegram


def _adapter() -> "type[Telegram]":
    from .adapter import Telegram

    return Telegram


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = enabled_settings(host.section, TelegramSettings)
    if settings.webhook and not host.mercury.settings.server.public_url:
        raise ConfigError("A Telegram webhook needs HTTP_SURFACE_PUBLIC_URL.")
    adapter = await asyncio.to_thread(lambda: _adapter()(settings, host.mercury))
    async with running(host, adapter, settings) as runtime:
        if settings.webhook:
            adapter.add_webhook(host.web, runtime)
        yield
