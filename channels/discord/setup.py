from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from mercury_bot.channel import ConfigError, Question, Section, Setup

from ..chat.platform import SlowDown, Undeliverable, Unreachable
from .settings import DiscordSettings

if TYPE_CHECKING:
    import discord


@asynccontextmanager
async def logged_in(settings: DiscordSettings) -> AsyncIterator["discord.Client"]:
    import discord

    from .adapter import point_library_at, translated_errors

    assert settings.bot_token
    point_library_at(settings)
    with translated_errors():
        async with discord.Client(intents=discord.Intents(guilds=True)) as client:
            await client.login(settings.bot_token.get_secret_value())
            yield client


def invitation(client: "discord.Client") -> str:
    import discord

    needed = discord.Permissions(
        view_channel=True, send_messages=True, read_message_history=True, send_messages_in_threads=True
    )
    return discord.utils.oauth_url(client.application_id or 0, permissions=needed)


async def _check(section: Section) -> str:
    if not (settings := section.read(DiscordSettings)).bot_token:
        raise ConfigError("a bot token is needed.")
    try:
        async with logged_in(settings) as client:
            return f"This is {client.user}. Invite it to your server: {invitation(client)}"
    except (Unreachable, Undeliverable, SlowDown) as error:
        raise ConfigError(str(error)) from None


SETUP = Setup(
    "Discord",
    [
        Question("DISCORD_BOT_TOKEN", "The bot token from the developer portal", is_secret=True),
        Question("DISCORD_ALLOWED_GUILDS", "Server ids whose members to let in, comma-separated"),
        Question("DISCORD_ALLOWED_USERS", "Further user ids to let in, comma-separated"),
    ],
    _check,
)
