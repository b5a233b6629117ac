"""Embeds concurrent queries in one batch, which halves the CPU time for each."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from mercury_bot.search.types import Floats
from mercury_bot.search.worker.embedder import Embedder

# A batch is padded to its longest text, so only texts of similar length share one.
LENGTH_RATIO = 1.5


@dataclass(eq=False)
class Query:
    text: str
    vector: Future[Floats] = field(default_factory=Future)

    def resembles(self, other: "Query") -> bool:
        shorter, longer = sorted((len(self.text), len(other.text)))
        return longer <= shorter * LENGTH_RATIO


class QueryBatcher:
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
