from mercury_bot.channel import ConfigError, Question, Section, Setup

from ..chat.platform import SlowDown, Undeliverable, Unreachable
from .settings import TelegramSettings


async def _check(section: Section) -> str:
    from .adapter import new_bot, translated_errors

    if not (settings := section.read(TelegramSettings)).bot_token:
        raise ConfigError("a bot token is needed.")
    bot = new_bot(settings)
    try:
        with translated_errors(bot):
            async with bot:
                groups = (
                    ""
                    if bot.can_read_all_group_messages
                    else " In groups it hears /ask and replies, not mentions."
                )
                return f"This is @{bot.username}.{groups}"
    except (Unreachable, Undeliverable, SlowDown) as error:
        raise ConfigError(str(error)) from None


SETUP = Setup(
    "Telegram",
    [
        Question("TELEGRAM_BOT_TOKEN", "The bot token from @BotFather", is_secret=True),
        Question(
            "TELEGRAM_ALLOWED_USERS", "User ids to let in, comma-separated (or none, and link with a code)"
        ),
    ],
    _check,
)
