"""Stores each chat event until its reply is delivered, along with cards, threads and room migrations."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, insert, select, update

from mercury_bot.channel import (
    MadeFile,
    Mercury,
    Reminder,
    Space,
    chat_cards,
    chat_events,
    chat_threads,
    claim_reminder,
    clock,
    events,
)

from .attempts import Record
from .event_queues import KEPT_FOR, StoredEvents
from .markdown import Part
from .platform import Incoming, Outgoing, Place

log = logging.getLogger(__name__)

MAX_WAITING = 500


@dataclass(frozen=True)
class Item:
    """One message, card or file of a reply."""

    message: Outgoing
    is_private: bool = False
    otherwise: Part | None = None
    """The room gets this message instead if the private item cannot be delivered."""
    card_id: str | None = None
    """The id of the confirmation whose buttons this message has."""
    settles: str | None = None
    """The id of a confirmation. The message is its outcome, and is appended to its card."""
    file: events.File | None = None
    """A file to send privately. `message` is sent only if the upload fails."""
    made: MadeFile | None = None
    """The same for a file that goes where the answer does."""


@dataclass
class Job:
    incoming: Incoming
    attempts: int = 0
    had_effects: bool = False
    previews: list[str] = field(default_factory=list)
    """The ids of the messages posted while streaming. The reply overwrites them, even after a crash."""
    reply: list[Item] | None = None
    delivered: int = 0
    id: int = 0
    received_at: int = 0
    was_busy: bool = False
    """True once Mercury has shown that it is working."""
    record: Record = field(default_factory=Record)
    has_apology: bool = False


@dataclass(frozen=True)
class Thread:
    is_joined: bool
    is_quiet: bool
    has_several_people: bool


@dataclass(frozen=True)
class Card:
    account: str
    place: Place
    message_id: str
    part: Part


_JOB, _CARD, _INCOMING = TypeAdapter(Job), TypeAdapter(Card), TypeAdapter(Incoming)


def address_of(incoming: Incoming) -> str:
    """Serializes the event's place and sender, so that a reminder can be posted there later."""
    bare = Incoming("", incoming.account, incoming.place, incoming.conversation, name=incoming.name)
    bare = replace(bare, room_name=incoming.room_name, is_in_thread=incoming.is_in_thread)
    return _INCOMING.dump_json(bare, exclude_defaults=True).decode()


def parse_address(address: str) -> Incoming:
    return _INCOMING.validate_json(address)


