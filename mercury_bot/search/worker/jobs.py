"""Runs the search worker's jobs. Queries have their own threads, and take priority over indexing."""

import asyncio
import base64
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from typing import Any

import numpy as np

from mercury_bot.search.index_folder import IndexFolder
from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.search.worker.embedder import Embedder
from mercury_bot.search.worker.passage_stores import PassageStores
from mercury_bot.search.worker.reranker import load_reranker
from mercury_bot.search.worker.space_stores import SpaceStores
from mercury_bot.search.worker.vector_store import ServerVectorStore, VectorStore
from mercury_bot.util import clock

# A batch is padded to its longest text, so only texts of similar length share one.
LENGTH_RATIO = 1.5
INDEXING_NICENESS = 10


@dataclass(eq=False)
class Query:
    text: str
    vector: Future[Floats] = field(default_factory=Future)

    def resembles(self, other: "Query") -> bool:
        shorter, longer = sorted((len(self.text), len(other.text)))
        return longer <= shorter * LENGTH_RATIO


class QueryBatcher:
    """Embeds concurrent queries in one batch, which halves the CPU time for each."""

    def __init__(self) -> None:
        self._waiting: list[Query] = []
        self._lock = threading.Lock()

    @contextmanager
    def waiting(self, text: str) -> Iterator[Query]:
        with self._lock:
            self._waiting.append(query := Query(text))
        try:
            yield query
        finally:
            self._take(query, 1)

    def embed(self, query: Query, embedder: Embedder) -> Floats:
        """Returns the query's vector, which another thread's batch may be computing. This blocks."""
        if batch := self._take(query, embedder.batch_size):
            try:
                vectors = embedder.embed_queries([each.text for each in batch])
            except Exception as error:
                for each in batch:
                    each.vector.set_exception(error)
            else:
                for each, vector in zip(batch, vectors, strict=True):
                    each.vector.set_result(vector)
        return query.vector.result()

    def _take(self, query: Query, most: int) -> list[Query]:
        with self._lock:
            if query not in self._waiting:
                return []
            batch = [query, *(each for each in self._waiting if each is not query and each.resembles(query))]
            self._waiting = [each for each in self._waiting if each not in batch[:most]]
            return batch[:most]


def _lower_thread_priority() -> None:
    # Only on Linux does each thread have its own priority.
    if sys.platform == "linux":
        os.nice(INDEXING_NICENESS)


