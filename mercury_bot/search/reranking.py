"""Asks the search worker's re-ranker how well each text answers a query. Search goes on without it."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from mercury_bot.search.embedding_service import EmbeddingService
from mercury_bot.search.types import Unavailable
from mercury_bot.util import clock
from mercury_bot.util.backoff import Backoff
from mercury_bot.util.text import sanitize

# The query and a text share the model's window.
LONGEST_QUERY_CHARS = 500
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 30, 3600

RERANKED = 12
RANKS_PER_UNIT = 2

T = TypeVar("T")
log = logging.getLogger(__name__)


class Reranker:
    def __init__(self, worker: EmbeddingService, model: str | None) -> None:
        self.problem: str | None = None
        self._worker = worker
        self._model = model
        self._retry_at = 0.0
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)

    async def scores(self, query: str, texts: Sequence[str], patience: float) -> list[float] | None:
        """Returns the log of the odds for each text, or None if the re-ranker is off, broken or too slow."""
        if not (self._model and patience > 0 and time.monotonic() >= self._retry_at):
            return None
        asking = self._worker.in_background(self._ask(query, texts, clock.now() + patience * clock.SECOND))
        await asyncio.wait([asking], timeout=patience)
        return asking.result() if asking.done() and not asking.cancelled() else None

    async def reordered(
        self, query: str, found: list[T], text_of: Callable[[T], str], patience: float
    ) -> list[T]:
        """Reorders the best of a ranking that has no scores to add to. Each rank counts as one point."""
        top = found[:RERANKED]
        if len(top) < 2 or not (odds := await self.scores(query, [*map(text_of, top)], patience)):
            return found
        order = sorted(range(len(top)), key=lambda rank: rank - RANKS_PER_UNIT * odds[rank])
        return [*(top[rank] for rank in order), *found[RERANKED:]]

    async def load(self) -> None:
        """Downloads and converts the model, so that no search has to wait for that."""
        if self._model:
            await self._ask("", [], 0)

    async def _ask(self, query: str, texts: Sequence[str], deadline: float) -> list[float] | None:
        job = {"do": "rerank", "model": self._model, "text": sanitize(query[:LONGEST_QUERY_CHARS])}
        try:
            reply = await self._worker.request(job | {"texts": texts, "deadline": deadline})
        except Unavailable as error:
            if str(error) != self.problem:
                log.warning("Search goes without the re-ranker: %s", error)
            self.problem, self._retry_at = str(error), time.monotonic() + self._backoff.next_delay()
            return None
        self.problem = None
        self._backoff.reset()
        scores: list[float] | None = reply["scores"]
        return scores
