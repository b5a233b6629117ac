"""Turns of one conversation run in the order that they came. Others run side by side."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable

from mercury_bot.turn.handle import Turn


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[Hashable, OrderedDict[Turn, asyncio.Event]] = {}

    def length(self, key: Hashable) -> int:
        return len(self._lanes.get(key, ()))

    def join(self, key: Hashable, turn: Turn) -> asyncio.Event:
        """The event is set when the turn is at the front."""
        lane = self._lanes.setdefault(key, OrderedDict())
        lane[turn] = asyncio.Event()
        next(iter(lane.values())).set()
        return lane[turn]

    def leave(self, key: Hashable, turn: Turn) -> None:
        lane = self._lanes[key]
        del lane[turn]
        if lane:
            next(iter(lane.values())).set()
        else:
            del self._lanes[key]

    def stop_front(self, key: Hashable) -> bool:
        if lane := self._lanes.get(key):
            next(iter(lane)).stop()
        return bool(lane)

    def stop_all(self, key: Hashable) -> None:
        for turn in self._lanes.get(key, ()):
            turn.stop()
