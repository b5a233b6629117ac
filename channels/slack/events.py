"""Receives Slack's events, slash commands and button presses, and converts each to an `Incoming`."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from mercury_bot.channel import Mention, clock, code_in

from ..chat.platform import Incoming, Place, Post, Receiver
from ..chat.quoting import as_markdown
from ..chat.replies import BUTTON_PAYLOAD
from .config import SlackSettings
from .content import USER_MENTION, Payload, files_in, forwards_in, text_of, unescaped

log = logging.getLogger(__name__)

ANYTHING = re.compile(".*")
_HUMAN_SUBTYPES = (None, "file_share", "thread_broadcast")
# Slash commands do not work in threads, so these plain words count as commands too.
_PLAIN_COMMANDS = ("stop", "new", "help", "decline", "quiet")
SHORTCUT = "summarise"


@dataclass(frozen=True)
class Installation:
    team: str
    bot_user: str
    enterprise: str | None = None
    url: str = "https://slack.com/"

    def account(self, user: str) -> str:
        """Uses the installing workspace's id, since an event's `team` is not always its sender's."""
        return f"slack:{self.team}/{user}"

    def post(self, channel: str, message: Payload) -> Post:
        """The link is built here, since asking Slack for it would take a request for each message."""
        ts, thread, user = message["ts"], message.get("thread_ts"), message.get("user")
        link = f"{self.url.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"
        is_a_person = bool(user and not message.get("bot_id") and user != self.bot_user)
        app = message.get("username") or (message.get("bot_profile") or {}).get("name")
        return Post(
            ts,
            f"{channel}/{ts}",
            moment_of(ts),
            f"@{user}" if is_a_person or (user and not app) else app or "app",
            text_of(message).replace(f"@{self.bot_user}", "@Mercury"),
            f"{link}?thread_ts={thread}&cid={channel}" if thread not in (None, ts) else link,
            self.account(str(user)) if is_a_person else "",
            files_in(message),
            user == self.bot_user,
        )


def moment_of(ts: str) -> int:
    return int(float(ts) * clock.SECOND)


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
        await store(lambda: from_event(event, install, settings), ack)

    @app.command(ANYTHING)
    async def on_command(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_command(body, install, commands), ack)

    @app.action(re.compile(BUTTON_PAYLOAD))
    async def on_action(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_action(body, install), ack)

    @app.shortcut(SHORTCUT)
    async def on_shortcut(body: dict[str, Any], ack: AsyncAck) -> None:
        await store(lambda: from_shortcut(body, install), ack)

    return app


def user_of(account: str) -> str:
    return account.rpartition("/")[2]


def from_event(event: Payload, install: Installation, settings: SlackSettings) -> Incoming | None:
    match event:
        # An app from an older manifest hears of its joining only through the channel's message.
        case {"type": "member_joined_channel"} | {
            "type": "message",
            "subtype": "channel_join" | "group_join",
        }:
            if event.get("user") != install.bot_user:
                return None
            channel, inviter = event["channel"], event.get("inviter")
            key, account = (
                f"{channel}/joined/{clock.now() // clock.DAY}",
                install.account(inviter) if inviter else "",
            )
            return Incoming(key, account, Place(channel, is_room=True), channel, event="joined")
        case {"type": "assistant_thread_started", "assistant_thread": pane}:
            place = Place(pane["channel_id"], pane["thread_ts"], asker=pane["user_id"])
            return _incoming(install, f"{place.chat}/opened/{place.thread}", place, event="pane_opened")
        case {"type": "app_home_opened", "tab": "messages"} if settings.agent:
            place = Place(event["channel"], asker=event["user"])
            return _incoming(install, f"{place.chat}/opened/{event['event_ts']}", place, event="pane_opened")
        case {"type": "message" | "app_mention" | "agent_session_stopped"}:
            return _from_message(event, install, settings.command)
    return None


