"""Gives the core a platform's rooms and people, and the context of the message that a turn answers."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.channel import ChatRoom, Excerpt, Mention, Span, UserError

from .history import MAX_THREADS, HistoryReader, ReadStopped
from .inbox import Inbox, address_of
from .platform import Incoming, Place, Post

log = logging.getLogger(__name__)

LAST_FEW = 15
# The last few messages are only a help, so an answer does not wait long for them.
LAST_FEW_PATIENCE_SECONDS = 5
# Mercury's own message is in the transcript too, so a reply to it needs only enough to tell which it is.
OWN_MESSAGE_BYTES = 1500


class PlatformRooms:
    """Implements the core's `Chat`."""

    def __init__(self, reader: HistoryReader) -> None:
        self.serves_history = reader.platform.serves_history
        self._reader = reader
        self._platform = reader.platform

    async def rooms_called(self, name: str, account: str, to_post: bool) -> list[ChatRoom]:
        if await self.is_guest(account):
            return []
        try:
            known = await self._reader.start(0).request("rooms", self._platform.rooms)
        except ReadStopped as stopped:
            raise stopped.problem or UserError("The rooms cannot be listed now.") from None
        return [
            room for room in known if room.is_called(name) and await self.is_member(account, room, to_post)
        ]

    async def is_member(self, account: str, room: ChatRoom, to_post: bool = False) -> bool | None:
        """Returns None if the platform does not say. An error must not show that the room exists."""
        try:
            return await self._reader.start(0).request(
                "members", self._platform.is_member, account, room, to_post
            )
        except ReadStopped as stopped:
            log.warning("%s: the members of %s are unknown: %s", room.channel, room.id, stopped.problem)
            return None

    async def people_called(self, name: str) -> list[Mention]:
        try:
            return await self._reader.start(0).request("people", self._platform.people_called, name)
        except ReadStopped:
            return []

    async def is_guest(self, account: str) -> bool:
        try:
            return await self._reader.start(0).request("people", self._platform.is_guest, account)
        except ReadStopped:
            return True

    async def read(self, room: ChatRoom, span: Span, query: str, max_bytes: int) -> Excerpt:
        return await self._reader.start(max_bytes).room(_place_of(room), span, query, threads=MAX_THREADS)

    def address(self, room: ChatRoom, member: Mention) -> str:
        there = Incoming("", member.account, _place_of(room), room.id, name=member.name, room_name=room.name)
        return address_of(there)


def _place_of(room: ChatRoom) -> Place:
    return Place(room.id, is_room=True, group=room.group)


class MessageContext:
    """Implements the core's `ChatTurn`."""

    def __init__(
        self,
        reader: HistoryReader,
        inbox: Inbox,
        incoming: Incoming,
        room: ChatRoom | None,
        has_several_people: bool,
    ) -> None:
        self.room = room
        self.is_in_thread = incoming.is_in_thread
        self.is_addressed = incoming.is_addressed
        self.has_several_people = has_several_people
        self.mentioned: Sequence[Mention] = incoming.mentions
        self.read_through = (incoming.message_id, *incoming.gathered_ids)[-1]
        self._reader = reader
        self._inbox = inbox
        self._incoming = incoming
        self._place = replace(incoming.place, thread=incoming.thread)

    async def replied_to(self, max_bytes: int) -> Excerpt:
        post: Post | None = self._incoming.replied
        if not post:
            return Excerpt()
        read = self._reader.start(min(max_bytes, OWN_MESSAGE_BYTES) if post.is_own else max_bytes)
        return await read.single(self._place, post)

    async def context(self, after: str, max_bytes: int) -> Excerpt:
        incoming = self._incoming
        if not (self.room or self.is_in_thread):
            return Excerpt()
        span = Span(after, self.read_through, since=await self._inbox.erased_at(incoming.conversation))
        if self.is_in_thread:
            found = await (read := self._reader.start(max_bytes)).thread(self._place, span)
            if self.room and read.accounts - {incoming.account}:
                await self._inbox.note_speakers(incoming.conversation, read.accounts | {incoming.account})
        else:
            read = self._reader.start(max_bytes, LAST_FEW_PATIENCE_SECONDS)
            found = await read.room(self._place, span, limit=LAST_FEW)
        own = (incoming.message_id, *incoming.gathered_ids)
        return replace(found, messages=[each for each in found.messages if each.id not in own])

    async def hide_earlier_messages(self) -> None:
        await self._inbox.note_erasure(self._incoming.conversation)

    async def read_thread(self, span: Span, query: str, max_bytes: int) -> Excerpt:
        return await self._reader.start(max_bytes).room(self._place, span, query)

    async def set_quiet(self, is_quiet: bool) -> None:
        await self._inbox.set_quiet(self._incoming.conversation, is_quiet)
