"""Telegram's settings, its questions for `mercury init`, and its checks for `mercury doctor`."""

from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Annotated

from yarl import URL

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

if TYPE_CHECKING:
    from telegram import WebhookInfo

OFFICIAL_API = "https://api.telegram.org"
WEBHOOK_PATH = "/telegram/webhook"
WEBHOOK_PORTS = (443, 80, 88, 8443)
PRIVACY_MODE_NOTE = " In groups it hears /ask and replies, not mentions."


class TelegramSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("TELEGRAM_BOT_TOKEN")] = None
    allowed_users: Annotated[list[int], CommaSeparated, Env("TELEGRAM_ALLOWED_USERS")] = []
    allowed_chats: Annotated[list[int], CommaSeparated, Env("TELEGRAM_ALLOWED_CHATS")] = []
    api_url: Annotated[Url, Env("TELEGRAM_API_URL")] = OFFICIAL_API
    webhook: Annotated[bool, Env("TELEGRAM_WEBHOOK")] = False

    @property
    def is_self_hosted(self) -> bool:
        return URL(self.api_url).host != URL(OFFICIAL_API).host


async def _describe_bot(settings: TelegramSettings) -> str:
    from .adapter import new_bot, translated_errors

    with translated_errors(bot := new_bot(settings)):
        async with bot:
            limits = "" if bot.can_read_all_group_messages else PRIVACY_MODE_NOTE
            return f"This is @{bot.username}.{limits}"


SETUP = Setup(
    "Telegram",
    [
        Question("TELEGRAM_BOT_TOKEN", "The bot token from @BotFather", is_secret=True),
        Question(
            "TELEGRAM_ALLOWED_USERS", "User ids to let in, comma-separated (or none, and link with a code)"
        ),
    ],
    setup_check(TelegramSettings, _describe_bot),
)


def best_standing(section: Section, account: str) -> Standing:
    settings = section.read(TelegramSettings)
    return listed_or_stranger(settings, account, settings.allowed_users, bool(settings.allowed_chats))


def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return report_errors(_findings(enabled_settings(section, TelegramSettings), settings), "Telegram")


async def _findings(telegram: TelegramSettings, settings: Settings) -> AsyncIterator[Finding]:
    """Never polls, because that would disconnect a running server that polls."""
    from .adapter import new_bot, translated_errors

    with translated_errors(bot := new_bot(telegram)):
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
        for finding in _check_webhook(webhook, telegram, settings.server.public_url):
            yield finding
    elif webhook.url:  # Only the host is shown, because the path is often a secret.
        yield warn(
            f"A webhook sends this bot's messages to {URL(webhook.url).host}, and no poll works meanwhile.",
            "Mercury removes it when it starts. If another program uses this bot, give Mercury its own.",
        )


def _check_webhook(
    webhook: "WebhookInfo", telegram: TelegramSettings, origin: str | None
) -> Iterator[Finding]:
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
    # Telegram still reports the last error after it has passed.
    elif webhook.last_error_message and webhook.pending_update_count:
        yield fail(
            f"Telegram cannot deliver {webhook.pending_update_count} updates: {webhook.last_error_message}",
            f"Check that Mercury is running, and that {wanted} can be reached from outside.",
        )
    else:
        yield ok(f"The webhook points to {wanted}.")
