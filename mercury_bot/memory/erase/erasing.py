"""Erases a conversation or a whole space, and holds the steps that every erasure shares."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Column, Connection, delete, select, update

from mercury_bot.confirmations.pending_actions import LIFETIME
from mercury_bot.conversations import Transcript
from mercury_bot.memory.erase import erased_messages
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit
from mercury_bot.memory.store import MemoryStore, MemoryStores
from mercury_bot.models import usage_rows
from mercury_bot.people import audit, rows
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.store import ErasureUnfinished, StoreError, locks, tables
from mercury_bot.store.space import ERASED, outdate_histories
from mercury_bot.util import clock, long_work

log = logging.getLogger(__name__)

RESUME_SECONDS = 60
INDEX_TIMEOUT_SECONDS = 30
TOOLS_THAT_QUOTE = ("recall", "reflect", "recall_verbatim")


async def erase_conversations(store: MemoryStore, transcripts: Sequence[Transcript], actor: str) -> bool:
    """Erases conversations and their sessions' records, but not the facts that were saved in them."""

    def work(connection: Connection, cache: PageCache) -> str | None:
        if not (ids := {row.id for each in transcripts if (row := each.find(connection))}):
            return None
        cache.sweep()
        store.embeddings.stop_indexing(store.space.key)
        ledger = cache.lineage.refresh().entries
        sessions = {key for key in ledger if ledger[key].conversation_id in ids}
        drop_sessions(connection, store, cache, sessions)
        erasure = erased_messages.begin(connection, tables.conversations.c.id.in_(ids), store.space)
        calls = tables.tool_log.c
        connection.execute(
            delete(tables.tool_log).where(calls.space == store.space.key, calls.tool.in_(TOOLS_THAT_QUOTE))
        )
        outdate_histories(connection, store.space)
        audit.record(connection, actor, audit.Action.ERASED, audit.subject_for(store.space), "conversation")
        return erasure

    if erasure := await store.write_pages(work):
        await _wait_until_gone(store.parent, erasure)
    return erasure is not None


async def erase_space(store: MemoryStore, person_id: str | None, actor: str) -> None:
    """Erases all of a space's data. A person, given by `person_id`, is deleted; a room is left empty."""

    def work(connection: Connection) -> str:
        owners: list[tuple[Column[str], Sequence[str]]] = [(tables.spaces.c.key, [store.space.key])]
        if person_id:
            accounts = connection.scalars(
                select(tables.accounts.c.id).where(tables.accounts.c.person_id == person_id)
            ).all()
            owners += [(tables.people.c.id, [person_id]), (tables.accounts.c.id, accounts)]
            connection.execute(delete(tables.link_codes).where(tables.link_codes.c.claimant.in_(accounts)))
            connection.execute(delete(tables.link_notices).where(tables.link_notices.c.linked.in_(accounts)))
            speakers = update(tables.chat_threads).where(tables.chat_threads.c.only_speaker.in_(accounts))
            connection.execute(speakers.values(only_speaker=None))
            for reminder in reminder_rows.set_for_others(connection, accounts):
                reminder_rows.remove(connection, reminder)
            audit.record(connection, actor, audit.Action.ERASED, next(iter(accounts), ""), "person")
            audit.anonymize(connection, accounts)
        else:
            audit.record(connection, actor, audit.Action.ERASED, store.space.key, "room")
        usage_rows.anonymize(connection, store.space)
        erasure = erased_messages.begin(connection, tables.conversations.c.space == store.space.key, None)
        # The tables are found through the schema's foreign keys, so that none can be forgotten.
        for table in reversed(tables.metadata.sorted_tables):
            for column in table.c:
                for owner, values in owners:
                    if column is owner or column.references(owner):
                        connection.execute(delete(table).where(column.in_(values)))
        if not person_id:
            rows.ensure_space(connection, store.space)
        store.vault.stage_removal(connection, store.space)
        store.embeddings.schedule_deletion(connection, store.space.key)
        return erasure

    erasure = await store.vault.change(store.database.locking(locks.INSTANCE), store.space, work)
    store.parent.forget(store.space)
    await _wait_until_gone(store.parent, erasure)


async def resume_erasures(stores: MemoryStores) -> None:
    """Finishes the erasures that a crash or an outage interrupted, on any replica. Runs until cancelled."""
    while True:
        with suppress(StoreError):  # An outage of the database is reported elsewhere.
            for erasure in await stores.database.read(erased_messages.unfinished):
                try:
                    await _finish(stores, erasure)
                except Exception:
                    log.exception("An erasure could not be finished yet")
        await asyncio.sleep(RESUME_SECONDS)


async def _wait_until_gone(stores: MemoryStores, erasure: str) -> None:
    """Returns when the data is gone. The work goes on if the caller stops waiting."""
    try:
        await asyncio.shield(stores.embeddings.in_background(_finish(stores, erasure)))
    except StoreError as error:
        log.error("An erasure could not be finished yet: %s", error)
        raise ErasureUnfinished from None


async def _finish(stores: MemoryStores, erasure: str) -> None:
    database = stores.database.locking(ERASED.key)
    while await database.write(erased_messages.delete_some, stores.embeddings, erasure):
        await long_work.rest()
    await purge_deleted(stores)
    await database.write(erased_messages.end, erasure)


def drop_sessions(connection: Connection, store: MemoryStore, cache: PageCache, keys: set[str]) -> None:
    lineage, journal = cache.lineage, Edit(cache.journal.refresh())
    for entry in cache.journal.facts.values():
        if entry.session in keys:
            journal.erase(entry.key)
    store.vault.stage_edits(connection, lineage.folder, {lineage.paths[key]: None for key in keys})
    store.vault.stage_edits(connection, cache.journal.folder, journal.validated_writes())


async def purge_deleted(stores: MemoryStores) -> None:
    """Removes deleted data from the places that still hold it: chat cards, database files and the index."""
    database, cards = stores.database, tables.chat_cards
    is_old, waiting = cards.c.created_at < clock.now() - LIFETIME, select(tables.confirmations.c.id)
    await database.change(delete(cards).where(is_old, cards.c.id.not_in(waiting)))
    await database.purge()
    with suppress(TimeoutError):  # The deletion is recorded on disk, so a large index can finish it later.
        await asyncio.wait_for(asyncio.shield(stores.embeddings.run_deletions()), INDEX_TIMEOUT_SECONDS)
