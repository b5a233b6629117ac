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
from mercury_bot.store import Database
from mercury_bot.store.tables import knowledge_deletions, knowledge_documents, knowledge_passages
from mercury_bot.util.text import shorten

BATCH_PASSAGES = 64
BATCH_DELETIONS = 10
# The title and the headings go before each part of a passage, and must leave it room.
LONGEST_TOPIC = 120


class VectorUpdater:
    def __init__(self, database: Database, embeddings: EmbeddingService) -> None:
        self._database = database
        self._embeddings = embeddings
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._seen_behind: set[int] = set()

    def note_position(self, source: Source, position: Position) -> None:
        """Takes what a search has learnt of this process's store, which may have been wiped."""
        if position.number < source.embedded_number or position.revision < source.embedded_revision:
            self._seen_behind.add(source.id)

    def is_behind(self, source: Source) -> bool:
        is_known_behind = (source.embedded_number, source.embedded_revision) != (
            source.next_number,
            source.revision,
        )
        return self._embeddings.is_available and (is_known_behind or source.id in self._seen_behind)

    async def catch_up(self, source_id: int, progress: Callable[[int, int], None]) -> bool:
        """Returns False if the embedder is off or failed. `progress` gets the passages done, and all."""
        position = None
        while current := await self._database.read(sources.by_id, source_id):
            goal = Position(current.next_number, current.revision)
            if position == goal or not current.next_number:
                break
            if not (position := await self.step(current, position)):
                return False
            progress(max(0, current.passages - max(0, goal.number - position.number)), current.passages)
        return True

    async def step(self, source: Source, position: Position | None = None) -> Position | None:
        """Makes one batch of changes. If the store is not at `position`, it only learns where it is."""
        async with self._locks[source.id]:
            start = position or Position(source.embedded_number, source.embedded_revision)
            changes = await self._database.read(_changes_after, source.id, start)
            if reached := await self._embeddings.advance_passages(source.index_key, changes):
                self._seen_behind.discard(source.id)
                fields = {"embedded_number": reached.number, "embedded_revision": reached.revision}
                await self._database.write(sources.change, source.id, **fields)
            return reached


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
