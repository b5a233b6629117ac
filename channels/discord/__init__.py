"""The Discord channel. Its library, discord.py, is imported only if the channel is configured."""

from contextlib import AbstractAsyncContextManager

from mercury_bot.channel import Host

from ..chat.config import enabled_settings
from ..chat.platform import Platform
from ..chat.runtime import Runtime, running
from .config import DiscordSettings


def channel(host: Host) -> AbstractAsyncContextManager[Runtime]:
    settings = enabled_settings(host.section, DiscordSettings)

    def create_adapter() -> Platform:
        from .adapter import Discord

        return Discord(settings, host.mercury)

    return running(host, create_adapter, settings)
