from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

from yarl import URL

from mercury_bot.channel import Finding, Section, Settings, fail, ok, warn

from ..chat.checks import explained
from ..chat.runtime import settings_to_run
from .settings import TelegramSettings

if TYPE_CHECKING:
    from telegram import WebhookInfo

WEBHOOK_PORTS = (443, 80, 88, 8443)


def examine(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return explained(_findings(settings_to_run(section, TelegramSettings), settings), "Telegram")


async def _findings(telegram: TelegramSettings, settings: Settings) -> AsyncIterator[Finding]:
    """It never polls, which would cut off a server that does."""
    from .adapter import new_bot, translated_errors

    bot = new_bot(telegram)
    with translated_errors(bot):
        async with bot:
            webhook = await bot.get_webhook_info()
    yield ok(f"This is @{bot.username}.")
    if telegram.allowed_chats and not bot.can_read_all_group_messages:
        yield warn(
            "Privacy mode is on, so in groups it hears /ask and replies, but not mentions.",
            "Make it an admin there, or send /setprivacy to @BotFather and add it to each group again.",
        )
    if not (telegram.allowed_users or telegram.allowed_chats or settings.directory.people):
        yield warn("Only people who link an account with a code are let in.", "Set TELEGRAM_ALLOWED_USERS.")
    if telegram.webhook:
        for finding in _of_our_webhook(webhook, telegram, settings.server.public_url):
            yield finding
    elif webhook.url:  # its path is often a secret
        yield warn(
            f"A webhook sends this bot's messages to {URL(webhook.url).host}, and no poll works meanwhile.",
            "Mercury removes it when it starts. If another program uses this bot, give Mercury its own.",
        )


def _of_our_webhook(
    webhook: "WebhookInfo", telegram: TelegramSettings, origin: str | None
) -> Iterator[Finding]:
    from .adapter import WEBHOOK_PATH

    if not origin:
        yield fail(
            "A webhook needs a public address.", "Set HTTP_SURFACE_PUBLIC_URL, or unset TELEGRAM_WEBHOOK."
        )
        return
    wanted = f"{origin.rstrip('/')}{WEBHOOK_PATH}"
    if not (telegram.is_self_hosted or (URL(wanted).scheme == "https" and URL(wanted).port in WEBHOOK_PORTS)):
        fix = "Correct HTTP_SURFACE_PUBLIC_URL, or unset TELEGRAM_WEBHOOK."
        yield fail("Telegram sends webhooks only by HTTPS, to port 443, 80, 88 or 8443.", fix)
    elif webhook.url != wanted:
        yield warn(f"The webhook does not point to {wanted} yet.", "Start Mercury, which sets it.")
    elif webhook.last_error_message and webhook.pending_update_count:  # the error stays after it has passed
        yield fail(
            f"Telegram cannot deliver {webhook.pending_update_count} updates: {webhook.last_error_message}",
            f"Check that Mercury is running, and that {wanted} can be reached from outside.",
        )
    else:
        yield ok(f"The webhook points to {wanted}.")
