"""What the worker does. Queries have a thread of their own, and indexing gives way to them."""

import asyncio
import base64
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from mercury_bot.search.folder import IndexFolder
from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.search.worker.embedder import Embedder
from mercury_bot.search.worker.queries import Queries, Query
from mercury_bot.search.worker.vector_store import EmbeddedVectorStore, ServerVectorStore, VectorStore

INDEXING_NICENESS = 10


def _yield_the_processor() -> None:
    # Elsewhere a thread has no priority of its own.
    if sys.platform == "linux":
        os.nice(INDEXING_NICENESS)


class Jobs:
    def __init__(self, folder: IndexFolder) -> None:
        self._store = EmbeddedVectorStore(folder)
        self._remote = cache(ServerVectorStore)
        self._chosen: dict[str, Any] | None = None
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()
        self._querying = ThreadPoolExecutor(4)
        self._indexing = ThreadPoolExecutor(1, initializer=_yield_the_processor)
        self._batching = Queries()
        self._queries = 0
        self._no_queries = threading.Event()
        self._no_queries.set()
        self._indexing.submit(self._store.erase_ordered)

    async def do(self, job: dict[str, Any]) -> dict[str, Any]:
        loop = asyncio.get_running_loop()
        if job["do"] == "pieces":
            # Loaded here, the model's own threads keep their priority and erasure need not wait.
            await loop.run_in_executor(self._querying, self._load, job["embedder"])
        if job["do"] != "query":
            return await loop.run_in_executor(self._indexing, self._index, job)
        self._queries += 1
        self._no_queries.clear()
        try:
            with self._batching.waiting(job["text"]) as query:
                return await loop.run_in_executor(self._querying, self._query, job, query)
        finally:
            self._queries -= 1
            if not self._queries:
                self._no_queries.set()

    def halt(self) -> None:
        self._store.halt()

    def _load(self, chosen: dict[str, Any]) -> Embedder:
        with self._loading:
            if self._embedder is None:
                self._embedder, self._chosen = Embedder(**chosen), chosen
            if chosen != self._chosen:
                raise Unavailable("another Mercury process is using this home with another embedder")
            return self._embedder

    def _query(self, job: dict[str, Any], query: Query) -> dict[str, Any]:
        embedder = self._load(job["embedder"])
        vector = self._batching.embed(query, embedder)
        return _reply(embedder, vector) | {"is_noise": embedder.is_noise(vector)}

    def _index(self, job: dict[str, Any]) -> dict[str, Any]:
        match job["do"]:
            case "pieces":
                return self._pieces(job)
            case "prune":
                self._store_for(job).prune(job["shelf"], set(job["documents"]), job["before"])
            case "drop":
                self._store_for(job).drop(job["shelf"], job["documents"])
            case "erase":
                self._store.erase_ordered()
        return {}

    def _store_for(self, job: dict[str, Any]) -> VectorStore:
        return self._remote(job["chroma_url"]) if job["chroma_url"] else self._store

    def _pieces(self, job: dict[str, Any]) -> dict[str, Any]:
        embedder = self._load(job["embedder"])
        identity, store = embedder.identity, self._store_for(job)
        store.use(identity)
        pieces = {piece: (document, text) for piece, document, text in job["pieces"]}
        found = store.get(list(pieces))
        # Texts of a like length need little padding.
        missing = sorted(pieces.keys() - found.keys(), key=lambda piece: len(pieces[piece][1]))
        for start in range(0, len(missing), embedder.batch_size):
            self._no_queries.wait(timeout=1)
            batch = missing[start : start + embedder.batch_size]
            found.update(zip(batch, embedder.of_passages([pieces[piece][1] for piece in batch]), strict=True))
            if embedder.identity is not identity:
                return self._pieces(job)
        if missing:
            unwanted = set(job["erased"])
            rows = [(piece, pieces[piece][0], found[piece]) for piece in missing if piece not in unwanted]
            store.add(job["space"], job["shelf"], rows, job["read_at"])
        return _reply(embedder, np.stack([found[piece] for piece, _, _ in job["pieces"]]))


def _reply(embedder: Embedder, vectors: Floats) -> dict[str, Any]:
    return {
        "stamp": embedder.identity.stamp,
        "unrelated": embedder.unrelated,
        "dimension": vectors.shape[-1],
        "vectors": base64.b64encode(vectors.astype(np.float32).tobytes()).decode(),
    }
