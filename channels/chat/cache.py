import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from cachetools import TTLCache

from mercury_bot.channel import clock

T = TypeVar("T")


class Recent(Generic[T]):
    """What a platform said about a user or a room, kept briefly so that a change of access soon counts."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]]) -> None:
        self._fetch = fetch
        self._known: TTLCache[str, T] = TTLCache(math.inf, clock.MINUTE, lambda: clock.now())

    async def get(self, key: str) -> T:
        with suppress(KeyError):
            return self._known[key]
        value = self._known[key] = await self._fetch(key)
        return value
