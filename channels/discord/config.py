"""Discord's settings, its questions for `mercury init`, and its checks for `mercury doctor`."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from mercury_bot.channel import (
    CommaSeparated,
    Credential,
    Env,
    Finding,
    Question,
    Section,
    Settings,
    Setup,
    Standing,
    Url,
    fail,
    ok,
    warn,
)

from ..chat.config import ChatSettings, enabled_settings, listed_or_stranger, report_errors, setup_check

MAX_GUILDS = 200
ADMINISTRATOR, READ_MESSAGE_HISTORY = 1 << 3, 1 << 16


class DiscordSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("DISCORD_BOT_TOKEN")] = None
    allowed_users: Annotated[list[int], CommaSeparated, Env("DISCORD_ALLOWED_USERS")] = []
    allowed_guilds: Annotated[list[int], CommaSeparated, Env("DISCORD_ALLOWED_GUILDS")] = []
    message_content: Annotated[bool, Env("DISCORD_MESSAGE_CONTENT")] = False
    api_url: Annotated[Url | None, Env("DISCORD_API_URL")] = None
    gateway_url: Annotated[str | None, Env("DISCORD_GATEWAY_URL")] = None


async def _describe_bot(settings: DiscordSettings) -> str:
    from .adapter import invite_url, logged_in

    async with logged_in(settings) as client:
        return f"This is {client.user}. Invite it to your server: {invite_url(client)}"


SETUP = Setup(
    "Discord",
    [
        Question("DISCORD_BOT_TOKEN", "The bot token from the developer portal", is_secret=True),
        Question("DISCORD_ALLOWED_GUILDS", "Server ids whose members to let in, comma-separated"),
        Question("DISCORD_ALLOWED_USERS", "Further user ids to let in, comma-separated"),
    ],
    setup_check(DiscordSettings, _describe_bot),
)


def best_standing(section: Section, account: str) -> Standing:
    settings = section.read(DiscordSettings)
    return listed_or_stranger(settings, account, settings.allowed_users, bool(settings.allowed_guilds))


def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return report_errors(_findings(enabled_settings(section, DiscordSettings), settings), "Discord")


async def _findings(discord: DiscordSettings, settings: Settings) -> AsyncIterator[Finding]:
    """Opens no gateway connection, because Discord resets a token that opens too many."""
    from .adapter import invite_url, logged_in

    async with logged_in(discord) as client:
        guilds: list[Any] = await client.http.get_guilds(MAX_GUILDS, with_counts=False)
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
    elif not discord.message_content:
        yield warn(
            "Without the Message Content intent, Mercury cannot read threads, replies or history.",
            "Set DISCORD_MESSAGE_CONTENT=true."
            if may_read
            else "Turn on Message Content Intent on the portal's page Bot, "
            "and set DISCORD_MESSAGE_CONTENT=true.",
        )
    for each in guilds:
        if "permissions" in each and not int(each["permissions"]) & (READ_MESSAGE_HISTORY | ADMINISTRATOR):
            yield warn(
                f"In the server {each['id']} the bot lacks Read Message History.",
                f"Invite it again: {invite}",
            )
    if application.interactions_endpoint_url:
        yield fail(
            "Commands and buttons go to an Interactions Endpoint URL, and never reach Mercury.",
            "Clear it on the portal's page General Information.",
        )
    for guild in sorted({*discord.allowed_guilds} - {int(each["id"]) for each in guilds}):
        yield fail(f"The bot is not in the server {guild} of DISCORD_ALLOWED_GUILDS.", f"Invite it: {invite}")
    if not (discord.allowed_users or discord.allowed_guilds or settings.directory.people):
        yield warn("Only people who link an account with a code are let in.", "Set DISCORD_ALLOWED_GUILDS.")