def _from_message(event: Payload, install: Installation, command: str) -> Incoming | None:
    user, channel, thread = event.get("user"), event.get("channel"), event.get("thread_ts")
    is_from_a_bot = event.get("bot_id") or user in (None, install.bot_user, "USLACKBOT")
    if is_from_a_bot or event.get("subtype") not in _HUMAN_SUBTYPES:
        return None
    is_room = event.get("channel_type") != "im" and not str(channel).startswith("D")
    if event["type"] == "agent_session_stopped":
        place = Place(event["channel"], thread, is_room, asker=user)
        return _incoming(install, f"{channel}/{event['event_ts']}", place, text="/stop")
    written, files = event.get("text") or "", files_in(event)
    mention = re.compile(rf"<@{install.bot_user}(\|[^>]*)?>[,:]?")
    is_addressed, text = (
        not is_room or bool(mention.search(written)),
        text_of(event, mention.sub("", written)),
    )
    if is_a_bare_word := bool(text.lower() in _PLAIN_COMMANDS and (thread or is_room) and not files):
        text = f"/{text.lower()}"
    if text.startswith(f"{command} "):  # It was copied from the help into a thread.
        text = "/" + text.removeprefix(f"{command} ")
    return _incoming(
        install,
        # A mention arrives as both `message` and `app_mention` with different ids, so the key uses `ts`.
        f"{channel}/{event['ts']}",
        Place(event["channel"], thread or (event["ts"] if is_room else None), is_room, asker=user),
        text=text or ("" if forwards_in(event) or files or not is_addressed else "/help"),
        files=files,
        is_addressed=is_addressed,
        is_in_thread=bool(thread),
        is_a_bare_word=is_a_bare_word and text != "/stop",
        is_under_own_post=event.get("parent_user_id") == install.bot_user,
        message_id=event["ts"],
        sent_at=moment_of(event["ts"]),
        mentions=_mentions(written, install),
    )


def from_shortcut(body: Payload, install: Installation) -> Incoming:
    """Mercury cannot read a direct chat between people, so there it has only the one message."""
    channel, user, message = body["channel"]["id"], body["user"]["id"], body["message"]
    is_room = not channel.startswith("D")
    place = (
        Place(channel, message.get("thread_ts") or message["ts"], True, asker=user)
        if is_room
        else Place(user, asker=user)
    )
    replied = install.post(channel, message)
    fields = {
        "event": "summarise",
        "interaction": body["response_url"],
        "is_in_thread": is_room,
        "replied": replied,
    }
    return _incoming(install, body["trigger_id"], place, **fields)


def from_command(body: dict[str, Any], install: Installation, commands: set[str]) -> Incoming:
    text = unescaped(written := body.get("text") or "help").strip()
    word, _, rest = text.lower().partition(" ")
    # A plain command takes no argument, so "new ideas for…" is a question.
    is_command = word in commands and not (rest not in ("", "off") and word in _PLAIN_COMMANDS)
    text = f"/{text}" if is_command else text if text.startswith("/") or code_in(text) else f"/ask {text}"
    # The command may be typed in a direct chat with someone else, so the answer goes to the bot's own.
    is_room = not body["channel_id"].startswith("D")
    place = Place(body["channel_id"] if is_room else body["user_id"], None, is_room, asker=body["user_id"])
    return _incoming(
        install,
        body["trigger_id"],
        place,
        text=as_markdown(text),
        interaction=body["response_url"],
        mentions=_mentions(written, install),
    )


def from_action(body: dict[str, Any], install: Installation) -> Incoming:
    action, channel, user = body["actions"][0], body["channel"]["id"], body["user"]["id"]
    card = body.get("message", {})
    # A message that is in no thread gains its own `ts` as `thread_ts` once someone replies to it.
    thread = None if card.get("thread_ts") == card.get("ts") else card.get("thread_ts")
    key = f"{channel}/{user}/{action['action_ts']}"
    place = Place(channel, thread, not channel.startswith("D"), asker=user)
    return _incoming(
        install,
        key,
        place,
        press=action["value"],
        interaction=body["response_url"],
        is_in_thread=bool(thread),
    )


def _incoming(install: Installation, key: str, place: Place, **fields: Any) -> Incoming:
    assert place.asker is not None
    conversation = "/".join(filter(None, (place.chat if place.is_room else place.asker, place.thread)))
    return Incoming(key, install.account(place.asker), place, conversation, **fields)


def _mentions(written: str, install: Installation) -> tuple[Mention, ...]:
    users = dict.fromkeys(USER_MENTION.findall(written))
    return tuple(Mention(install.account(user), user) for user in users if user != install.bot_user)
