"""A sliding-window rate limiter."""

import math
import threading
from collections import deque

from cachetools import TTLCache

from mercury_bot.util import clock


class RateLimit:
    """Allows at most `allowed` events for each key in any `period` milliseconds. It is thread-safe."""

    def __init__(self, allowed: int, period: int) -> None:
        self._allowed = allowed
        self._period = period
        self._events: TTLCache[str, deque[int]] = TTLCache(math.inf, period, lambda: clock.now())
        self._lock = threading.RLock()

    def seconds_to_wait(self, key: str) -> int:
        with self._lock:
            events = self._events.get(key)
        if events is None or len(events) < self._allowed:
            return 0
        return max(0, math.ceil((events[0] + self._period - clock.now()) / clock.SECOND))

    def count(self, key: str) -> None:
        with self._lock:
            events = self._events.get(key) or deque(maxlen=self._allowed)
            events.append(clock.now())
            self._events[key] = events  # Storing it again restarts its time to live.
