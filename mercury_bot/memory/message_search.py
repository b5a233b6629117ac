"""Searches all the stored messages of a space, on any channel."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, and_, false, or_, select

from mercury_bot.search import Document, EmbeddingService, MessageIndex
from mercury_bot.store import Database, Space
from mercury_bot.store.tables import conversations, messages

MOST_MESSAGES = 200_000
BATCH = 2000


@dataclass(frozen=True)
class StoredMessage:
    conversation_id: int
    position: int
    channel: str
    conversation: str
    role: str
    speaker: str | None
    content: str
    at: int
    is_hidden_from_models: bool


class PositionRange(NamedTuple):
    """The range of a conversation's positions that is stored, or that is in the index."""

    revision: int
    after: int
    through: int


_MESSAGES = select(
    *(messages.c.conversation_id, messages.c.position, conversations.c.channel, conversations.c.key),
    *(messages.c.role, messages.c.speaker, messages.c.content, messages.c.created_at, messages.c.refused),
).join_from(conversations, messages)


class MessageSearch:
    """The index only ranks messages. Their text is read from SQL, so that a result is never stale."""

    def __init__(self, database: Database, embeddings: EmbeddingService, space: Space) -> None:
        self._database = database
        self._own = conversations.c.space == space.key
        self._index = MessageIndex(embeddings, space.key)
        self._indexed: dict[int, PositionRange] = {}
        self._index_lock = asyncio.Lock()

    async def search(
        self, query: str, limit: int, language: str, zone: str, patience: float
    ) -> tuple[list[StoredMessage], bool]:
        """Returns the best matches first, and whether search by meaning was available."""
        await self._update_index()
        ranking = await self._index.search(query, limit, language=language, zone=zone, patience=patience)
        places = [tuple(map(int, hit.key.split("."))) for hit in ranking.hits]
        return await self.at(places), ranking.by_meaning

    async def at(self, places: Sequence[tuple[int, ...]]) -> list[StoredMessage]:
        """Returns the messages at these `(conversation id, position)` pairs. One that is gone, or that
        belongs to another space, is left out."""
        wanted = (and_(messages.c.conversation_id == c, messages.c.position == p) for c, p in places)
        query = _MESSAGES.where(self._own, or_(false(), *wanted))
        rows = await self._database.read(lambda connection: connection.execute(query).all())
        found = {(row.conversation_id, row.position): StoredMessage(*row) for row in rows}
        return [found[place] for place in places if place in found]

    async def page(self, limit: int, after: tuple[int, ...]) -> list[StoredMessage]:
        """Returns the messages after a `(conversation id, position)` pair, in that same order."""
        conversation_id, position = after
        query = _MESSAGES.where(
            self._own,
            conversations.c.id >= conversation_id,
            or_(conversations.c.id > conversation_id, messages.c.position > position),
        )
        query = query.order_by(conversations.c.id, messages.c.position).limit(limit)
        return await self._database.read(
            lambda connection: [StoredMessage(*row) for row in connection.execute(query)]
        )

    async def embed_soon(self) -> None:
        await self._update_index()
        self._index.embed_soon()

    async def embed_all(self, progress: Callable[[int, int], None]) -> bool:
        await self._update_index()
        return await self._index.embed_all(progress)

    async def _update_index(self) -> None:
        # This is shielded, so that a cancelled search leaves no thread working outside the lock.
        await asyncio.shield(self._index_new_messages())

    async def _index_new_messages(self) -> None:
        async with self._index_lock:
            stored = await self._database.read(self._ranges_to_index)
            for conversation_id, known in list(self._indexed.items()):
                if conversation_id not in stored or stored[conversation_id].revision != known.revision:
                    await asyncio.to_thread(self._remove, conversation_id)
            for conversation_id, wanted in stored.items():
                known = self._indexed.get(conversation_id, wanted._replace(through=wanted.after))
                for after in range(known.through, wanted.through, BATCH):
                    through = min(after + BATCH, wanted.through)
                    await self._database.read(self._add, conversation_id, after, through)
                    self._indexed[conversation_id] = known._replace(through=through)

    def _ranges_to_index(self, connection: Connection) -> dict[int, PositionRange]:
        """Returns the ranges to index: the most recently used conversations, up to `MOST_MESSAGES` in all."""
        c, ranges, room = conversations.c, {}, MOST_MESSAGES
        for row in connection.execute(
            select(c.id, c.revision, c.length).where(self._own).order_by(c.last_at.desc())
        ):
            if room > 0:
                ranges[row.id] = PositionRange(row.revision, max(0, row.length - room), row.length)
                room -= row.length
        return ranges

    def _add(self, connection: Connection, conversation_id: int, after: int, through: int) -> None:
        m = messages.c
        query = select(m.position, m.content, m.created_at, m.speaker).order_by(m.position)
        for position, content, at, speaker in connection.execute(
            query.where(m.conversation_id == conversation_id, m.position.between(after + 1, through))
        ):
            self._index.put(Document(f"{conversation_id}.{position}", content, at, speaker, conversation_id))

    def _remove(self, conversation_id: int) -> None:
        known = self._indexed.pop(conversation_id)
        for position in range(known.after + 1, known.through + 1):
            self._index.remove(f"{conversation_id}.{position}")
