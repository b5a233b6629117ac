"""Discord, on discord.py."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from mercury_bot.config import ConfigError
from mercury_bot.server import ChannelOff, Host

from ..chat.runtime import running
from .settings import DiscordSettings

if TYPE_CHECKING:
    from .adapter import Discord


def _adapter() -> "type[Discord]":
    from .adapter import Discord

    return Discord


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = host.section.read(DiscordSettings)
    if not settings.bot_token:
        if host.section.values:
            raise ConfigError("channels.discord needs a bot_token, or DISCORD_BOT_TOKEN.")
        raise ChannelOff
    adapter = await asyncio.to_thread(lambda: _adapter()(settings, host.mercury))
    async with running(host, adapter, settings):
        yield
