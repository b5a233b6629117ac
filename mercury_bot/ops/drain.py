"""The first half of a graceful stop: take no new work, and let what is under way finish."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from mercury_bot.turn.running import Activity


class Drain:
    def __init__(self) -> None:
        self.has_begun = False
        """From then on, a channel starts nothing new."""
        self._held: set[asyncio.Future[None]] = set()

    @contextmanager
    def held_up(self) -> Iterator[None]:
        """For a channel's work around a turn, such as delivering the reply. Turns count by themselves."""
        self._held.add(done := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._held.remove(done)
            done.set_result(None)

    async def until_idle(self, activity: Activity) -> None:
        while work := {*self._held, *activity.under_way}:
            await asyncio.wait(work)
