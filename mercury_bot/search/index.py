"""The base class of search indexes. It scores keywords on a thread while the worker embeds the query."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import ClassVar, TypeVar

from mercury_bot.search.corpus import Corpus
from mercury_bot.search.embedding_service import LONGEST_QUERY_CHARS, EmbeddingService
from mercury_bot.search.indexer import Indexer, Progress
from mercury_bot.search.scoring import (
    KeywordScores,
    SemanticScores,
    best_first,
    score_keywords,
    score_semantics,
)
from mercury_bot.search.types import Document, Embeddings, Floats, Hit, Mask, Ranking
from mercury_bot.util.text import sanitize

T = TypeVar("T")
Scored = tuple[Floats, dict[str, Mask]]
"""Each slot's score, and for each reason the slots that it matched. A slot with no reason is not a hit."""


class SearchIndex(ABC):
    kind: ClassVar[str]
    min_similarity: ClassVar[float]
    """The lowest similarity at which a document is a hit by meaning alone."""

    def __init__(self, embeddings: EmbeddingService, space: str) -> None:
        self._embeddings = embeddings
        self._space = space
        self._corpus = Corpus(space)
        self._indexer = Indexer(self._corpus, embeddings, space, self.kind)

    def __len__(self) -> int:
        return len(self._corpus.by_key)

    def put(self, document: Document) -> None:
        with self._corpus.lock:
            self._corpus.put(document)

    def remove(self, key: str) -> None:
        with self._corpus.lock:
            self._corpus.remove(key)

    async def on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    def embed_soon(self) -> None:
        self._indexer.start()

    async def embed_all(self, progress: Progress = lambda _done, _total: None) -> bool:
        return await self._indexer.finish(progress)

    async def search(
        self,
        query: str,
        limit: int,
        *,
        language: str,
        patience: float,
        zone: str = "UTC",
        usage: Mapping[str, float] = MappingProxyType({}),
        only: str | None = None,
    ) -> Ranking:
        """Ranks the documents, waiting up to `patience` seconds for the embedder. 0 means keywords only."""
        query = sanitize(query.strip()[:LONGEST_QUERY_CHARS])
        wants_meaning = patience > 0 and only in (None, "meaning") and self._embeddings.is_available
        if not (query and len(self) and limit > 0):
            return Ranking([], wants_meaning and self._embeddings.problem is None)
        embedding = (
            self._embeddings.in_background(self._embeddings.embed_query(query)) if wants_meaning else None
        )
        deadline = asyncio.get_running_loop().time() + patience
        score = partial(score_keywords, self._corpus, query, language, zone)
        keyword = await self.on_thread(partial(self._score_keywords, score))
        embedded = await self._wait_for(embedding, deadline) if embedding else None
        return await self.on_thread(partial(self._rank, score, keyword, embedded, limit, usage, only))

    @abstractmethod
    def _fuse(
        self, keyword: KeywordScores, semantic: SemanticScores, usage: Mapping[str, float]
    ) -> Scored: ...

    async def _wait_for(
        self, embedding: asyncio.Task[Embeddings | None], deadline: float
    ) -> Embeddings | None:
        self._indexer.start(also_to_clean_up=True)
        embedded = None
        try:
            async with asyncio.timeout_at(deadline):
                await asyncio.wait([embedding])
                if embedding.cancelled() or not (embedded := embedding.result()):
                    return None
                if (matrix := self._corpus.matrix) and matrix.fingerprint != embedded.fingerprint:
                    await self.on_thread(partial(self._change_embedder, embedded))
                await self._indexer.finish()
        except TimeoutError:
            pass
        return embedded

    def _change_embedder(self, embedded: Embeddings) -> None:
        with self._corpus.lock:
            self._corpus.matrix_for(embedded)

    def _score_keywords(self, score: Callable[[], KeywordScores]) -> KeywordScores:
        with self._corpus.lock:
            return score()

    def _rank(
        self,
        score: Callable[[], KeywordScores],
        keyword: KeywordScores,
        embedded: Embeddings | None,
        limit: int,
        usage: Mapping[str, float],
        only: str | None,
    ) -> Ranking:
        corpus = self._corpus
        with corpus.lock:
            if not corpus.by_key:
                return Ranking([], embedded is not None)
            if keyword.version != corpus.version:
                keyword = score()
            semantic = score_semantics(corpus, embedded, keyword.alive, self.min_similarity)
            scores, reasons = (
                _single_ranking(only, keyword, semantic) if only else self._fuse(keyword, semantic, usage)
            )
            found = keyword.alive & False
            for slots in reasons.values():
                found |= slots
            hits = [
                Hit(entry.document.key, float(scores[slot]), tuple(r for r in reasons if reasons[r][slot]))
                for slot in best_first(scores, found, keyword.times, limit)
                if (entry := corpus.entries[slot])
            ]
        return Ranking(hits, bool(semantic.known.any()))


def _single_ranking(name: str, keyword: KeywordScores, semantic: SemanticScores) -> Scored:
    scores, matched = {
        "exact": (keyword.scores + 1, keyword.exact),
        "words": (keyword.scores, keyword.matched),
        "meaning": (semantic.scores, semantic.matched),
    }[name]
    return scores, {name: matched}