class JobRunner:
    def __init__(self, folder: IndexFolder) -> None:
        self._spaces = SpaceStores(folder)
        self._passages = PassageStores(folder)
        self._reranker = cache(load_reranker)
        self._rerank_thread = ThreadPoolExecutor(1)
        self._remote = cache(ServerVectorStore)
        self._embedder_options: dict[str, Any] | None = None
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()
        self._query_threads = ThreadPoolExecutor(4)
        self._index_thread = ThreadPoolExecutor(1, initializer=_lower_thread_priority)
        self._erase_thread = ThreadPoolExecutor(1, initializer=_lower_thread_priority)
        self._batcher = QueryBatcher()
        self._queries = 0
        self._no_queries = threading.Event()
        self._no_queries.set()
        self._erase_thread.submit(self._spaces.run_deletions)

    async def run(self, job: dict[str, Any]) -> dict[str, Any]:
        loop = asyncio.get_running_loop()
        if job["do"] == "rerank":
            with self._ahead_of_indexing():
                return await loop.run_in_executor(self._rerank_thread, self._rerank, job)
        if job["do"] == "query":
            with self._ahead_of_indexing(), self._batcher.waiting(job["text"]) as query:
                return await loop.run_in_executor(self._query_threads, self._query, job, query)
        if job["do"] == "erase":  # It has its own thread, so that other spaces' indexing does not wait.
            await loop.run_in_executor(self._erase_thread, self._spaces.run_deletions)
            return {}
        if "embedder" in job:
            # Loading on a query thread gives the model's threads normal priority.
            await loop.run_in_executor(self._query_threads, self._load, job["embedder"])
        return await loop.run_in_executor(self._index_thread, self._index, job)

    def halt(self) -> None:
        self._spaces.halt()
        self._passages.halt()

    @contextmanager
    def _ahead_of_indexing(self) -> Iterator[None]:
        self._queries += 1
        self._no_queries.clear()
        try:
            yield
        finally:
            self._queries -= 1
            if not self._queries:
                self._no_queries.set()

    def _load(self, options: dict[str, Any]) -> Embedder:
        with self._loading:
            if self._embedder is None:
                self._embedder, self._embedder_options = Embedder(**options), options
            if options != self._embedder_options:
                raise Unavailable("another Mercury process is using this home with another embedder")
            return self._embedder

    def _query(self, job: dict[str, Any], query: Query) -> dict[str, Any]:
        embedder = self._load(job["embedder"])
        vector = self._batcher.embed(query, embedder)
        nearest = self._passages.nearest(job, embedder, vector) if "sources" in job else {}
        return _reply(embedder, vector) | {"is_noise": embedder.is_gibberish(vector)} | nearest

    def _rerank(self, job: dict[str, Any]) -> dict[str, Any]:
        """Gives no scores if the searcher has stopped waiting, so that a busy worker builds no backlog."""
        model = self._reranker(job["model"])
        texts = takewhile(lambda _: clock.now() < job["deadline"], job["texts"])
        scores = [model.relevance(job["text"], text) for text in texts]
        return {"scores": scores if len(scores) == len(job["texts"]) else None}

    def _index(self, job: dict[str, Any]) -> dict[str, Any]:
        match job["do"]:
            case "pieces":
                return self._embed_chunks(job)
            case "passages":
                embedder = self._load(job["embedder"])
                return self._passages.advance(job, embedder, partial(self._embed_between_queries, embedder))
            case "prune":
                self._store_for(job).prune(job["shelf"], set(job["documents"]), job["before"])
            case "drop":
                self._store_for(job).drop(job["shelf"], job["documents"])
        return {}

    def _store_for(self, job: dict[str, Any]) -> VectorStore:
        return self._remote(job["chroma_url"]) if job["chroma_url"] else self._spaces.of(job["space"])

    def _embed_chunks(self, job: dict[str, Any]) -> dict[str, Any]:
        embedder = self._load(job["embedder"])
        identity, store = embedder.identity, self._store_for(job)
        store.use(identity)
        chunks = {chunk: (document, text) for chunk, document, text in job["pieces"]}
        found = store.get(list(chunks))
        missing = list(chunks.keys() - found.keys())
        vectors = self._embed_between_queries(embedder, [chunks[chunk][1] for chunk in missing])
        if embedder.identity is not identity:
            return self._embed_chunks(job)
        found.update(zip(missing, vectors, strict=True))
        if missing:
            unwanted = set(job["erased"])
            rows = [(chunk, chunks[chunk][0], found[chunk]) for chunk in missing if chunk not in unwanted]
            store.add(job["space"], job["shelf"], rows, job["read_at"])
        return _reply(embedder, np.stack([found[chunk] for chunk, _, _ in job["pieces"]]))

    def _embed_between_queries(self, embedder: Embedder, texts: list[str]) -> list[Floats]:
        # Sorting by length puts similar texts in a batch, which then needs little padding.
        order, vectors = sorted(range(len(texts)), key=lambda at: len(texts[at])), dict[int, Floats]()
        for start in range(0, len(order), embedder.batch_size):
            self._no_queries.wait(timeout=1)
            batch = order[start : start + embedder.batch_size]
            vectors.update(zip(batch, embedder.embed_passages([texts[at] for at in batch]), strict=True))
        return [vectors[at] for at in range(len(texts))]


def _reply(embedder: Embedder, vectors: Floats) -> dict[str, Any]:
    return {
        "stamp": embedder.identity.fingerprint,
        "unrelated": embedder.baseline_similarity,
        "dimension": vectors.shape[-1],
        "vectors": base64.b64encode(vectors.astype(np.float32).tobytes()).decode(),
    }
