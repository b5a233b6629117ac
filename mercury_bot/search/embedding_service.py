"""Embeds texts and manages their stored vectors, by sending jobs to the search worker process."""

import asyncio
import base64
import logging
import time
from collections import Counter
from collections.abc import Container, Coroutine, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection

from mercury_bot.search import deletions
from mercury_bot.search.chroma_monitor import ChromaMonitor
from mercury_bot.search.index_folder import IndexFolder
from mercury_bot.search.types import (
    ChromaOutage,
    Chunk,
    Embeddings,
    Nearest,
    PassageChanges,
    Position,
    Unavailable,
)
from mercury_bot.search.worker_client import WorkerClient, WorkerEnded
from mercury_bot.settings.schema import MemorySettings
from mercury_bot.store import StoreError
from mercury_bot.util.backoff import Backoff
from mercury_bot.util.text import sanitize

FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300
LONGEST_QUERY_CHARS = 1000

T = TypeVar("T")
log = logging.getLogger(__name__)


class EmbeddingService:
    def __init__(
        self,
        settings: MemorySettings,
        folder: Path,
        environ: Mapping[str, str],
        monitor: ChromaMonitor | None = None,
    ) -> None:
        """With a `monitor`, vectors are on its Chroma server, and `folder` only locates the worker."""
        self.is_off = settings.embedding_model.strip().lower() == "none"
        self.deletion_counts: Counter[str] = Counter()
        """Counts erasures per space. Indexing stops when this changes, so it cannot restore erased text."""
        self._settings = settings
        self._folder = IndexFolder(folder)
        self._environ = environ
        self._monitor = monitor
        self._problem: str | None = None
        self._connecting: asyncio.Task[WorkerClient] | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_closed = False
        self._failure: tuple[str, str] | None = None
        self._retry_at = 0.0
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)

    @property
    def problem(self) -> str | None:
        return (self._monitor and self._monitor.problem) or self._problem

    @property
    def is_available(self) -> bool:
        is_stopped = self.is_off or self._is_closed or (self._monitor and self._monitor.problem)
        return not is_stopped and time.monotonic() >= self._retry_at

    def start(self) -> None:
        if self._monitor:
            self.in_background(self._monitor.run())

    async def reachable(self) -> bool:
        """Reports the last known state without loading a model. A failed embeddings server is retried."""
        if self._monitor and not await self._monitor.reachable():
            return False
        if self.problem and self.is_available and self._settings.embedding_model.startswith("openai:"):
            await asyncio.wait([self.in_background(self.embed_query("ping"))], timeout=1)
        return not self.is_off and self.problem is None

    async def embed_query(self, text: str) -> Embeddings | None:
        return _decode(
            await self._request_embeddings({"do": "query", "text": sanitize(text[:LONGEST_QUERY_CHARS])})
        )

    async def embed_chunks(
        self, space: str, partition: str, chunks: list[Chunk], read_at: int, erased: deletions.DeletedDigests
    ) -> Embeddings | None:
        """Returns the chunks' vectors, reusing stored ones. A partition is one index's part of the store."""
        if self._monitor:
            try:
                await self._monitor.database.read(erased.refresh, space)
            except StoreError:
                self._note_failure("pieces", "the database cannot be read")
                return None
        unwanted = [each.id for each in chunks if erased.digests & {space, each.document_digest}]
        job = {"do": "pieces", "space": space, "shelf": partition, "pieces": chunks, "read_at": read_at}
        return _decode(await self._request_embeddings(job | {"erased": unwanted}))

    async def nearest_passages(
        self, text: str, sources: Mapping[str, list[int]], limit: int
    ) -> Nearest | None:
        """Finds `limit` passages in each source, and also measures those whose numbers are given."""
        job = {
            "do": "query",
            "text": sanitize(text[:LONGEST_QUERY_CHARS]),
            "sources": sources,
            "limit": limit,
        }
        if not (reply := await self._request_embeddings(job)):
            return None
        unrelated, found = reply["unrelated"], reply["sources"].items()
        similarities = {
            key: {number: (value - unrelated) / (1 - unrelated) for number, value in each["similarities"]}
            for key, each in found
        }
        return Nearest(
            similarities, {key: Position(*each["position"]) for key, each in found}, reply["is_noise"]
        )

    async def advance_passages(self, source: str, changes: PassageChanges) -> Position | None:
        """Returns the store's position afterwards. Nothing is changed if it was not at `changes.start`."""
        job = {"do": "passages", "source": source, "from": changes.start, "to": changes.end}
        reply = await self._request_embeddings(job | {"passages": changes.added, "deleted": changes.deleted})
        return Position(*reply["position"]) if reply else None

    def schedule_source_deletion(self, connection: Connection, source: str) -> None:
        """This is for a Chroma server. On disk, `keep_only_sources` deletes a removed source's vectors."""
        if self._monitor:
            deletions.place(connection, source, None)

    async def keep_only_sources(self, sources: Container[str]) -> None:
        await asyncio.to_thread(self._folder.keep_only_sources, () if self._monitor else sources)

    async def prune(self, space: str, partition: str, documents: list[str], before: int) -> None:
        """Deletes the partition's vectors that are older than `before`, except those of `documents`."""
        job = {"do": "prune", "space": space, "shelf": partition}
        with suppress(Unavailable):
            await self.request(job | {"documents": documents, "before": before})

    async def drop(self, space: str, partition: str, documents: list[str]) -> None:
        with suppress(Unavailable):
            await self.request({"do": "drop", "space": space, "shelf": partition, "documents": documents})

    def stop_indexing(self, space: str) -> None:
        """Stops the space's indexers, which may hold texts that are being erased."""
        self.deletion_counts[space] += 1

    def schedule_deletion(
        self, connection: Connection, space: str, texts: Iterable[str] | None = None
    ) -> None:
        """Schedules deleting the vectors of `texts`, or of the space. Call it in the erasing transaction."""
        self.stop_indexing(space)
        if self._monitor:
            deletions.place(connection, space, texts)
        elif self._folder.path.is_dir():
            try:
                self._folder.schedule_deletion(space, texts)
            except OSError:
                # If even the deletion file cannot be written, all vectors are deleted. They can be
                # recomputed.
                self._folder.delete()

    async def run_deletions(self) -> None:
        try:
            if self._monitor:
                await self._monitor.erase_due()
            # When a Chroma server is in use, any store on disk is left over from before, and is deleted.
            left = self._folder.all_stores if self._monitor else self._folder.deletion_files
            if not await asyncio.to_thread(left):
                return
            if not (self.is_off or self._monitor):
                with suppress(Unavailable):
                    await self.request({"do": "erase"})
                    return
            await asyncio.to_thread(self._folder.delete)
        except OSError as error:
            log.warning("Erased vectors are still on disk, until the next try: %s", error.strerror)

    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs work that continues after its caller stops waiting, until `close` cancels it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._monitor:
            await self._monitor.close()
        if self._connecting:
            # A starting worker exits sooner if a client connects and leaves than if none ever connects.
            with suppress(Unavailable):
                await (await self._connecting).close()

    async def _request_embeddings(self, job: dict[str, Any]) -> dict[str, Any] | None:
        if not self.is_available:
            return None
        key = self._settings.embedding_api_key
        embedder = {
            "name": self._settings.embedding_model.strip(),
            "url": self._settings.embedding_url,
            "key": key and key.get_secret_value(),
        }
        try:
            reply = await self.request({**job, "embedder": embedder})
        except Unavailable as error:
            if self._monitor and isinstance(error, ChromaOutage):
                self._monitor.set_problem(str(error))
            else:
                self._note_failure(job["do"], str(error))
            return None
        if self.is_available:
            self._problem = None
        # A successful query does not clear a failure to write to the store.
        if self._failure and job["do"] in (self._failure[0], "pieces", "passages"):
            self._problem, self._failure, self._retry_at = None, None, 0
            self._backoff.reset()
            log.info("Search by meaning works again.")
        return reply

    def _note_failure(self, job: str, problem: str) -> None:
        if not self.is_available:
            return
        if not self._failure or self._failure[1] != problem:
            log.warning("Search goes by words alone: %s", problem)
        self._problem, self._failure = problem, (job, problem)
        self._retry_at = time.monotonic() + self._backoff.next_delay()

    async def request(self, job: dict[str, Any]) -> dict[str, Any]:
        idle_ms = self._settings.embedding_unload_after_ms
        job = {**job, "idle_ms": idle_ms, "chroma_url": self._monitor and self._monitor.url}
        with suppress(WorkerEnded):
            return await (await self._worker()).request(job)
        return await (await self._worker()).request(job)

    async def _worker(self) -> WorkerClient:
        if self._is_closed:
            raise Unavailable("Mercury is stopping")
        last = self._connecting
        if last is None or (last.done() and (last.exception() or not last.result().is_open)):
            last = self._connecting = asyncio.create_task(WorkerClient.open(self._folder, self._environ))
        return await asyncio.shield(last)


def _decode(reply: dict[str, Any] | None) -> Embeddings | None:
    if reply is None:
        return None
    numbers = np.frombuffer(base64.b64decode(reply["vectors"]), np.float32)
    vectors = numbers.reshape(-1, reply["dimension"])
    return Embeddings(reply["stamp"], vectors, reply["unrelated"], reply.get("is_noise", False))
