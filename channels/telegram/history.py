"""Telegram serves no history, so this keeps and reads that of the groups where an admin has turned it on."""

import asyncio
import logging

from sqlalchemy import Connection

from mercury_bot.channel import (
    BLANK,
    N_,
    Mercury,
    RoomMessage,
    Space,
    Span,
    StoreError,
    kept_history,
    looks_secret,
    redact,
    sanitize,
    shortcut_in,
)

from ..chat.inbox import room_ids, room_key
from ..chat.platform import CannotRead, Incoming, Page, Place, Post
from .updates import link_to

log = logging.getLogger(__name__)

CHANNEL = "telegram"
PAGE = 500
NOT_KEPT = N_(
    "Telegram gives me no history, and I keep none for this group. "
    "One of my admins can send /config rooms.keep_history on there."
)


class KeptHistory:
    def __init__(self, mercury: Mercury) -> None:
        self._database = mercury.database
        # Messages are stored in the order in which they came, and before any later one reads them.
        self._in_order = asyncio.Lock()

    async def keep(self, incoming: Incoming) -> None:
        place = incoming.place
        async with self._in_order:
            try:
                if not (space := await self._database.read(_space_if_kept, place.chat)):
                    return
                text = " ".join((incoming.text, *(f"[file: {file.name}]" for file in incoming.files))).strip()
                _, text = await redact(
                    self._database, sanitize(await asyncio.to_thread(_without_secret, text))
                )
                message = RoomMessage(
                    incoming.key, incoming.key, incoming.sent_at, sanitize(incoming.name), text
                )
                await self._database.locking(space.key).write(
                    kept_history.add, space, CHANNEL, place.thread or "", message
                )
            except StoreError as error:
                log.error("telegram: a message in %s could not be kept: %s", place.chat, error)

    async def page(self, place: Place, span: Span, cursor: str, limit: int) -> Page:
        async with self._in_order:
            if not (space := await self._database.read(_space_if_kept, place.chat)):
                raise CannotRead(NOT_KEPT)
        rest, limit = Span(span.after, cursor or span.before, span.since, span.until), min(limit, PAGE)
        rows = await self._database.read(kept_history.newest, space, place.thread, rest, limit)
        posts = [
            Post(r.delivery, r.delivery, r.created_at, r.speaker or "", r.content, link_to(r.delivery))
            for r in reversed(rows)
        ]
        return Page(posts, posts[0].id if len(posts) == limit else "")

    async def groups(self) -> list[str]:
        prefix = Space.of_room(room_key(CHANNEL, "")).key
        spaces = await self._database.read(kept_history.spaces_with_history)
        return [space.key.removeprefix(prefix) for space in spaces if space.key.startswith(prefix)]


def _space_if_kept(connection: Connection, chat: str) -> Space | None:
    space = Space.of_room(room_key(CHANNEL, room_ids(connection, CHANNEL, chat)[0]))
    return space if kept_history.is_on(connection, space) else None


def _without_secret(text: str) -> str:
    """A secret that Mercury refuses to remember is not kept this way either."""
    return BLANK if (shortcut := shortcut_in(text)) and looks_secret(shortcut.text) else text
