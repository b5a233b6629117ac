"""Slack's events, commands and button presses as events."""

import re
from dataclasses import dataclass
from typing import Any

from mercury_bot.channel import code_in, paragraphs

from ..chat.platform import Incoming, Place, SharedFile
from ..chat.quoting import as_markdown, quoted

_HUMAN_SUBTYPES = (None, "file_share", "thread_broadcast")
# Slash commands do not work in threads.
_PLAIN_COMMANDS = ("stop", "new", "help", "decline")
_ESCAPE = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


@dataclass(frozen=True)
class Installation:
    team: str
    bot_user: str
    enterprise: str | None = None

    def account(self, user: str) -> str:
        """Under the installing workspace, since an event's own team is not always its sender's."""
        return f"slack:{self.team}/{user}"


def user_of(account: str) -> str:
    return account.rpartition("/")[2]


def from_event(event: dict[str, Any], home: Installation) -> Incoming | None:
    user, channel, thread = event.get("user"), event.get("channel"), event.get("thread_ts")
    if (
        event.get("bot_id")
        or event.get("subtype") not in _HUMAN_SUBTYPES
        or user in (None, home.bot_user, "USLACKBOT")
    ):
        return None
    is_room = event.get("channel_type") != "im" and not str(channel).startswith("D")
    if event["type"] == "agent_session_stopped":
        return _at(
            home,
            event["user"],
            f"{channel}/{event['event_ts']}",
            event["channel"],
            thread,
            is_room,
            text="/stop",
        )
    written = event.get("text") or ""
    mention = re.compile(rf"<@{home.bot_user}(\|[^>]*)?>[,:]?")
    # Other attachments are previews of links.
    shared = [
        each for each in event.get("attachments") or () if each.get("is_share") or each.get("is_msg_unfurl")
    ]
    text = paragraphs(
        _markdown(mention.sub("", written)), *(quoted(_markdown(each.get("text") or "")) for each in shared)
    )
    files = tuple(_shared_file(file) for each in (event, *shared) for file in each.get("files") or ())
    if text.lower() in _PLAIN_COMMANDS and (thread or is_room) and not files:
        text = f"/{text.lower()}"
    return _at(
        home,
        event["user"],
        # One mention arrives as `message` and as `app_mention`, with different event ids.
        f"{channel}/{event['ts']}",
        event["channel"],
        thread or (event["ts"] if is_room else None),
        is_room,
        text=text or ("" if shared or files else "/help"),
        files=files,
        is_addressed=not is_room
        or bool(mention.search(written))
        or event.get("parent_user_id") == home.bot_user,
        is_in_thread=bool(thread),
    )


def from_command(body: dict[str, Any], home: Installation, commands: set[str]) -> Incoming:
    text = _unescaped(body.get("text") or "help").strip()
    word, _, rest = text.lower().partition(" ")
    is_command = word in commands and not (rest and word in _PLAIN_COMMANDS)  # "new ideas for…" is a question
    text = f"/{text}" if is_command else text if text.startswith("/") or code_in(text) else f"/ask {text}"
    # A direct message may be with someone else, so the answer goes to Mercury's own.
    is_room = not body["channel_id"].startswith("D")
    chat = body["channel_id"] if is_room else body["user_id"]
    return _at(
        home,
        body["user_id"],
        body["trigger_id"],
        chat,
        None,
        is_room,
        text=as_markdown(text),
        interaction=body["response_url"],
    )


def from_action(body: dict[str, Any], home: Installation) -> Incoming:
    action, channel, user = body["actions"][0], body["channel"]["id"], body["user"]["id"]
    card = body.get("message", {})
    # A message that is in no thread gains its own `ts` as `thread_ts` once someone replies to it.
    thread = None if card.get("thread_ts") == card.get("ts") else card.get("thread_ts")
    key = f"{channel}/{user}/{action['action_ts']}"
    return _at(
        home,
        user,
        key,
        channel,
        thread,
        not channel.startswith("D"),
        press=action["value"],
        interaction=body["response_url"],
    )


def _at(
    home: Installation, user: str, key: str, chat: str, thread: str | None, is_room: bool, **fields: Any
) -> Incoming:
    conversation = "/".join(filter(None, (chat if is_room else user, thread)))
    return Incoming(key, home.account(user), Place(chat, thread, is_room, asker=user), conversation, **fields)


def _shared_file(file: dict[str, Any]) -> SharedFile:
    """One from a Slack Connect channel comes with nothing but its id."""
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
