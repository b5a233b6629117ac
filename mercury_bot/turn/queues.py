"""Queues the turns of each conversation, so that they run in order of arrival on any replica."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from mercury_bot.store import Peers
from mercury_bot.turn.running import Turn

QueueKey = tuple[str, ...] | None
"""A conversation's address. A turn whose key is None waits for no other."""


class TurnQueues:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._queues: dict[QueueKey, OrderedDict[Turn, asyncio.Event]] = {}

    def length(self, key: QueueKey) -> int:
        return len(self._queues.get(key, ()))

    def join(self, key: QueueKey, turn: Turn) -> None:
        """Takes a place in the queue. The caller must then enter `first_in_line`, which gives it up."""
        if key:
            turns = self._queues.setdefault(key, OrderedDict())
            turns[turn] = asyncio.Event()
            next(iter(turns.values())).set()

    @asynccontextmanager
    async def first_in_line(self, key: QueueKey, turn: Turn) -> AsyncIterator[bool]:
        """Waits for the earlier turns, and yields whether there were any."""
        async with AsyncExitStack() as stack:
            had_to_wait = False
            if key:
                stack.callback(self._leave, key, turn)
                is_first_here = self._queues[key][turn]
                had_to_wait = not is_first_here.is_set()
                others = await stack.enter_async_context(self._peers.join_queue(repr(key), turn.stop))
                if had_to_wait := had_to_wait or others is not None:
                    async with turn.interruptible():
                        await is_first_here.wait()
                        if others:
                            await others()
            yield had_to_wait

    async def stop_first(self, key: QueueKey) -> bool:
        first_here = next(iter(self._queues.get(key, ())), None)
        if first_here and (first_here.began_at is not None or not self._peers.are_replicas):
            first_here.stop()
            return True
        return await self._peers.stop_turns(repr(key), only_the_first=True)

    async def stop_all(self, key: QueueKey) -> None:
        for turn in self._queues.get(key, ()):
            turn.stop()
        await self._peers.stop_turns(repr(key), only_the_first=False)

    def _leave(self, key: QueueKey, turn: Turn) -> None:
        turns = self._queues[key]
        del turns[turn]
        if turns:
            next(iter(turns.values())).set()
        else:
            del self._queues[key]
