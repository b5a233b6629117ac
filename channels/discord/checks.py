from collections.abc import AsyncIterator

from mercury_bot.channel import Finding, Section, Settings, fail, ok, warn

from ..chat.checks import explained
from ..chat.runtime import settings_to_run
from .settings import DiscordSettings
from .setup import invitation, logged_in


def examine(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return explained(_findings(settings_to_run(section, DiscordSettings), settings), "Discord")


async def _findings(discord: DiscordSettings, settings: Settings) -> AsyncIterator[Finding]:
    """It opens no gateway: Discord resets a token that opens too many."""
    async with logged_in(discord) as client:
        joined = {guild.id async for guild in client.fetch_guilds(limit=None, with_counts=False)}
        application, who = client.application, client.user
        invite = invitation(client)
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
