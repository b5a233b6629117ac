"""Deleting transcripts and ledger entries that are older than `records.retention_days`."""

import asyncio
import logging
from functools import partial

from sqlalchemy import Connection, delete, select, update

from mercury_bot import clock
from mercury_bot.memory.erasing import drop_sessions, finish
from mercury_bot.memory.memories import Memories, Memory
from mercury_bot.memory.shelves import Shelves
from mercury_bot.store import Space, StoreError
from mercury_bot.store.tables import conversations, messages, spaces, tool_log

log = logging.getLogger(__name__)


async def expire_daily(memories: Memories) -> None:
    while memories.settings.records.retention_days:
        try:
            await expire(memories)
        except StoreError as error:
            log.error("Old records could not be deleted: %s", error)
        await asyncio.sleep(clock.DAY / clock.SECOND)


async def expire(memories: Memories) -> None:
    if not (days := memories.settings.records.retention_days):
        return
    cutoff = clock.now() - days * clock.DAY
    with_old = select(conversations.c.space).join(messages).where(messages.c.created_at < cutoff).distinct()
    due = set(await memories.database.read(lambda connection: connection.scalars(with_old).all()))
    last = None
    for key in await memories.database.read(
        lambda connection: connection.scalars(select(spaces.c.key)).all()
    ):
        memory = memories.of(Space(key))
        old_sessions = await memory.look(partial(_old_sessions, cutoff))
        if key in due or old_sessions:
            await (last := memory).rearrange(partial(_expire, memory, cutoff))
    if last:
        await finish(last)


def _old_sessions(cutoff: int, shelves: Shelves) -> set[str]:
    return {key for key, entry in shelves.lineage.refresh().entries.items() if entry.ended < cutoff}


def _expire(memory: Memory, cutoff: int, connection: Connection, shelves: Shelves) -> None:
    c, own = conversations.c, conversations.c.space == memory.space.key
    is_old = messages.c.conversation_id.in_(select(c.id).where(own)) & (messages.c.created_at < cutoff)
    old = connection.execute(
        delete(messages).where(is_old).returning(messages.c.conversation_id, messages.c.content)
    ).all()
    for conversation_id in {row.conversation_id for row in old}:
        revised = update(conversations).values(
            summary="", summary_through=0, advisor_summary=None, revision=c.revision + 1
        )
        connection.execute(revised.where(c.id == conversation_id))
    connection.execute(delete(conversations).where(own, c.last_at < cutoff))
    connection.execute(
        delete(tool_log).where(tool_log.c.space == memory.space.key, tool_log.c.created_at < cutoff)
    )
    drop_sessions(connection, memory, shelves, _old_sessions(cutoff, shelves))
    memory.shared.vectors.order_erasure(connection, memory.space.key, [row.content for row in old])
