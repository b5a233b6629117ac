"""Keeps sources and their vectors up to date while a server runs."""

import asyncio
from collections.abc import Container
from contextlib import suppress
from functools import partial

from mercury_bot.knowledge import pending_words, removal, sources
from mercury_bot.knowledge.base import GROUP, KnowledgeBase
from mercury_bot.knowledge.sources import UPLOADS, WIKI, Source
from mercury_bot.util import clock
from mercury_bot.util.entry_points import entry_points_in

POLL_SECONDS = 5
MOST_SYNCS_AT_ONCE = 2


async def keep_in_sync(base: KnowledgeBase) -> None:
    """Runs until it is cancelled. SQL is polled, since another process may add a source."""
    while True:
        base.woken.clear()
        await asyncio.wait([base.start("schedule", partial(start_due_work, base))])
        with suppress(TimeoutError):
            await asyncio.wait_for(base.woken.wait(), POLL_SECONDS)


async def start_due_work(base: KnowledgeBase) -> None:
    await base.refresh_wiki()
    every = await base.database.read(sources.every)
    await base.embeddings.keep_only_sources({each.index_key for each in every})
    others = await base.peers.running(each.syncing_in for each in every if each.syncing_in)
    due = [each for each in every if _is_due(base, each, others - {base.peers.process})]
    room = MOST_SYNCS_AT_ONCE - sum(each.id in base.tasks for each in every)
    for source in sorted(due, key=lambda each: each.tried_at or 0)[: max(0, room)]:
        base.start(source.id, partial(base.sync_unless_taken, source))
    for source_id in await base.database.read(pending_words.sources_with_any):
        if source_id not in base.tasks:  # A crash may have interrupted an upload.
            base.start(("words", source_id), partial(pending_words.apply, base.database, source_id))
    if await base.database.read(removal.unfinished):
        base.start("removal", partial(removal.finish, base.database))
    if any(map(base.vectors.is_behind, every)):
        base.start("vectors", partial(_update_vectors, base))


def _is_due(base: KnowledgeBase, source: Source, other_processes: Container[str | None]) -> bool:
    is_being_read = source.id in base.tasks or base.is_syncing(source) or source.syncing_in in other_processes
    connector = base.connectors.get(source.kind)
    if is_being_read or source.kind in (WIKI, UPLOADS):
        return False
    if source.syncing_in or source.tried_at is None:
        return bool(connector) or source.kind in entry_points_in(GROUP).names
    is_old = clock.now() - source.tried_at >= base.settings.knowledge.sync_interval_ms
    return is_old and bool(connector and connector.is_scheduled)


async def _update_vectors(base: KnowledgeBase) -> None:
    """Takes one batch of each source in turn, so that a large one does not hold up the others."""
    async with base.peers.lock("knowledge/vectors"):  # Replicas would otherwise embed the same passages.
        while behind := [*filter(base.vectors.is_behind, await base.database.read(sources.every))]:
            for source in behind:
                await base.vectors.step(source)
    await base.reranker.load()
