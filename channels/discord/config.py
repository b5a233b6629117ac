from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated

from mercury_bot.channel import (
    CommaSeparated,
    ConfigError,
    Credential,
    Env,
    Finding,
    Question,
    Section,
    Settings,
    Setup,
    Url,
    fail,
    ok,
    warn,
)

from ..chat.config import ChatSettings, enabled_settings, with_errors_as_findings
from ..chat.platform import RateLimitHit, Undeliverable, Unreachable


class DiscordSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("DISCORD_BOT_TOKEN")] = None
    allowed_users: Annotated[list[int], CommaSeparated, Env("DISCORD_ALLOWED_USERS")] = []
    allowed_guilds: Annotated[list[int], CommaSeparated, Env("DISCORD_ALLOWED_GUILDS")] = []
    message_content: Annotated[bool, Env("DISCORD_MESSAGE_CONTENT")] = False
    api_url: Annotated[Url | None, Env("DISCORD_API_URL")] = None
    gateway_url: Annotated[str | None, Env("DISCORD_GATEWAY_URL")] = None


if TYPE_CHECKING:
    import discord


@asynccontextmanager
async def logged_in(settings: DiscordSettings) -> AsyncIterator["discord.Client"]:
    import discord

    from .adapter import configure_library, translated_errors

    assert settings.bot_token
    configure_library(settings)
    with translated_errors():
        async with discord.Client(intents=discord.Intents(guilds=True)) as client:
            await client.login(settings.bot_token.get_secret_value())
            yield client


def invite_url(client: "discord.Client") -> str:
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
            return f"This is {client.user}. Invite it to your server: {invite_url(client)}"
    except (Unreachable, Undeliverable, RateLimitHit) as error:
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


def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return with_errors_as_findings(_findings(enabled_settings(section, DiscordSettings), settings), "Discord")


async def _findings(discord: DiscordSettings, settings: Settings) -> AsyncIterator[Finding]:
    """It opens no gateway: Discord resets a token that opens too many."""
    async with logged_in(discord) as client:
        joined = {guild.id async for guild in client.fetch_guilds(limit=None, with_counts=False)}
        application, who = client.application, client.user
        invite = invite_url(client)
    assert application
    yield ok(f"This is {who}.")
    may_read = application.flags.gateway_message_content or application.flags.gateway_message_content_limited
    if discord.message_content and not may_read:
        yield fail(
            "DISCORD_MESSAGE_CONTENT asks for an intent that the app lacks, so Discord will not connect it.",
            "Turn on Message Content Intent on the portal's page Bot, or unset DISCORD_MESSAGE_CONTENT.",
        )
    if application.interactions_endpoint_url:
        yield fail(
            "Commands and buttons go to an Interactions Endpoint URL, and never reach Mercury.",
            "Clear it on the portal's page General Information.",
        )
    for guild in sorted(set(discord.allowed_guilds) - joined):
        yield fail(f"The bot is not in the server {guild} of DISCORD_ALLOWED_GUILDS.", f"Invite it: {invite}")
    if not (discord.allowed_users or discord.allowed_guilds or settings.directory.people):
        yield warn("Only people who link an account with a code are let in.", "Set DISCORD_ALLOWED_GUILDS.")
