from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from mercury_bot.channel import clock

T = TypeVar("T")


class Recent(Generic[T]):
    """What a platform said about a user or a room, kept briefly so that a change of access soon counts."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]]) -> None:
        self._fetch = fetch
        self._known: dict[str, T] = {}
        self._since = 0

    async def get(self, key: str) -> T:
        if clock.now() - self._since > clock.MINUTE:
            self._known, self._since = {}, clock.now()
        known = self._known
        if key not in known:
            known[key] = await self._fetch(key)
        return known[key]
