"""Discord, on discord.py."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from mercury_bot.channel import Host

from ..chat.config import enabled_settings
from ..chat.runtime import running
from .config import DiscordSettings

if TYPE_CHECKING:
    from .adapter import Discord


def _adapter() -> "type[Discord]":
    from .adapter import Discord

    return Discord


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = enabled_settings(host.section, DiscordSettings)
    adapter = await asyncio.to_thread(lambda: _adapter()(settings, host.mercury))
    async with running(host, adapter, settings):
        yield
