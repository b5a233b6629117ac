"""Fetching or making the vectors that a corpus lacks, in the background."""

import asyncio
from collections.abc import Callable

from mercury_bot.search.corpus import Corpus, Entry
from mercury_bot.search.folder import digest
from mercury_bot.search.meaning import pieces_of
from mercury_bot.search.orders import Erased
from mercury_bot.search.types import Embedded, Piece
from mercury_bot.search.vectors import Vectors
from mercury_bot.util import clock
from mercury_bot.util.text import mend

BATCH_PIECES = 128
Progress = Callable[[int, int], None]


class Indexing:
    def __init__(self, corpus: Corpus, vectors: Vectors, space: str, kind: str) -> None:
        self._corpus = corpus
        self._vectors = vectors
        self._space = space
        self._shelf = digest(space, kind, "shelf")
        self._made_at = clock.now()
        self._erased = Erased()
        self._is_pruned = False
        self._batch: asyncio.Task[bool] | None = None
        self._running: asyncio.Task[None] | None = None

    def start(self, *, also_to_tidy: bool = False) -> None:
        """A removal alone is not worth starting the worker for."""
        has_work = self._corpus.unembedded or (also_to_tidy and self._corpus.gone)
        is_running = self._running and not self._running.done()
        if has_work and self._vectors.is_worth_trying and not is_running:
            self._running = self._vectors.in_background(self._run(self._vectors.erasures[self._space]))

    async def finish(self, progress: Progress = lambda _done, _total: None) -> bool:
        """Whether every document has its vectors. Being cancelled stops the waiting, not the work."""
        while self._corpus.unembedded:
            if not self._vectors.is_worth_trying:
                return False
            self.start()
            batch = self._next_batch()
            await asyncio.wait([batch])
            if batch.cancelled() or not batch.result():
                return False
            total = len(self._corpus.by_key)
            progress(max(0, total - len(self._corpus.unembedded)), total)
        return not self._vectors.is_off

    async def _run(self, erasures: int) -> None:
        def may_go_on() -> bool:
            return self._vectors.is_worth_trying and self._vectors.erasures[self._space] == erasures

        while may_go_on():
            if self._corpus.unembedded:
                await self._next_batch()
            else:
                await self._drop_unneeded()
                if not self._corpus.unembedded:
                    return

    def _next_batch(self) -> asyncio.Task[bool]:
        if not self._batch or self._batch.done():
            self._batch = self._vectors.in_background(self._embed_batch())
        return self._batch

    async def _embed_batch(self) -> bool:
        erasures, read_at = self._vectors.erasures[self._space], clock.now()
        batch = await asyncio.to_thread(self._take)
        pieces = [piece for _, pieces in batch for piece in pieces]
        if not pieces or self._vectors.erasures[self._space] != erasures:
            return True
        space = digest(self._space)
        if embedded := await self._vectors.of_pieces(space, self._shelf, pieces, read_at, self._erased):
            await asyncio.to_thread(self._keep, batch, embedded)
        if not self._corpus.unembedded:
            self._erased = Erased()
        return embedded is not None

    def _take(self) -> list[tuple[Entry, list[Piece]]]:
        """The newest first, since they are the likeliest to be asked for."""
        batch, size = [], 0
        with self._corpus.lock:
            for entry in reversed(self._corpus.unembedded.values()):
                texts = pieces_of(mend(entry.document.text)) or [entry.folded[:1]]
                pieces = [
                    Piece(digest(self._shelf, entry.digest, text), entry.digest, text) for text in texts
                ]
                batch.append((entry, pieces))
                if (size := size + len(pieces)) >= BATCH_PIECES:
                    break
        return batch

    def _keep(self, batch: list[tuple[Entry, list[Piece]]], embedded: Embedded) -> None:
        with self._corpus.lock:
            matrix, start = self._corpus.matrix_for(embedded), 0
            for entry, pieces in batch:
                if self._corpus.unembedded.get(entry.document.key) is entry:
                    matrix.add(entry.slot, embedded.vectors[start : start + len(pieces)])
                    del self._corpus.unembedded[entry.document.key]
                start += len(pieces)

    async def _drop_unneeded(self) -> None:
        if not self._is_pruned:
            self._is_pruned = True
            await self._vectors.prune(self._shelf, await asyncio.to_thread(self._needed), self._made_at)
        if self._corpus.gone:
            await self._vectors.drop(self._shelf, await asyncio.to_thread(self._take_gone))

    def _needed(self) -> list[str]:
        with self._corpus.lock:
            return list(self._corpus.digests)

    def _take_gone(self) -> list[str]:
        with self._corpus.lock:
            gone, self._corpus.gone = self._corpus.gone, set()
        return list(gone)
