"""Exponential back-off: the delays between attempts at something that keeps failing."""

import asyncio
import math


def exponential_delay(earlier_failures: int, first: float, longest: float) -> float:
    """Returns `first` seconds, doubled for each earlier failure, and at most `longest`."""
    return min(first * 2.0 ** min(earlier_failures, 64), longest)  # a larger power could overflow


class Backoff:
    """Counts consecutive failures, and gives the delay in seconds that should follow each."""

    def __init__(self, first: float, longest: float, scale: float = 1) -> None:
        self._first, self._longest, self._scale = first, longest, scale
        self._failures = 0
        self._last_wait_ended = 0.0

    def next_delay(self, at_most: float = math.inf) -> float:
        self._failures += 1
        return min(exponential_delay(self._failures - 1, self._first, self._longest), at_most) * self._scale

    def reset(self) -> None:
        self._failures = 0

    async def wait(self, at_most: float = math.inf) -> None:
        """Sleeps for the next delay. The delays start over if nothing failed for `longest` seconds."""
        loop = asyncio.get_running_loop()
        if loop.time() - self._last_wait_ended > self._longest:
            self.reset()
        await asyncio.sleep(self.next_delay(at_most))
        self._last_wait_ended = loop.time()
