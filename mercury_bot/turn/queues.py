"""Turns of one conversation run in the order that they came, on any replica. Others run side by side."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from mercury_bot.store import Peers
from mercury_bot.turn.handle import Turn

Lane = tuple[str, ...] | None
"""A conversation's address. A turn with none waits for no other."""


class TurnQueues:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._lanes: dict[Lane, OrderedDict[Turn, asyncio.Event]] = {}

    def length(self, lane: Lane) -> int:
        return len(self._lanes.get(lane, ()))

    def join(self, lane: Lane, turn: Turn) -> None:
        """`at_the_front` must follow."""
        if lane:
            turns = self._lanes.setdefault(lane, OrderedDict())
            turns[turn] = asyncio.Event()
            next(iter(turns.values())).set()

    @asynccontextmanager
    async def at_the_front(self, lane: Lane, turn: Turn) -> AsyncIterator[bool]:
        """Says whether the turn had to wait."""
        async with AsyncExitStack() as place:
            had_to_wait = False
            if lane:
                place.callback(self._leave, lane, turn)
                is_first_here = self._lanes[lane][turn]
                had_to_wait = not is_first_here.is_set()
                others = await place.enter_async_context(self._peers.in_line(repr(lane), turn.stop))
                if had_to_wait := had_to_wait or others is not None:
                    async with turn.interruptible():
                        await is_first_here.wait()
                        if others:
                            await others()
            yield had_to_wait

    async def stop_front(self, lane: Lane) -> bool:
        first_here = next(iter(self._lanes.get(lane, ())), None)
        if first_here and (first_here.began_at is not None or not self._peers.are_replicas):
            first_here.stop()
            return True
        return await self._peers.stop_turns(repr(lane), only_the_first=True)

    async def stop_all(self, lane: Lane) -> None:
        for turn in self._lanes.get(lane, ()):
            turn.stop()
        await self._peers.stop_turns(repr(lane), only_the_first=False)

    def _leave(self, lane: Lane, turn: Turn) -> None:
        turns = self._lanes[lane]
        del turns[turn]
        if turns:
            next(iter(turns.values())).set()
        else:
            del self._lanes[lane]
