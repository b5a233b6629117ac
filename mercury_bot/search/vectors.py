"""A Mercury process's way to the embedder and the stored vectors."""

import asyncio
import base64
import logging
import time
from collections import Counter
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection

from mercury_bot.search import orders
from mercury_bot.search.folder import IndexFolder
from mercury_bot.search.link import Link, Lost
from mercury_bot.search.types import Embedded, Outage, Piece, Unavailable
from mercury_bot.search.watch import Watch
from mercury_bot.settings.schema import MemorySettings
from mercury_bot.store import StoreError
from mercury_bot.util.backoff import Backoff
from mercury_bot.util.text import mend

FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300
LONGEST_QUERY_CHARS = 1000

T = TypeVar("T")
log = logging.getLogger(__name__)


class Vectors:
    def __init__(
        self, settings: MemorySettings, folder: Path, environ: Mapping[str, str], server: Watch | None = None
    ) -> None:
        """With a `server`, the vectors are kept there, and the folder only leads to the worker."""
        self.is_off = settings.embedding_model.strip().lower() == "none"
        self.erasures: Counter[str] = Counter()
        """By space. Indexing stops when the count moves, or it would store again what was just erased."""
        self._settings = settings
        self._folder = IndexFolder(folder)
        self._environ = environ
        self._server = server
        self._problem: str | None = None
        self._linking: asyncio.Task[Link] | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_closed = False
        self._failure: tuple[str, str] | None = None
        self._retry_at = 0.0
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)

    @property
    def problem(self) -> str | None:
        return (self._server and self._server.problem) or self._problem

    @property
    def is_worth_trying(self) -> bool:
        is_stopped = self.is_off or self._is_closed or (self._server and self._server.problem)
        return not is_stopped and time.monotonic() >= self._retry_at

    def start(self) -> None:
        if self._server:
            self.in_background(self._server.run())

    async def reachable(self) -> bool:
        """What is known, without loading a model. An embeddings server that failed is asked again."""
        if self._server and not await self._server.reachable():
            return False
        if self.problem and self.is_worth_trying and self._settings.embedding_model.startswith("openai:"):
            await asyncio.wait([self.in_background(self.embed_query("ping"))], timeout=1)
        return not self.is_off and self.problem is None

    async def embed_query(self, text: str) -> None:
        await self.of_query(text)

    async def of_query(self, text: str) -> Embedded | None:
        return _embedded(await self._try({"do": "query", "text": mend(text[:LONGEST_QUERY_CHARS])}))

    async def of_pieces(
        self, space: str, shelf: str, pieces: list[Piece], read_at: int, erased: orders.Erased
    ) -> Embedded | None:
        """Those that are stored are not embedded again. A shelf is one index's part of the store."""
        if self._server:
            try:
                await self._server.database.read(erased.catch_up, space)
            except StoreError:
                self._note_failure("pieces", "the database cannot be read")
                return None
        unwanted = [each.id for each in pieces if erased.digests & {space, each.document_digest}]
        job = {"do": "pieces", "space": space, "shelf": shelf, "pieces": pieces, "read_at": read_at}
        return _embedded(await self._try(job | {"erased": unwanted}))

    async def prune(self, shelf: str, documents: list[str], before: int) -> None:
        """Drops what was stored on the shelf before that moment, except the vectors of these documents."""
        with suppress(Unavailable):
            await self._ask({"do": "prune", "shelf": shelf, "documents": documents, "before": before})

    async def drop(self, shelf: str, documents: list[str]) -> None:
        with suppress(Unavailable):
            await self._ask({"do": "drop", "shelf": shelf, "documents": documents})

    def order_erasure(self, connection: Connection, space: str, texts: Iterable[str] | None = None) -> None:
        """Inside the transaction that erases the texts. With none given, the whole space goes."""
        self.erasures[space] += 1
        if self._server:
            orders.place(connection, space, texts)
        elif self._folder.path.is_dir():
            try:
                self._folder.order_erasure(space, texts)
            except OSError:
                # With no room even for the note, everything goes. It can all be made again.
                self._folder.delete()

    async def erase_ordered(self) -> None:
        try:
            if self._server:
                await self._server.erase_due()
            # With a server, a store here is left from the time before it.
            left = self._folder.stores if self._server else self._folder.erasure_orders
            if not await asyncio.to_thread(left):
                return
            if not (self.is_off or self._server):
                with suppress(Unavailable):
                    await self._ask({"do": "erase"})
                    return
            await asyncio.to_thread(self._folder.delete)
        except OSError as error:
            log.warning("Erased vectors are still on disk, until the next try: %s", error.strerror)

    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that goes on when its caller stops waiting, and ends with `close`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._server:
            await self._server.close()
        if self._linking:
            # A worker that is starting ends sooner if it is met and left than if it waits for no one.
            with suppress(Unavailable):
                await (await self._linking).close()

    async def _try(self, job: dict[str, Any]) -> dict[str, Any] | None:
        if not self.is_worth_trying:
            return None
        key = self._settings.embedding_api_key
        embedder = {
            "name": self._settings.embedding_model.strip(),
            "url": self._settings.embedding_url,
            "key": key and key.get_secret_value(),
        }
        try:
            reply = await self._ask({**job, "embedder": embedder})
        except Unavailable as error:
            if self._server and isinstance(error, Outage):
                self._server.note(str(error))
            else:
                self._note_failure(job["do"], str(error))
            return None
        if self.is_worth_trying:
            self._problem = None
        # That queries work says nothing about a store that could not be written.
        if self._failure and job["do"] in (self._failure[0], "pieces"):
            self._problem, self._failure, self._retry_at = None, None, 0
            self._backoff.reset()
            log.info("Search by meaning works again.")
        return reply

    def _note_failure(self, job: str, problem: str) -> None:
        if not self.is_worth_trying:
            return
        if not self._failure or self._failure[1] != problem:
            log.warning("Search goes by words alone: %s", problem)
        self._problem, self._failure = problem, (job, problem)
        self._retry_at = time.monotonic() + self._backoff.next_delay()

    async def _ask(self, job: dict[str, Any]) -> dict[str, Any]:
        idle_ms = self._settings.embedding_unload_after_ms
        job = {**job, "idle_ms": idle_ms, "chroma_url": self._server and self._server.url}
        with suppress(Lost):
            return await (await self._link()).ask(job)
        return await (await self._link()).ask(job)

    async def _link(self) -> Link:
        if self._is_closed:
            raise Unavailable("Mercury is stopping")
        last = self._linking
        if last is None or (last.done() and (last.exception() or not last.result().is_open)):
            last = self._linking = asyncio.create_task(Link.open(self._folder, self._environ))
        return await asyncio.shield(last)


def _embedded(reply: dict[str, Any] | None) -> Embedded | None:
    if reply is None:
        return None
    numbers = np.frombuffer(base64.b64decode(reply["vectors"]), np.float32)
    vectors = numbers.reshape(-1, reply["dimension"])
    return Embedded(reply["stamp"], vectors, reply["unrelated"], reply.get("is_noise", False))
