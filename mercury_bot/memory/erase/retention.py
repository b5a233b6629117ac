"""Deletes transcripts, ledger entries and tool calls that are older than `records.retention_days`,
and audit entries that are older than `records.audit_days`."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, delete, select, union, update

from mercury_bot.memory.erase.erased_messages import STEP_MESSAGES, delete_some_files
from mercury_bot.memory.erase.erasing import TOOLS_THAT_QUOTE, drop_sessions, purge_deleted
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.store import MemoryStore, MemoryStores
from mercury_bot.people import audit
from mercury_bot.store import Space, StoreError
from mercury_bot.store.space import ERASED, outdate_histories
from mercury_bot.store.tables import confirmations, conversations, declined_offers, messages, spaces, tool_log
from mercury_bot.store.vault import SpaceGone
from mercury_bot.util import clock, long_work

log = logging.getLogger(__name__)

RETRY_AFTER = 60 * clock.MINUTE


async def expire_daily(stores: MemoryStores) -> None:
    while stores.settings.records.retention_days or stores.settings.records.audit_days:
        is_done = False
        try:
            is_done = await expire(stores)
        except StoreError as error:
            log.error("Old records could not be deleted: %s", error)
        except Exception:
            log.exception("Old records could not be deleted")
        await asyncio.sleep((clock.DAY if is_done else RETRY_AFTER) / clock.SECOND)


async def expire(stores: MemoryStores) -> bool:
    """Deletes old records. Returns False if that failed for any space; the others are still done."""
    if days := stores.settings.records.audit_days:
        await stores.database.write(audit.delete_before, clock.now() - days * clock.DAY)
    if not (days := stores.settings.records.retention_days):
        return True
    cutoff, database = clock.now() - days * clock.DAY, stores.database
    # An action that was never confirmed keeps its arguments until someone stages another.
    await database.change(delete(confirmations).where(confirmations.c.expires_at < cutoff))
    await database.change(delete(declined_offers).where(declined_offers.c.created_at < cutoff))
    due = await database.read(_spaces_with_old_rows, cutoff)
    expired, is_done = [], True
    keys = select(spaces.c.key).where(spaces.c.key != ERASED.key)
    for key in await database.read(lambda connection: connection.scalars(keys).all()):
        store = stores.of(Space(key))
        try:
            old_sessions = await store.read(partial(_old_sessions, cutoff))
            if key in due or old_sessions:
                await _expire_space(store, cutoff)
                expired.append(store.space)
        except SpaceGone:
            continue
        except Exception:
            log.exception("The old records of %s could not be deleted", key)
            is_done = False
    if expired:
        await purge_deleted(stores)
        log.info("Records older than %d days were deleted. Spaces that had some: %d.", days, len(expired))
    return is_done


def _spaces_with_old_rows(connection: Connection, cutoff: int) -> set[str]:
    query = union(
        select(conversations.c.space).join(messages).where(messages.c.created_at < cutoff),
        select(conversations.c.space).where(conversations.c.last_at < cutoff),
        select(tool_log.c.space).where(tool_log.c.created_at < cutoff),
    )
    return set(connection.scalars(query))


def _old_sessions(cutoff: int, cache: PageCache) -> set[str]:
    return {key for key, entry in cache.lineage.refresh().entries.items() if entry.ended < cutoff}


async def _expire_space(store: MemoryStore, cutoff: int) -> None:
    """The last messages go with whatever quotes them. Until then the space stays due, also after a crash."""
    old = await store.database.read(_old_messages, store.space, cutoff)
    steps = [old[start : start + STEP_MESSAGES] for start in range(0, len(old), STEP_MESSAGES)]
    for some in steps:
        while await store.database.write(_delete_some_files, store.space, some):
            await long_work.rest()
        if some is not steps[-1]:
            await store.database.write(_delete_messages, store, some)
            await long_work.rest()
    await store.write_pages(partial(_finish, store, cutoff, steps[-1] if steps else ()))


def _old_messages(connection: Connection, space: Space, cutoff: int) -> Sequence[int]:
    own = select(messages.c.id).join(conversations).where(conversations.c.space == space.key)
    return connection.scalars(own.where(messages.c.created_at < cutoff)).all()


def _still_in(connection: Connection, space: Space, message_ids: Sequence[int]) -> Sequence[int]:
    """A link may have moved a conversation, with its vectors, since the ids were read."""
    c, m = conversations.c, messages.c
    is_own = select(c.id).where(c.id == m.conversation_id, c.space == space.key).exists()
    return connection.scalars(select(m.id).where(m.id.in_(message_ids), is_own)).all()


def _delete_some_files(connection: Connection, space: Space, message_ids: Sequence[int]) -> bool:
    return delete_some_files(connection, _still_in(connection, space, message_ids))


def _delete_messages(connection: Connection, store: MemoryStore, message_ids: Sequence[int]) -> None:
    c, m = conversations.c, messages.c
    deleting = delete(messages).where(m.id.in_(_still_in(connection, store.space, message_ids)))
    old = connection.execute(deleting.returning(m.conversation_id, m.content)).all()
    changed = update(conversations).where(c.id.in_({row.conversation_id for row in old}))
    revisions = {"revision": c.revision + 1, "text_revision": c.text_revision + 1}
    connection.execute(changed.values(summary="", summary_through=0, **revisions))
    store.embeddings.schedule_deletion(connection, store.space.key, [row.content for row in old])


def _finish(
    store: MemoryStore, cutoff: int, message_ids: Sequence[int], connection: Connection, cache: PageCache
) -> None:
    _delete_messages(connection, store, message_ids)
    c = conversations.c
    # Messages that arrived during the run are left to the next, which also deletes their vectors.
    is_empty = ~select(messages.c.id).where(messages.c.conversation_id == c.id).exists()
    connection.execute(delete(conversations).where(c.space == store.space.key, c.last_at < cutoff, is_empty))
    old_sessions, stale_calls = _old_sessions(cutoff, cache), tool_log.c.created_at < cutoff
    if message_ids or old_sessions:  # A recent search may have quoted the deleted records.
        stale_calls |= tool_log.c.tool.in_(TOOLS_THAT_QUOTE)
        outdate_histories(connection, store.space)
    connection.execute(delete(tool_log).where(tool_log.c.space == store.space.key, stale_calls))
    drop_sessions(connection, store, cache, old_sessions)
