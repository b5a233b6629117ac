"""The event loop's clock, which drives every `asyncio` timer. `time_machine` moves the wall clock."""

from contextlib import contextmanager


class LoopClock:
    def __init__(self, real_time):
        self._real_time = real_time
        self._offset = 0
        self._paused_at = None

    def time(self):
        return (self._paused_at or self._real_time()) + self._offset

    def skip(self, seconds):
        """Fires the timers that are due by then, without anyone waiting."""
        self._offset += seconds

    @contextmanager
    def paused(self):
        """No timer fires inside, however slow the machine. So wait there on events, not by polling."""
        self._paused_at = self._real_time()
        try:
            yield
        finally:
            self._offset -= self._real_time() - self._paused_at
            self._paused_at = None
