"""Keeps one vector for each passage of each knowledge source, and finds a query's nearest passages.

A store also holds its own position in the source's history of changes. So a store that was wiped, or that
belongs to another replica, knows what it lacks.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from mercury_bot.search.chroma_client import NEAREST_CONFIGURATION
from mercury_bot.search.index_folder import IndexFolder, digest
from mercury_bot.search.types import Floats, Position
from mercury_bot.search.worker.embedder import Embedder
from mercury_bot.search.worker.vector_store import EmbeddedVectorStore, Row, ServerVectorStore, VectorStore

POSITION_ROW = "position"
Job = dict[str, Any]


class PassageStores:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        self._stores: dict[tuple[str, str | None], VectorStore] = {}
        self._opening = threading.Lock()

    def nearest(self, job: Job, embedder: Embedder, query: Floats) -> Job:
        """For each source, gives the similarity of its nearest passages and of those that the job names."""
        found = {}
        for key, numbers in job["sources"].items():
            store = self._store(key, job, embedder)
            ids = {*store.nearest(query, job["limit"] + 1), *map(str, numbers)} - {POSITION_ROW}
            vectors = store.get(list(ids)) if ids else {}
            similarities = [(int(number), float(vector @ query)) for number, vector in vectors.items()]
            found[key] = {"similarities": similarities, "position": _position(store)}
        return {"sources": found}

    def advance(self, job: Job, embedder: Embedder, embed: Callable[[list[str]], list[Floats]]) -> Job:
        """Makes the job's changes, unless the store is not where the job starts. Gives its position."""
        store, start = self._store(job["source"], job, embedder), Position(*job["from"])
        if _position(store) == start:
            vectors = iter(embed([chunk for _, chunks in job["passages"] for chunk in chunks]))
            rows: list[Row] = [
                (str(number), {"number": number}, _mean([next(vectors) for _ in chunks]))
                for number, chunks in job["passages"]
            ]
            if _position(store) == start:  # Another replica may have been faster.
                store.delete(
                    [str(number) for first, count in job["deleted"] for number in range(first, first + count)]
                )
                sample = np.array(embedder.identity.sample, np.float32)
                store.put([*rows, (POSITION_ROW, Position(*job["to"])._asdict(), sample)])
        return {"position": _position(store)}

    def halt(self) -> None:
        for store in list(self._stores.values()):
            if isinstance(store, EmbeddedVectorStore):
                store.halt()

    def _store(self, key: str, job: Job, embedder: Embedder) -> VectorStore:
        url = job["chroma_url"]
        with self._opening:
            self._close_removed()
            if (key, url) not in self._stores:
                self._stores[key, url] = ServerVectorStore(url, digest(key)) if url else self._on_disk(key)
            store = self._stores[key, url]
        store.use(embedder.identity)
        return store

    def _on_disk(self, key: str) -> EmbeddedVectorStore:
        (folder := self._folder.of_source(key)).path.mkdir(parents=True, exist_ok=True)
        return EmbeddedVectorStore(folder, NEAREST_CONFIGURATION)

    def _close_removed(self) -> None:
        for (key, url), store in list(self._stores.items()):
            if isinstance(store, EmbeddedVectorStore) and not self._folder.of_source(key).path.is_dir():
                store.close()
                del self._stores[key, url]


def _position(store: VectorStore) -> Position:
    return Position(**store.metadata_of(POSITION_ROW))


def _mean(vectors: list[Floats]) -> Floats:
    """The model reads only a part of a passage at a time. The mean ranks as well as a vector for each."""
    total: Floats = np.sum(vectors, axis=0)
    return total / max(float(np.linalg.norm(total)), 1e-12)
