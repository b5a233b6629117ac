"""Receives Slack's events, slash commands and button presses, and converts each to an `Incoming`."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from mercury_bot.channel import code_in, paragraphs

from ..chat.platform import Incoming, Place, Receiver, SharedFile
from ..chat.quoting import as_markdown, quoted
from ..chat.replies import BUTTON_PAYLOAD
from .config import SlackSettings

log = logging.getLogger(__name__)

ANYTHING = re.compile(".*")
_HUMAN_SUBTYPES = (None, "file_share", "thread_broadcast")
# Slash commands do not work in threads, so these plain words count as commands too.
_PLAIN_COMMANDS = ("stop", "new", "help", "decline")
_ESCAPE = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


@dataclass(frozen=True)
class Installation:
    team: str
    bot_user: str
    enterprise: str | None = None

    def account(self, user: str) -> str:
        """Uses the installing workspace's id, since an event's `team` is not always its sender's."""
        return f"slack:{self.team}/{user}"


def bolt_app(
    settings: SlackSettings,
    client: AsyncWebClient,
    install: Installation,
    receiver: Receiver,
    commands: set[str],
) -> AsyncApp:
    """Returns the Bolt app, which acknowledges an event only after `receiver` has stored it."""
    secret = settings.signing_secret

    async def authorize(**_request: object) -> AuthorizeResult:
        """Authorizes without calling Slack, so that events keep their order."""
        return AuthorizeResult(
            enterprise_id=install.enterprise,
            team_id=install.team,
            bot_user_id=install.bot_user,
            bot_token=client.token,
        )

    logging.getLogger("slack_bolt").setLevel(logging.ERROR)  # Bolt would warn that `authorize` is in use.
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
        except (KeyError, TypeError, IndexError, AttributeError):
            # An unreadable event is still acknowledged, or Slack would resend it.
            log.exception("slack: an event cannot be read")
            incoming = None
        if incoming:
            await receiver.receive(incoming)
        await ack()

    @app.event(ANYTHING)
    async def on_event(event: dict[str, Any], ack: AsyncAck) -> None:
        is_wanted = event.get("type") in ("message", "app_mention", "agent_session_stopped")
        await store(lambda: from_event(event, install) if is_wanted else None, ack)

    @app.command(ANYTHING)
    async def on_command(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_command(body, install, commands), ack)

    @app.action(re.compile(BUTTON_PAYLOAD))
    async def on_action(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_action(body, install), ack)

    return app


def user_of(account: str) -> str:
    return account.rpartition("/")[2]


def from_event(event: dict[str, Any], install: Installation) -> Incoming | None:
    user, channel, thread = event.get("user"), event.get("channel"), event.get("thread_ts")
    is_from_a_bot = event.get("bot_id") or user in (None, install.bot_user, "USLACKBOT")
    if is_from_a_bot or event.get("subtype") not in _HUMAN_SUBTYPES:
        return None
    is_room = event.get("channel_type") != "im" and not str(channel).startswith("D")
    if event["type"] == "agent_session_stopped":
        place = Place(event["channel"], thread, is_room, asker=user)
        return _incoming(install, f"{channel}/{event['event_ts']}", place, text="/stop")
    written = event.get("text") or ""
    mention = re.compile(rf"<@{install.bot_user}(\|[^>]*)?>[,:]?")
    # These attachments are forwarded messages. The others are previews of links.
    shared = [
        each for each in event.get("attachments") or () if each.get("is_share") or each.get("is_msg_unfurl")
    ]
    text = paragraphs(
        _markdown(mention.sub("", written)), *(quoted(_markdown(each.get("text") or "")) for each in shared)
    )
    files = tuple(_shared_file(file) for each in (event, *shared) for file in each.get("files") or ())
    if text.lower() in _PLAIN_COMMANDS and (thread or is_room) and not files:
        text = f"/{text.lower()}"
    is_reply = event.get("parent_user_id") == install.bot_user
    return _incoming(
        install,
        # A mention arrives as both `message` and `app_mention` with different ids, so the key uses `ts`.
        f"{channel}/{event['ts']}",
        Place(event["channel"], thread or (event["ts"] if is_room else None), is_room, asker=user),
        text=text or ("" if shared or files else "/help"),
        files=files,
        is_addressed=not is_room or is_reply or bool(mention.search(written)),
        is_in_thread=bool(thread),
    )


def from_command(body: dict[str, Any], install: Installation, commands: set[str]) -> Incoming:
    text = _unescaped(body.get("text") or "help").strip()
    word, _, rest = text.lower().partition(" ")
    # A plain command takes no argument, so "new ideas for…" is a question.
    is_command = word in commands and not (rest and word in _PLAIN_COMMANDS)
    text = f"/{text}" if is_command else text if text.startswith("/") or code_in(text) else f"/ask {text}"
    # The command may be typed in a direct chat with someone else, so the answer goes to the bot's own.
    is_room = not body["channel_id"].startswith("D")
    place = Place(body["channel_id"] if is_room else body["user_id"], None, is_room, asker=body["user_id"])
    return _incoming(
        install, body["trigger_id"], place, text=as_markdown(text), interaction=body["response_url"]
    )


def from_action(body: dict[str, Any], install: Installation) -> Incoming:
    action, channel, user = body["actions"][0], body["channel"]["id"], body["user"]["id"]
    card = body.get("message", {})
    # A message that is in no thread gains its own `ts` as `thread_ts` once someone replies to it.
    thread = None if card.get("thread_ts") == card.get("ts") else card.get("thread_ts")
    key = f"{channel}/{user}/{action['action_ts']}"
    place = Place(channel, thread, not channel.startswith("D"), asker=user)
    return _incoming(install, key, place, press=action["value"], interaction=body["response_url"])


def _incoming(install: Installation, key: str, place: Place, **fields: Any) -> Incoming:
    assert place.asker is not None
    conversation = "/".join(filter(None, (place.chat if place.is_room else place.asker, place.thread)))
    return Incoming(key, install.account(place.asker), place, conversation, **fields)


def _shared_file(file: dict[str, Any]) -> SharedFile:
    """A file from a Slack Connect channel comes with nothing but its id."""
    return SharedFile(
        file.get("name") or file["id"], file["id"], file.get("mimetype") or "", file.get("size") or 0
    )


def _markdown(text: str) -> str:
    return as_markdown(_unescaped(text).strip())


def _unescaped(text: str) -> str:
    def spelled_out(found: re.Match[str]) -> str:
        target, label = found[1], found[2]
        if target[:1] in ("@", "#", "!"):
            return target[0].replace("!", "@") + (label or target[1:]).lstrip("@")
        return label if label and label in target else f"{label} ({target})" if label else target

    return _ESCAPE.sub(spelled_out, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
