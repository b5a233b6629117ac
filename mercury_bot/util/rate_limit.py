"""Counting how often someone did something lately."""

import math
from collections import OrderedDict, deque

from mercury_bot.util import clock


class RateLimit:
    """At most `allowed` events per key in any `period` milliseconds."""

    def __init__(self, allowed: int, period: int) -> None:
        self._allowed = allowed
        self._period = period
        self._events: OrderedDict[str, deque[int]] = OrderedDict()

    def seconds_to_wait(self, key: str) -> int:
        events = self._events.get(key)
        if events is None or len(events) < self._allowed:
            return 0
        return max(0, math.ceil((events[0] + self._period - clock.now()) / clock.SECOND))

    def count(self, key: str) -> None:
        now = clock.now()
        self._events.setdefault(key, deque(maxlen=self._allowed)).append(now)
        self._events.move_to_end(key)
        while next(iter(self._events.values()))[-1] < now - self._period:
            self._events.popitem(last=False)
