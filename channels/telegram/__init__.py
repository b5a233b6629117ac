"""The Telegram channel. Its library, python-telegram-bot, is imported only if the channel is configured."""

from contextlib import AbstractAsyncContextManager

from mercury_bot.channel import ConfigError, Host

from ..chat.config import enabled_settings
from ..chat.platform import Platform
from ..chat.runtime import Runtime, running
from .config import TelegramSettings


def channel(host: Host) -> AbstractAsyncContextManager[Runtime]:
    settings = enabled_settings(host.section, TelegramSettings)
    if settings.webhook and not host.mercury.settings.server.public_url:
        raise ConfigError("A Telegram webhook needs HTTP_SURFACE_PUBLIC_URL.")

    def create_adapter() -> Platform:
        from .adapter import Telegram

        return Telegram(settings, host.mercury)

    return running(host, create_adapter, settings)
