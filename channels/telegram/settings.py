from typing import Annotated

from mercury_bot.config import CommaSeparated, Env
from mercury_bot.settings import Credential, Url

from ..chat.runtime import ChatSettings


class TelegramSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("TELEGRAM_BOT_TOKEN")] = None
    allowed_users: Annotated[list[int], CommaSeparated, Env("TELEGRAM_ALLOWED_USERS")] = []
    allowed_chats: Annotated[list[int], CommaSeparated, Env("TELEGRAM_ALLOWED_CHATS")] = []
    api_url: Annotated[Url, Env("TELEGRAM_API_URL")] = "https://api.telegram.org"
    webhook: Annotated[bool, Env("TELEGRAM_WEBHOOK")] = False
