"""Converts all that a Discord message shows to Markdown: its text, forwards, embeds and poll."""

import re
from collections.abc import Iterator
from typing import Any

import discord

from mercury_bot.channel import Mention, clock, paragraphs

from ..chat.platform import Place, Post, SharedFile
from ..chat.quoting import as_markdown, plain_name, poll, quoted

_REFERENCE = re.compile(r"<(@[!&]?|#)(\d{1,20})>|<a?(:\w+:)\d+>|<t:(\d{1,11})(?::\w)?>")


def markdown(text: str) -> str:
    return as_markdown(text.strip(), names_languages=True)


def with_names(text: str, guild: discord.Guild | None, users: dict[int, str]) -> str:
    """A channel that not everyone can see keeps its id, so that its name reaches nobody else."""

    def spelled_out(found: re.Match[str]) -> str:
        kind, number, emoji, seconds = found.groups()
        if not kind:
            return emoji or clock.iso(int(seconds) * clock.SECOND)
        name = users.get(int(number))
        if kind == "@&":
            name = role.name if guild and (role := guild.get_role(int(number))) else None
        elif kind == "#":
            channel = guild.get_channel(int(number)) if guild else None
            is_public = (
                channel
                and guild
                and guild.default_role
                and channel.permissions_for(guild.default_role).view_channel
            )
            name = channel.name if channel and is_public else None
        return kind[0] + (plain_name(name) if name else number)

    return _REFERENCE.sub(spelled_out, text)


def text_of(message: discord.Message, written: str | None = None) -> str:
    """`written` replaces the message's own content."""
    users = {user.id: user.display_name for user in message.mentions}
    text = markdown(with_names(message.content if written is None else written, message.guild, users))
    forwards = (
        quoted(paragraphs(markdown(with_names(each.content, None, users)), *_embeds(each.embeds)))
        for each in message.message_snapshots
    )
    asked = (
        [poll(message.poll.question, (each.text for each in message.poll.answers))] if message.poll else []
    )
    cards = (quoted(each) for each in (*_embeds(message.embeds), *_text_displays(message)))
    return paragraphs(text, *forwards, *asked, *cards)


def files_in(message: discord.Message) -> tuple[SharedFile, ...]:
    attached = message.attachments + [a for each in message.message_snapshots for a in each.attachments]
    return tuple(SharedFile(a.filename, a.url, a.content_type or "", a.size) for a in attached)


def mentions_in(message: discord.Message) -> tuple[Mention, ...]:
    """A reply also lists the author whom it pings, but its text does not mention them."""
    written = {int(found[2]) for found in _REFERENCE.finditer(message.content) if found[2]}
    people = (user for user in message.mentions if user.id in written and not user.bot)
    return tuple(Mention(f"discord:{user.id}", plain_name(user.display_name)) for user in people)


def replied_in(message: discord.Message) -> discord.Message | None:
    replied = message.reference.resolved if message.reference else None
    return replied if isinstance(replied, discord.Message) and not message.message_snapshots else None


def post_of(message: discord.Message, place: Place, me: int) -> Post:
    chat = place.chat
    if message.type is discord.MessageType.thread_starter_message and (starter := replied_in(message)):
        message, chat = starter, str(message.reference.channel_id if message.reference else chat)
    text, files, author = text_of(message), files_in(message), message.author
    has_thread = message.flags.has_thread and chat == place.chat
    return Post(
        str(message.id),
        str(message.id),
        clock.of(message.created_at),
        author.display_name,
        text,
        f"https://discord.com/channels/{place.group or '@me'}/{chat}/{message.id}",
        "" if author.bot else f"discord:{author.id}",
        files,
        is_own=author.id == me,
        # Nobody can send an empty message.
        is_withheld=not (text or files or message.stickers or message.embeds or author.bot),
        replies=Place(str(message.id), is_room=True, group=place.group) if has_thread else None,
        thread_state=f"{message.thread.message_count} {message.thread.last_message_id}"
        if message.thread
        else "",
    )


def _embeds(embeds: list[discord.Embed]) -> Iterator[str]:
    """The other kinds are previews of links."""
    for embed in (each for each in embeds if each.type == "rich"):
        fields = (f"{field.name}: {field.value}" for field in embed.fields)
        yield "\n".join(
            filter(
                None,
                (embed.author.name, embed.title, embed.url, embed.description, *fields, embed.footer.text),
            )
        )


def _text_displays(holder: Any) -> Iterator[str]:
    for component in getattr(holder, "components", None) or getattr(holder, "children", ()):
        if isinstance(component, discord.TextDisplay):
            yield component.content
        yield from _text_displays(component)
