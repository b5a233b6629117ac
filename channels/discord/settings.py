from typing import Annotated

from mercury_bot.channel import CommaSeparated, Credential, Env, Url

from ..chat.runtime import ChatSettings


class DiscordSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("DISCORD_BOT_TOKEN")] = None
    allowed_users: Annotated[list[int], CommaSeparated, Env("DISCORD_ALLOWED_USERS")] = []
    allowed_guilds: Annotated[list[int], CommaSeparated, Env("DISCORD_ALLOWED_GUILDS")] = []
    message_content: Annotated[bool, Env("DISCORD_MESSAGE_CONTENT")] = False
    api_url: Annotated[Url | None, Env("DISCORD_API_URL")] = None
    gateway_url: Annotated[str | None, Env("DISCORD_GATEWAY_URL")] = None
