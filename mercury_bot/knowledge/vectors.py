"""Brings a source's vectors up to date with its passages, in steps that can be interrupted."""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from sqlalchemy import Connection, select

from mercury_bot.knowledge import sources
from mercury_bot.knowledge.sources import Source
from mercury_bot.knowledge.splitting import topic_of, without_markup
from mercury_bot.search import EmbeddingService
from mercury_bot.search.indexer import split_into_chunks
from mercury_bot.search.types import PassageChanges, Position
from mercury_bot.store import Transactions
from mercury_bot.store.tables import knowledge_deletions, knowledge_documents, knowledge_passages
from mercury_bot.util.text import shorten

BATCH_PASSAGES = 64
BATCH_DELETIONS = 100
# The title and the headings go before each part of a passage, and must leave it room.
LONGEST_TOPIC = 120


class VectorUpdater:
    def __init__(self, database: Transactions, embeddings: EmbeddingService) -> None:
        self._database = database
        self._embeddings = embeddings
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._positions: dict[str, Position] = {}

    def note_position(self, source: Source, position: Position) -> None:
        """Takes what was learnt of this process's store, which may have been wiped or be a replica's own."""
        self._positions[source.index_key] = position

    def is_behind(self, source: Source) -> bool:
        return self._embeddings.is_available and self._position(source) != (
            source.next_number,
            source.revision,
        )

    async def catch_up(self, source_id: int, progress: Callable[[int, int], None]) -> bool:
        """Returns False if the embedder is off or failed. `progress` gets the passages done, and all."""
        position = None
        while (source := await self._database.read(sources.by_id, source_id)) and source.next_number:
            if position == (source.next_number, source.revision):
                break
            if not (position := await self.step(source)):
                return False
            progress(max(0, source.passages - max(0, source.next_number - position.number)), source.passages)
        return True

    async def step(self, source: Source) -> Position | None:
        """Makes one batch of changes. If the store is not where it was thought to be, it only learns that."""
        async with self._locks[source.id]:
            changes = await self._database.read(_changes_after, source.id, self._position(source))
            if reached := await self._embeddings.advance_passages(source.index_key, changes):
                self.note_position(source, reached)
                fields = {"embedded_number": reached.number, "embedded_revision": reached.revision}
                await self._database.write(sources.change, source.id, **fields)
            return reached

    def _position(self, source: Source) -> Position:
        """Until the store has been asked, SQL is believed, so that a restart need not load the embedder."""
        return self._positions.get(
            source.index_key, Position(source.embedded_number, source.embedded_revision)
        )


def _changes_after(connection: Connection, source_id: int, start: Position) -> PassageChanges:
    if not (source := sources.by_id(connection, source_id)):
        return PassageChanges(start, start, [], [])
    d, p = knowledge_deletions.c, knowledge_passages.c
    # An empty store has nothing to delete.
    after = start.revision if start.number else source.revision
    later = select(d.revision, d.ranges).where(d.source_id == source_id, d.revision > after)
    deletions = connection.execute(later.order_by(d.revision).limit(BATCH_DELETIONS)).all()
    query = select(p.number, knowledge_documents.c.title, p.headings, p.text).join_from(
        knowledge_passages, knowledge_documents
    )
    query = query.where(p.source_id == source_id, p.number >= start.number).order_by(p.number)
    rows = connection.execute(query.limit(BATCH_PASSAGES)).all()
    end = Position(
        rows[-1].number + 1 if len(rows) == BATCH_PASSAGES else source.next_number,
        deletions[-1].revision if len(deletions) == BATCH_DELETIONS else source.revision,
    )
    deleted = [(first, count) for each in deletions for first, count in each.ranges if first < start.number]
    return PassageChanges(start, end, [(number, _chunks(*rest)) for number, *rest in rows], deleted)


def _chunks(title: str, headings: str, text: str) -> list[str]:
    topic = shorten(topic_of(title, headings), LONGEST_TOPIC)
    chunks = split_into_chunks(without_markup(text)) or [text[:100]]
    return [f"{topic}: {each}" if topic else each for each in chunks]
