"""The life of a search: words are scored on a thread while the worker embeds the query."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar

from mercury_bot.search.corpus import Corpus
from mercury_bot.search.evidence import Meaning, Wording, best_first, by_meaning, by_wording
from mercury_bot.search.indexing import Indexing, Progress
from mercury_bot.search.types import Document, Embedded, Flags, Floats, Hit, Ranking
from mercury_bot.search.vectors import LONGEST_QUERY_CHARS, Vectors
from mercury_bot.util.text import mend

Scored = tuple[Floats, dict[str, Flags]]
"""Each slot's score, and the slots that each reason speaks for. A slot with no reason is no hit."""


class Index(ABC):
    kind: ClassVar[str]
    floor: ClassVar[float]
    """The least similarity that makes a hit by meaning alone."""

    def __init__(self, vectors: Vectors, space: str) -> None:
        self._vectors = vectors
        self._corpus = Corpus(space)
        self._indexing = Indexing(self._corpus, vectors, space, self.kind)

    def __len__(self) -> int:
        return len(self._corpus.by_key)

    def put(self, document: Document) -> None:
        with self._corpus.lock:
            self._corpus.put(document)

    def remove(self, key: str) -> None:
        with self._corpus.lock:
            self._corpus.remove(key)

    def embed_soon(self) -> None:
        self._indexing.start()

    async def embed_all(self, progress: Progress = lambda _done, _total: None) -> bool:
        return await self._indexing.finish(progress)

    async def search(
        self,
        query: str,
        limit: int,
        *,
        language: str,
        patience: float,
        usage: Mapping[str, float] = MappingProxyType({}),
        only: str | None = None,
    ) -> Ranking:
        """`patience` is the seconds to wait for the embedder. With 0 it is not even started."""
        query = mend(query.strip()[:LONGEST_QUERY_CHARS])
        wants_meaning = patience > 0 and only in (None, "meaning") and self._vectors.is_worth_trying
        if not (query and len(self) and limit > 0):
            return Ranking([], wants_meaning and self._vectors.problem is None)
        embedding = self._vectors.in_background(self._vectors.of_query(query)) if wants_meaning else None
        deadline = asyncio.get_running_loop().time() + patience
        wording = await asyncio.to_thread(self._by_wording, query, language)
        embedded = await self._wait_for(embedding, deadline) if embedding else None
        return await asyncio.to_thread(self._rank, query, language, wording, embedded, limit, usage, only)

    @abstractmethod
    def _fuse(self, wording: Wording, meaning: Meaning, usage: Mapping[str, float]) -> Scored: ...

    async def _wait_for(self, embedding: asyncio.Task[Embedded | None], deadline: float) -> Embedded | None:
        self._indexing.start(also_to_tidy=True)
        embedded = None
        try:
            async with asyncio.timeout_at(deadline):
                await asyncio.wait([embedding])
                if embedding.cancelled() or not (embedded := embedding.result()):
                    return None
                if (matrix := self._corpus.matrix) and matrix.stamp != embedded.stamp:
                    await asyncio.to_thread(self._change_embedder, embedded)
                await self._indexing.finish()
        except TimeoutError:
            pass
        return embedded

    def _change_embedder(self, embedded: Embedded) -> None:
        with self._corpus.lock:
            self._corpus.matrix_for(embedded)

    def _by_wording(self, query: str, language: str) -> Wording:
        with self._corpus.lock:
            return by_wording(self._corpus, query, language)

    def _rank(
        self,
        query: str,
        language: str,
        wording: Wording,
        embedded: Embedded | None,
        limit: int,
        usage: Mapping[str, float],
        only: str | None,
    ) -> Ranking:
        corpus = self._corpus
        with corpus.lock:
            if not corpus.by_key:
                return Ranking([], embedded is not None)
            if wording.version != corpus.version:
                wording = by_wording(corpus, query, language)
            meaning = by_meaning(corpus, embedded, wording.alive, self.floor)
            scores, reasons = _single(only, wording, meaning) if only else self._fuse(wording, meaning, usage)
            found = wording.alive & False
            for slots in reasons.values():
                found |= slots
            hits = [
                Hit(entry.document.key, float(scores[slot]), tuple(r for r in reasons if reasons[r][slot]))
                for slot in best_first(scores, found, wording.moments, limit)
                if (entry := corpus.entries[slot])
            ]
        return Ranking(hits, bool(meaning.known.any()))


def _single(name: str, wording: Wording, meaning: Meaning) -> Scored:
    scores, matched = {
        "exact": (wording.scores + 1, wording.exact),
        "words": (wording.scores, wording.matched),
        "meaning": (meaning.scores, meaning.matched),
    }[name]
    return scores, {name: matched}