class Inbox(StoredEvents[Job]):
    def __init__(self, mercury: Mercury, channel: str) -> None:
        super().__init__(mercury, channel, _JOB)

    async def add(self, incoming: Incoming, queue: str) -> bool:
        """Returns False if the event needs no answer, as for a repeat. A full queue is an `OverflowError`."""
        if incoming.moved_to:
            await self._database.write(record_migration, self.channel, incoming.place.chat, incoming.moved_to)
            return False

        def work(connection: Connection) -> bool:
            own = chat_events.c.channel == self.channel
            if connection.scalar(select(chat_events.c.id).where(own, chat_events.c.key == incoming.key)):
                return False
            waiting = self._length(connection, queue)
            joined = select(chat_threads.c.joined).where(self._thread(incoming.conversation))
            is_followed = incoming.is_under_own_post or (incoming.is_in_thread and connection.scalar(joined))
            if not (incoming.is_addressed or incoming.album or waiting or is_followed):
                return False
            if waiting >= MAX_WAITING:
                raise OverflowError
            self._insert(connection, incoming.key, queue, Job(incoming, received_at=clock.now()))
            if incoming.cursor:
                self._update_thread(connection, incoming.conversation, cursor=incoming.cursor)
            return True

        return await self._locking(incoming.conversation, queue).write(work)

    async def claim(self, reminder: Reminder, incoming: Incoming) -> bool:
        """Claims a due reminder and gives it its own queue. Returns False if another process was first."""

        def work(connection: Connection) -> bool:
            if claimed := claim_reminder(connection, reminder):
                self._insert(connection, incoming.key, incoming.key, Job(incoming))
            return claimed

        return await self._locking(incoming.key).write(work)

    async def gather(self, job: Job, merge: Callable[[Incoming, Job], Incoming | None]) -> bool:
        """Merges the sender's next waiting messages into the job, until `merge` returns None for one.
        Returns False if it merged none."""
        c = chat_events.c
        later = select(c.id, c.job).where(self._waiting, c.lane == job.incoming.conversation, c.id > job.id)

        def work(connection: Connection) -> Incoming:
            whole = job.incoming
            for row in connection.execute(later.order_by(c.id)).all():
                if not (waiting := self._unseal(_JOB, row.job)) or waiting.incoming.account != whole.account:
                    continue
                if not (merged := merge(whole, waiting)):
                    break
                whole = merged
                connection.execute(update(chat_events).where(c.id == row.id).values(job=None, lane=""))
            if whole is not job.incoming:
                sealed = self._seal(_JOB, replace(job, incoming=whole))
                connection.execute(update(chat_events).where(c.id == job.id).values(job=sealed))
            return whole

        before, job.incoming = job.incoming, await self._locking(job.incoming.conversation).write(work)
        return job.incoming is not before

    async def cursors(self) -> dict[str, str]:
        c = chat_threads.c
        query = select(c.conversation, c.cursor).where(c.channel == self.channel, c.cursor.is_not(None))
        return await self._database.read(
            lambda connection: {row[0]: row[1] for row in connection.execute(query)}
        )

    async def set_cursor(self, conversation: str, cursor: str) -> None:
        await self._locking(conversation).write(self._update_thread, conversation, cursor=cursor)

    async def join_thread(self, conversation: str) -> None:
        await self._locking(conversation).write(self._update_thread, conversation, joined=True)

    async def set_quiet(self, conversation: str, is_quiet: bool) -> None:
        await self._locking(conversation).write(self._update_thread, conversation, is_quiet=is_quiet)

    async def note_erasure(self, conversation: str) -> None:
        await self._locking(conversation).write(self._update_thread, conversation, erased_at=clock.now())

    async def erased_at(self, conversation: str) -> int | None:
        query = select(chat_threads.c.erased_at).where(self._thread(conversation))
        return await self._database.read(lambda connection: connection.scalar(query)) or None

    async def note_speakers(self, conversation: str, accounts: Collection[str]) -> Thread:
        """Records that these accounts have written in the thread, and returns its state."""

        def work(connection: Connection) -> Thread:
            row = connection.execute(select(chat_threads).where(self._thread(conversation))).first()
            known = row.only_speaker if row else None
            speakers = {*accounts, *([] if known is None else [known])}
            if (only_speaker := speakers.pop() if len(speakers) == 1 else "") != known:
                self._update_thread(connection, conversation, only_speaker=only_speaker)
            return Thread(bool(row and row.joined), bool(row and row.is_quiet), not only_speaker)

        return await self._locking(conversation).write(work)

    async def save_card(self, confirmation_id: str, card: Card) -> None:
        row = {"id": confirmation_id, "card": self._seal(_CARD, card), "created_at": clock.now()}

        def work(connection: Connection) -> None:
            old = chat_cards.c.created_at < clock.now() - KEPT_FOR
            connection.execute(delete(chat_cards).where(old | (chat_cards.c.id == confirmation_id)))
            connection.execute(insert(chat_cards), row)

        await self._locking(confirmation_id).write(work)

    async def card(self, confirmation_id: str) -> Card | None:
        query = select(chat_cards.c.card).where(chat_cards.c.id == confirmation_id)
        sealed = await self._database.read(lambda connection: connection.scalar(query))
        return self._unseal(_CARD, sealed) if sealed else None

    async def delete_card(self, confirmation_id: str) -> None:
        await self._locking(confirmation_id).change(
            delete(chat_cards).where(chat_cards.c.id == confirmation_id)
        )

    def _thread(self, conversation: str) -> Any:
        return (chat_threads.c.channel == self.channel) & (chat_threads.c.conversation == conversation)

    def _update_thread(self, connection: Connection, /, conversation: str, **values: object) -> None:
        updated = connection.execute(update(chat_threads).where(self._thread(conversation)).values(values))
        if not updated.rowcount:
            row = {"channel": self.channel, "conversation": conversation, **values}
            connection.execute(insert(chat_threads), row)


def room_key(channel: str, chat: str) -> str:
    return f"{channel}-{chat}"


def room_ids(connection: Connection, channel: str, chat: str) -> list[str]:
    """Returns the room's ids, oldest first, given its old id or its new one."""
    c = chat_threads.c
    stored = connection.scalar(
        select(c.cursor).where(c.channel == channel, c.conversation == _migration_key(chat))
    )
    return str(stored or chat).split()


def record_migration(connection: Connection, channel: str, old: str, new: str) -> None:
    """Records that a room has a new id, as happens when a Telegram group becomes a supergroup.

    The room's data stays under its first id. `chat_threads` gets a row per id, with both ids as its cursor.
    """
    if any(len(room_ids(connection, channel, chat)) > 1 for chat in (old, new)):
        return
    # Going back to the old id would hide what was saved under the new one.
    if Space.of_room(room_key(channel, new)).exists(connection):
        log.warning("%s: the room %s became %s, which has its own data. They stay apart.", channel, old, new)
        return
    rows = [
        {"channel": channel, "conversation": _migration_key(chat), "cursor": f"{old} {new}"}
        for chat in (old, new)
    ]
    connection.execute(insert(chat_threads), rows)
    log.info("%s: the room %s became %s, and keeps its data and its access.", channel, old, new)


def _migration_key(chat: str) -> str:
    return f"moved/{chat}"
