"""Lets only one process at a time read a source. The claim of a process that has died counts for nothing."""

import asyncio

from sqlalchemy import Connection

from mercury_bot.knowledge import sources
from mercury_bot.knowledge.sources import NoSuchSource, Source
from mercury_bot.store import Transactions
from mercury_bot.store.peers import Peers

POLL_SECONDS = 0.2


async def try_to_claim(database: Transactions, peers: Peers, seen: Source) -> bool:
    """Returns False if another process is reading the source, or has read it since it was `seen`."""
    if seen.syncing_in not in (None, peers.process) and await peers.running([str(seen.syncing_in)]):
        return False

    def work(connection: Connection) -> bool:
        now = sources.by_id(connection, seen.id)
        if is_free := bool(now and (now.syncing_in, now.tried_at) == (seen.syncing_in, seen.tried_at)):
            sources.change(connection, seen.id, syncing_in=peers.process)
        return is_free

    return await database.write(work)


async def wait_to_claim(database: Transactions, peers: Peers, source: Source) -> None:
    while seen := await database.read(sources.by_id, source.id):
        if await try_to_claim(database, peers, seen):
            return
        await asyncio.sleep(POLL_SECONDS)
    raise NoSuchSource(source.name)
