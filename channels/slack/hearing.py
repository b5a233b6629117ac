"""The Bolt app, which acknowledges an event only once it is stored."""

import logging
import re
from collections.abc import Callable
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from ..chat.cards import PAYLOAD
from ..chat.platform import Incoming, Receiver
from .payloads import Installation, from_action, from_command, from_event
from .settings import SlackSettings

log = logging.getLogger(__name__)

ANYTHING = re.compile(".*")


def bolt_app(
    settings: SlackSettings,
    client: AsyncWebClient,
    home: Installation,
    receiver: Receiver,
    commands: set[str],
) -> AsyncApp:
    secret = settings.signing_secret

    async def authorize(**_request: object) -> AuthorizeResult:
        """With no call, so that events keep their order."""
        return AuthorizeResult(
            enterprise_id=home.enterprise,
            team_id=home.team,
            bot_user_id=home.bot_user,
            bot_token=client.token,
        )

    logging.getLogger("slack_bolt").setLevel(logging.ERROR)  # it warns that `authorize` is in use
    app = AsyncApp(
        client=client,
        authorize=authorize,
        signing_secret=secret.get_secret_value() if secret else "",
        request_verification_enabled=not settings.app_token,
        # Otherwise Bolt acknowledges an event before its listener has stored it.
        process_before_response=True,
        logger=logging.getLogger("slack_bolt"),
    )

    async def store(translate: Callable[[], Incoming | None], ack: AsyncAck) -> None:
        try:
            incoming = translate()
        except (KeyError, TypeError, IndexError, AttributeError):  # unacknowledged, it would come again
            log.exception("slack: an event cannot be read")
            incoming = None
        if incoming:
            await receiver.receive(incoming)
        await ack()

    @app.event(ANYTHING)
    async def on_event(event: dict[str, Any], ack: AsyncAck) -> None:
        is_wanted = event.get("type") in ("message", "app_mention", "agent_session_stopped")
        await store(lambda: from_event(event, home) if is_wanted else None, ack)

    @app.command(ANYTHING)
    async def on_command(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_command(body, home, commands), ack)

    @app.action(re.compile(PAYLOAD))
    async def on_action(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_action(body, home), ack)

    return app
