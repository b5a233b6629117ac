"""Keeps an eye on the Chroma server, and has it erase what is ordered. It needs no worker and no embedder."""

import asyncio
import logging
from contextlib import suppress

from mercury_bot.search import orders
from mercury_bot.search.types import Unavailable
from mercury_bot.store import Database, StoreError
from mercury_bot.util import clock

EVERY_SECONDS = 2
HEALTH_PATIENCE_SECONDS = 2

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, url: str, database: Database) -> None:
        """This blocks."""
        from mercury_bot.search.chroma_server import ChromaServer

        self.url = url
        self.database = database
        self.problem: str | None = None
        self._server = ChromaServer(url)
        self._looking: asyncio.Task[None] | None = None
        self._erasing = asyncio.Lock()
        self._is_behind = False

    async def run(self) -> None:
        while True:
            await asyncio.shield(self._look())
            await self.erase_due()
            await asyncio.sleep(EVERY_SECONDS)

    async def reachable(self) -> bool:
        answered, _ = await asyncio.wait([self._look()], timeout=HEALTH_PATIENCE_SECONDS)
        return bool(answered) and self.problem is None

    def note(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.warning("Search goes by words alone: %s", problem)
        elif self.problem and not problem:
            log.info("The Chroma server is back.")
        self.problem = problem

    async def erase_due(self) -> None:
        """What fails stays due."""
        async with self._erasing:
            now = clock.now()
            try:
                while not self.problem and (due := await self.database.read(orders.due, now)):
                    for order in due:
                        await asyncio.to_thread(
                            self._server.delete, {"space": order.space_digest}, order.documents
                        )
                        await self.database.write(orders.note_done, order, now)
                    self._is_behind = False
            except (Unavailable, StoreError) as error:
                if isinstance(error, Unavailable) and not self._is_behind:
                    self._is_behind = True
                    log.warning("Erased vectors are still stored, until the next try: %s", error)

    async def close(self) -> None:
        if self._looking:
            self._looking.cancel()
            with suppress(asyncio.CancelledError):
                await self._looking
        await asyncio.to_thread(self._server.close)

    def _look(self) -> asyncio.Task[None]:
        """One request at a time, however many ask, so that a server that hangs holds up one thread."""

        async def look() -> None:
            try:
                await asyncio.to_thread(self._server.collections)
                self.note(None)
            except Unavailable as error:
                self.note(str(error))

        if not self._looking or self._looking.done():
            self._looking = asyncio.create_task(look())
        return self._looking
