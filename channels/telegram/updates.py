"""Converts Telegram's updates to `Incoming` events."""

import codecs
import logging
import re
from collections.abc import Collection
from typing import Any

from telegram import Chat, ChatMember, Message, MessageEntity, Update, User

from mercury_bot.channel import Mention, Mercury, clock, is_code_or_token, paragraphs

from ..chat.platform import Incoming, Place, Post
from ..chat.quoting import plain_name, poll, quoted, with_code
from .files import files_in
from .rich_messages import RichMarkdown, blocks_of, code_block

log = logging.getLogger(__name__)

# Telegram remembers the last list of update types that it was given, so this one is always sent.
ALLOWED_UPDATES = ["message", "callback_query", "my_chat_member", "stopped_message_generation"]
_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?=\s|$)")
MAX_MESSAGE_CHARS = 4096
_KEY_IN_A_SUPERGROUP = re.compile(r"\d+/-100(\d+)/(\d+)")
_CONTENT = ("checklist", "sticker", "location", "contact", "poll", "dice", "story", "effective_attachment")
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
        if (
            change.chat.type != Chat.PRIVATE
            and is_in(change.new_chat_member)
            and not is_in(change.old_chat_member)
        ):
            key = f"{me.id}/joined/{change.chat.id}/{clock.of(change.date)}"
            return _incoming(change.from_user, key, _place(change.chat, None), event="joined")
    if (query := update.callback_query) and query.message and query.data:
        place = _place(query.message.chat, query.message if isinstance(query.message, Message) else None)
        return _incoming(
            query.from_user, f"{me.id}/press/{query.id}", place, press=query.data, interaction=query.id
        )
    return _message(update.message, me, mercury) if update.message else None


def is_in(member: ChatMember) -> bool:
    return getattr(member, "is_member", member.status not in (ChatMember.LEFT, ChatMember.BANNED))


def link_to(key: str) -> str:
    """Returns the link to the message with this key. Only a supergroup's messages have one."""
    found = _KEY_IN_A_SUPERGROUP.fullmatch(key)
    return f"https://t.me/c/{int(found[1])}/{found[2]}" if found else ""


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
    replied = None if replied and replied.forum_topic_created else replied
    is_reply = bool(replied and replied.from_user and replied.from_user.id == me.id)
    is_addressed = not place.is_room or is_reply
    files = files_in(message)
    # In a group, replying to a file is the only way to point Mercury at it.
    if place.is_room and is_text and not files and replied and not is_reply:
        files = files_in(replied)
    if message.forward_origin or message.via_bot:
        text = quoted(marked_text(message, QUOTES + CODE))
        mentions: tuple[Mention, ...] = ()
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
        mentions = _mentions(message, me)
    key = _key(message, me)
    return _incoming(
        user,
        key,
        place,
        text=paragraphs(text, _card(message)),
        is_addressed=is_addressed,
        files=files,
        album=message.media_group_id,
        message_id=key,
        sent_at=clock.of(message.date),
        is_cut=len(message.text or "") >= MAX_MESSAGE_CHARS,
        room_name=message.chat.title or "",
        mentions=mentions,
        replied=_replied(message, replied, me),
    )


def _key(message: Message, me: User) -> str:
    return f"{me.id}/{message.chat_id}/{message.message_id}"


def _replied(message: Message, replied: Message | None, me: User) -> Post | None:
    """A quote may also come from another chat, and then there is no message to go with it."""
    quote = message.quote.text if message.quote else ""
    if not replied:
        return Post("", "", clock.of(message.date), "someone in another chat", quote) if quote else None
    author, key = replied.from_user, _key(replied, me)
    speaker = (replied.sender_chat.title if replied.sender_chat else author and author.full_name) or "?"
    text = quote or paragraphs(marked_text(replied, QUOTES + CODE), _card(replied))
    account, is_own = f"telegram:{author.id}" if author else "", bool(author and author.id == me.id)
    return Post(
        key, key, clock.of(replied.date), speaker, text, link_to(key), account, files_in(replied), is_own
    )


def _card(message: Message) -> str:
    """Returns a poll, a checklist, a contact or a place as a quote."""
    if asked := message.poll:
        return poll(asked.question, (f"{option.text} ({option.voter_count})" for option in asked.options))
    if checklist := message.checklist:
        tasks = (f"- [{'x' if task.completion_date else ' '}] {task.text}" for task in checklist.tasks)
        return quoted("\n".join((checklist.title, *tasks)))
    if contact := message.contact:
        return quoted(
            " ".join(filter(None, ("Contact:", contact.first_name, contact.last_name, contact.phone_number)))
        )
    return quoted(f"Place: {message.venue.title}, {message.venue.address}") if message.venue else ""


def _mentions(message: Message, me: User) -> tuple[Mention, ...]:
    """Only the mention of someone who has no user name says who they are."""
    kinds: list[Any] = [MessageEntity.MENTION, MessageEntity.TEXT_MENTION]
    found = message.parse_entities(kinds) | message.parse_caption_entities(kinds)
    return tuple(
        Mention(f"telegram:{entity.user.id}", plain_name(text)) if entity.user else Mention("", text[1:])
        for entity, text in found.items()
        if text[1:].lower() != (me.username or "").lower()
    )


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
    fields.update(name=user.full_name, handle=user.username or "", language=user.language_code or "")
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
        (entity for entity in entities if entity.type in (*kinds, MessageEntity.TEXT_MENTION)),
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
            elif entity.type == MessageEntity.TEXT_MENTION:
                text += "@" + plain_name(plain(start, stop)) if stop > start else ""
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
