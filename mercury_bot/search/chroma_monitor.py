"""Polls a Chroma server's health and carries out pending deletions, without the search worker."""

import asyncio
import logging
from contextlib import suppress

from mercury_bot.search import deletions
from mercury_bot.search.types import Unavailable
from mercury_bot.store import Database, StoreError
from mercury_bot.util import clock

CHECK_SECONDS = 2
HEALTH_TIMEOUT_SECONDS = 2

log = logging.getLogger(__name__)


class ChromaMonitor:
    def __init__(self, url: str, database: Database) -> None:
        """This blocks, because it imports and creates the HTTP client."""
        from mercury_bot.search.chroma_client import ChromaClient

        self.url = url
        self.database = database
        self.problem: str | None = None
        self._client = ChromaClient(url)
        self._checking: asyncio.Task[None] | None = None
        self._erasing = asyncio.Lock()
        self._has_logged_failure = False

    async def run(self) -> None:
        while True:
            await asyncio.shield(self._check())
            await self.erase_due()
            await asyncio.sleep(CHECK_SECONDS)

    async def reachable(self) -> bool:
        answered, _ = await asyncio.wait([self._check()], timeout=HEALTH_TIMEOUT_SECONDS)
        return bool(answered) and self.problem is None

    def set_problem(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.warning("Search goes by words alone: %s", problem)
        elif self.problem and not problem:
            log.info("The Chroma server is back.")
        self.problem = problem

    async def erase_due(self) -> None:
        """Carries out the deletions that are due. A deletion that fails stays due."""
        async with self._erasing:
            now = clock.now()
            try:
                while not self.problem and (due := await self.database.read(deletions.due, now)):
                    for order in due:
                        await asyncio.to_thread(
                            self._client.delete, {"space": order.space_digest}, order.documents
                        )
                        await self.database.write(deletions.reschedule_or_finish, order, now)
                    self._has_logged_failure = False
            except (Unavailable, StoreError) as error:
                if isinstance(error, Unavailable) and not self._has_logged_failure:
                    self._has_logged_failure = True
                    log.warning("Erased vectors are still stored, until the next try: %s", error)

    async def close(self) -> None:
        if self._checking:
            self._checking.cancel()
            with suppress(asyncio.CancelledError):
                await self._checking
        await asyncio.to_thread(self._client.close)

    def _check(self) -> asyncio.Task[None]:
        """Starts a health check or joins the running one, so a hanging server blocks only one thread."""

        async def check() -> None:
            try:
                await asyncio.to_thread(self._client.collections)
                self.set_problem(None)
            except Unavailable as error:
                self.set_problem(str(error))

        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(check())
        return self._checking
