"""Keeps calls within a platform's rate limits: paces previews, retries failures and caches lookups."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar, TypeVarTuple

from cachetools import TLRUCache, TTLCache

from mercury_bot.channel import Backoff, clock

from .attempts import waiting
from .platform import Place, Platform, RateLimitHit, Undeliverable, Unreachable

log = logging.getLogger(__name__)

T = TypeVar("T")
Args = TypeVarTuple("Args")

FIRST_PAUSE_SECONDS = 1
MAX_PAUSE_SECONDS = 120
# With the pauses above, this many tries take about six hours.
MAX_TRIES = 190


class Throttle:
    def __init__(self, platform: Platform, scale: float) -> None:
        self._platform = platform
        self._scale = scale
        self._next_preview = _deadlines()
        self._blocked_until = _deadlines()
        self._last_error = ""

    def backoff(self) -> Backoff:
        return Backoff(FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS, self._scale)

    async def wait_for_preview_slot(self, place: Place) -> None:
        """Waits one interval, so that a quick answer needs no preview, and then until the rate allows one."""
        budget, seconds = self._platform.pace(place)
        loop, pause = asyncio.get_running_loop(), seconds * self._scale
        await asyncio.sleep(pause)
        while True:
            free_at = max(self._next_preview.get(budget, 0), self._blocked_until.get(place.chat, 0))
            if free_at <= loop.time():
                break
            await asyncio.sleep(free_at - loop.time())
        self._next_preview[budget] = loop.time() + pause

    async def try_once(self, place: Place, call: Awaitable[object]) -> bool:
        """Makes an optional call, such as a preview or a spinner. Returns False instead of retrying."""
        try:
            await call
        except RateLimitHit as limited:
            self._block(place, limited)
        except (Unreachable, Undeliverable) as error:
            if str(error) != self._last_error:
                self._last_error = str(error)
                log.info("%s: a preview or a sign of work could not be shown: %s", self._platform.name, error)
        else:
            return True
        return False

    async def retry(self, place: Place, call: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
        """Retries the call through rate limits and outages. The wait holds up only this chat."""
        async with waiting():
            return await self._retry(place, call, *args)

    async def _retry(self, place: Place, call: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
        backoff = self.backoff()
        for _ in range(MAX_TRIES):
            if (wait := self._blocked_until.get(place.chat, 0) - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(wait)
            try:
                return await call(*args)
            except RateLimitHit as limited:
                self._block(place, limited)
            except Unreachable as error:
                log.warning("%s cannot be reached; trying again: %s", self._platform.name, error)
                await backoff.wait()
        raise Undeliverable(f"it failed {MAX_TRIES} times")

    def _block(self, place: Place, limited: RateLimitHit) -> None:
        log.info("%s: %s in %s.", self._platform.name, limited, place.chat)
        self._blocked_until[place.chat] = asyncio.get_running_loop().time() + limited.seconds


def _deadlines() -> TLRUCache[str, float]:
    """Returns a mapping to times on the event loop's clock, which drops each entry once its time is past."""
    return TLRUCache(math.inf, lambda _key, at, _now: at, lambda: asyncio.get_running_loop().time())


class LookupCache(Generic[T]):
    """Caches a lookup of a user or a room. The default is short, so that a change of access applies soon."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], lifetime: int = clock.MINUTE) -> None:
        self._fetch = fetch
        self._known: TTLCache[str, T] = TTLCache(math.inf, lifetime, lambda: clock.now())

    async def get(self, key: str) -> T:
        with suppress(KeyError):
            return self._known[key]
        value = self._known[key] = await self._fetch(key)
        return value

    def forget(self, key: str) -> None:
        self._known.pop(key, None)
