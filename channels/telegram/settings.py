from typing import Annotated

from yarl import URL

from mercury_bot.channel import CommaSeparated, Credential, Env, Url

from ..chat.runtime import ChatSettings

OFFICIAL_API = "https://api.telegram.org"


class TelegramSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("TELEGRAM_BOT_TOKEN")] = None
    allowed_users: Annotated[list[int], CommaSeparated, Env("TELEGRAM_ALLOWED_USERS")] = []
    allowed_chats: Annotated[list[int], CommaSeparated, Env("TELEGRAM_ALLOWED_CHATS")] = []
    api_url: Annotated[Url, Env("TELEGRAM_API_URL")] = OFFICIAL_API
    webhook: Annotated[bool, Env("TELEGRAM_WEBHOOK")] = False

    @property
    def is_self_hosted(self) -> bool:
        return URL(self.api_url).host != URL(OFFICIAL_API).host
