"""Searches all the stored messages of a space, on any channel."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, false, or_, select

from mercury_bot.search import Document, EmbeddingService, MessageIndex
from mercury_bot.store import Database, Space
from mercury_bot.store.tables import conversations, messages
from mercury_bot.util.long_work import in_steps

MOST_MESSAGES = 200_000
BATCH = 200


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

    text_revision: int
    after: int
    through: int


_MESSAGES = select(
    *(messages.c.conversation_id, messages.c.position, conversations.c.channel, conversations.c.key),
    *(messages.c.role, messages.c.speaker, messages.c.content, messages.c.created_at, messages.c.refused),
).join_from(conversations, messages)
_m = messages.c
_TO_INDEX = (
    select(_m.position, _m.content, _m.created_at, _m.speaker)
    .where(_m.conversation_id == bindparam("row_id"))
    .where(_m.position > bindparam("after"), _m.position <= bindparam("through"))
    .order_by(_m.position)
)


class MessageSearch:
    """The index only ranks messages. Their text is read from SQL, so that a result is never stale."""

    def __init__(self, database: Database, embeddings: EmbeddingService, space: Space) -> None:
        self._database = database
        self._own = conversations.c.space == space.key
        self._index = MessageIndex(embeddings, space.key)
        self._erasures, self._space = embeddings.deletion_counts, space.key
        self._indexed: dict[int, PositionRange] = {}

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
        erasures = None
        while erasures != self._erasures[self._space]:  # What was erased meanwhile must not be embedded.
            erasures = self._erasures[self._space]
            await self._index.on_thread(self._index_changes)

    def _index_changes(self) -> None:
        stored = self._database.read_now(self._ranges_to_index)
        for conversation_id in self._indexed.keys() - stored.keys():
            gone = self._indexed.pop(conversation_id)
            self._remove(conversation_id, range(gone.after + 1, gone.through + 1))
        for conversation_id, wanted in in_steps(stored.items()):
            known = self._indexed.get(conversation_id, wanted._replace(through=wanted.after))
            is_revised = known.text_revision != wanted.text_revision
            # If a read fails, the next update reads the conversation again, or removes all of it.
            self._indexed[conversation_id] = PositionRange(-1, known.after, wanted.through)
            for after in range(known.after if is_revised else known.through, wanted.through, BATCH):
                self._copy(conversation_id, after, min(after + BATCH, wanted.through))
            self._indexed[conversation_id] = wanted._replace(after=known.after)

    def _ranges_to_index(self, connection: Connection) -> dict[int, PositionRange]:
        """Returns the ranges to index: the most recently used conversations, up to `MOST_MESSAGES` in all."""
        c, ranges, room = conversations.c, {}, MOST_MESSAGES
        query = select(c.id, c.text_revision, c.length).where(self._own).order_by(c.last_at.desc())
        for row in connection.execute(query).all():
            if room > 0:
                ranges[row.id] = PositionRange(row.text_revision, max(0, row.length - room), row.length)
                room -= row.length
        return ranges

    def _copy(self, conversation_id: int, after: int, through: int) -> None:
        """Makes the index agree with these positions. A message that has not changed is left as it is."""
        span = {"row_id": conversation_id, "after": after, "through": through}
        rows = self._database.query_now(lambda connection: connection.execute(_TO_INDEX, span).all())
        for position, content, at, speaker in in_steps(rows):
            self._index.put(Document(f"{conversation_id}.{position}", content, at, speaker, conversation_id))
        self._remove(conversation_id, set(range(after + 1, through + 1)) - {row.position for row in rows})

    def _remove(self, conversation_id: int, positions: Iterable[int]) -> None:
        for position in in_steps(positions):
            self._index.remove(f"{conversation_id}.{position}")
