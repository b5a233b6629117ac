"""Creates the client for Slack's Web API, translates its errors, and builds a message's blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from mercury_bot.channel import N_, shorten

from ..chat.platform import (
    BadMarkup,
    Button,
    CannotRead,
    MessageGone,
    Outgoing,
    RateLimitHit,
    Undeliverable,
    Unreachable,
)
from .config import SlackSettings

MAX_SECTION_CHARS = 3000
MISSING_SCOPE = N_(
    "I cannot read that, because the Slack app lacks the scope {scope}. "
    "Whoever runs Mercury can add it under OAuth & Permissions, and reinstall the app."
)
_TRANSIENT = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
)
_BAD_MARKUP = ("invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long")


def new_client(settings: SlackSettings, seconds: int = 30) -> AsyncWebClient:
    assert settings.bot_token
    base = settings.api_url.rstrip("/").removesuffix("/api")
    # The library's own retries are off, because they could post a message twice.
    return AsyncWebClient(settings.bot_token.get_secret_value(), f"{base}/api/", seconds, retry_handlers=[])


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except SlackApiError as failure:
        response = failure.response
        data = getattr(response, "data", None)
        code = data.get("error", "") if isinstance(data, dict) else ""
        if getattr(response, "status_code", None) == 429 or code in ("ratelimited", "rate_limited"):
            raise RateLimitHit(float(response.headers.get("Retry-After", 1))) from None
        if code in _BAD_TOKEN:
            raise Unreachable(
                f"Slack refused a token ({code}). Check SLACK_BOT_TOKEN and SLACK_APP_TOKEN."
            ) from None
        if not code or code in _TRANSIENT:
            raise Unreachable(code or "Slack's answer could not be read") from None
        if code == "missing_scope":
            raise Undeliverable(
                f"the app lacks the scope {response.get('needed')}. Add it and reinstall."
            ) from None
        if code in ("message_not_found", "cant_update_message"):
            raise MessageGone(code) from None
        raise (BadMarkup if code in _BAD_MARKUP else Undeliverable)(code) from None
    except (aiohttp.ClientError, TimeoutError, SlackClientError) as failure:
        raise Unreachable(type(failure).__name__) from None


@contextmanager
def reading_errors(is_thread: bool = False) -> Iterator[None]:
    """Works like `translated_errors`, but names the refusals that a person can have fixed."""
    with translated_errors():
        try:
            yield
        except SlackApiError as failure:
            data = getattr(failure.response, "data", None)
            match data.get("error") if isinstance(data, dict) else None:
                case "missing_scope":
                    raise CannotRead(MISSING_SCOPE, scope=failure.response.get("needed")) from None
                case "not_in_channel" | "channel_not_found":
                    raise CannotRead(
                        N_("I am not in that channel, so I cannot read it. Invite me there.")
                    ) from None
                case "not_allowed_token_type" if is_thread:
                    raise CannotRead(N_("Slack does not let me read the replies in this thread.")) from None
            raise


def content(message: Outgoing) -> dict[str, Any]:
    plain = message.part.plain
    blocks: list[dict[str, Any]] = [{"type": "markdown", "text": message.part.markup}]
    if message.as_plain:
        pieces = (plain[at : at + MAX_SECTION_CHARS] for at in range(0, len(plain), MAX_SECTION_CHARS))
        blocks = [{"type": "section", "text": _plain_text(piece)} for piece in pieces]
    if message.link:
        link = {"type": "mrkdwn", "text": f"<{_escaped(message.link)}>", "verbatim": True}
        blocks.append({"type": "section", "text": link})
    if message.buttons:
        blocks.append({"type": "actions", "elements": [_button(button) for button in message.buttons]})
    # Notifications show `text`. URLs in it are broken up, so that Slack does not preview them.
    return {"blocks": blocks, "text": _escaped(shorten(plain, 300)).replace("://", ":\u200b//")}


def _button(button: Button) -> dict[str, Any]:
    label, payload = _plain_text(button.label), button.payload
    return {"type": "button", "text": label, "action_id": payload, "value": payload}


def _plain_text(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
