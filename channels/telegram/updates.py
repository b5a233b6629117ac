"""Converts Telegram's updates to `Incoming` events."""

import codecs
import logging
import re
from collections.abc import Collection
from typing import Any

from telegram import Chat, Message, MessageEntity, Update, User

from mercury_bot.channel import Mercury, is_code_or_token, paragraphs

from ..chat.platform import Incoming, Place
from ..chat.quoting import quoted, with_code
from .files import files_in
from .rich_messages import RichMarkdown, blocks_of, code_block

log = logging.getLogger(__name__)

# Telegram remembers the last list of update types that it was given, so this one is always sent.
ALLOWED_UPDATES = ["message", "callback_query", "my_chat_member", "stopped_message_generation"]
_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?=\s|$)")
_CONTENT = ("sticker", "location", "contact", "poll", "dice", "story", "effective_attachment")
QUOTES = (MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)
CODE = (MessageEntity.PRE, MessageEntity.CODE)

codecs.lookup("utf-16-le")  # Loading the codec now keeps its import off the event loop.


def incoming_from(update: Update, me: User, mercury: Mercury) -> Incoming | None:
    if stopped := update.api_kwargs.get("stopped_message_generation"):
        chat, thread = stopped["chat"]["id"], stopped.get("message_thread_id")
        place = Place(str(chat), thread and str(thread))
        return Incoming(
            f"{me.id}/stop/{update.update_id}", f"telegram:{chat}", place, _conversation(place), "/stop"
        )
    if (change := update.my_chat_member) and change.chat.type != Chat.CHANNEL:
        log.info("telegram: Mercury is now %s in the chat %s.", change.new_chat_member.status, change.chat.id)
    if (query := update.callback_query) and query.message and query.data:
        place = _place(query.message.chat, query.message if isinstance(query.message, Message) else None)
        return _incoming(
            query.from_user, f"{me.id}/press/{query.id}", place, press=query.data, interaction=query.id
        )
    return _message(update.message, me, mercury) if update.message else None


def _conversation(place: Place) -> str:
    return f"{place.chat}/{place.thread}" if place.thread else place.chat


def _message(message: Message, me: User, mercury: Mercury) -> Incoming | None:
    # An upgrade to a supergroup is announced in both chats, in either order.
    if message.migrate_to_chat_id or message.migrate_from_chat_id:
        old = str(message.migrate_from_chat_id or message.chat_id)
        new = str(message.migrate_to_chat_id or message.chat_id)
        return Incoming(f"{me.id}/moved/{old}", "", Place(old), old, is_addressed=False, moved_to=new)
    user = message.from_user
    # Anonymous admins and channels share a few user ids, so their messages are ignored.
    if not user or user.is_bot or message.sender_chat or message.chat.type == Chat.CHANNEL:
        return None
    is_text = bool(message.text or blocks_of(message))
    if not is_text and not any(getattr(message, kind) for kind in _CONTENT):
        return None  # It is a service message, such as a member joining.
    place, replied = _place(message.chat, message), message.reply_to_message
    # In a forum, every message "replies" to the one that opened its topic.
    is_reply = bool(
        replied and replied.from_user and replied.from_user.id == me.id and not replied.forum_topic_created
    )
    is_addressed = not place.is_room or is_reply
    files = files_in(message)
    # In a group, replying to a file is the only way to point Mercury at it.
    if place.is_room and is_text and not files and replied and not is_reply:
        files = files_in(replied)
    if message.forward_origin or message.via_bot:
        text = quoted(marked_text(message, QUOTES + CODE))
    else:
        written = marked_text(message, QUOTES)
        command = _COMMAND.match(written)
        if command and command[2] and command[2].lower() != (me.username or "").lower():
            return None
        is_addressed |= bool(command or _mention(me).search(written))
        text = _without_mention(written, me, bool(files))
        # A command, token or code copied from Mercury's reply is in monospace, and must not become code.
        if not (mercury.commands.match(text) or is_code_or_token(text)):
            text = _without_mention(marked_text(message, QUOTES + CODE), me, bool(files))
    key = f"{me.id}/{message.chat_id}/{message.message_id}"
    album = message.media_group_id
    return _incoming(user, key, place, text=text, is_addressed=is_addressed, files=files, album=album)


def _mention(me: User) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)@{me.username}\b[,:]?", re.IGNORECASE)


def _without_mention(text: str, me: User, has_files: bool) -> str:
    if command := _COMMAND.match(text):
        argument = text[command.end() :]
        # A t.me link with a code arrives as "/start CODE".
        return (argument.strip() or "/help") if command[1] == "start" else f"/{command[1]}{argument}"
    return text and (_mention(me).sub("", text).strip() or ("" if has_files else "/help"))


def _place(chat: Chat, message: Message | None) -> Place:
    is_room = chat.type != Chat.PRIVATE
    thread = str(message.message_thread_id) if message and message.is_topic_message else None
    return Place(
        str(chat.id), thread, is_room, reply_to=str(message.message_id) if message and is_room else None
    )


def _incoming(user: User, key: str, place: Place, **fields: Any) -> Incoming:
    fields.update(name=user.full_name, language=user.language_code or "")
    return Incoming(key, f"telegram:{user.id}", place, _conversation(place), **fields)


def marked_text(message: Message, kinds: Collection[str]) -> str:
    """Converts a message to Markdown. Its quotes and code arrive as ranges of a plain text."""
    if blocks := blocks_of(message):
        return RichMarkdown(marks_code=MessageEntity.CODE in kinds).of(blocks)
    if not (written := message.text or message.caption):
        return ""
    entities = message.entities or message.caption_entities
    units = written.encode("utf-16-le", "surrogatepass")
    # The outermost entity sorts first. A quote may hold code, but code may not hold a quote.
    waiting = sorted(
        (entity for entity in entities if entity.type in kinds),
        key=lambda entity: (entity.offset, -entity.length, entity.type in CODE),
    )

    def plain(start: int, end: int) -> str:
        return units[2 * start : 2 * end].decode("utf-16-le", "surrogatepass")

    def marked(at: int, end: int) -> str:
        text = ""
        while waiting and waiting[0].offset < end:
            entity = waiting.pop(0)
            start, stop = max(at, entity.offset), max(at, entity.offset + entity.length)
            text += plain(at, start)
            if entity.type in QUOTES:
                text = paragraphs(text, quoted(marked(start, stop))) + "\n\n"
            elif entity.type == MessageEntity.PRE:
                text = paragraphs(text, code_block(plain(start, stop), entity.language)) + "\n"
            else:
                text = with_code(text, plain(start, stop))
            # A block already ends its line, so a line break or space after it is skipped.
            at = stop + (text.endswith("\n") and plain(stop, stop + 1) in ("\n", " "))
        return text + plain(at, end)

    # The URL of a text link is not part of the text, so it is appended.
    hidden = [each.url for each in entities if each.type == MessageEntity.TEXT_LINK and each.url]
    return "\n".join([marked(0, len(units) // 2).rstrip("\n"), *hidden])
