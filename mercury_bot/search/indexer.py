"""Loads or computes the vectors that a corpus is missing, in the background."""

import asyncio
from collections.abc import Callable

import regex

from mercury_bot.search.corpus import Corpus, CorpusEntry
from mercury_bot.search.deletions import DeletedDigests
from mercury_bot.search.embedding_service import EmbeddingService
from mercury_bot.search.index_folder import digest
from mercury_bot.search.types import Chunk, Embeddings
from mercury_bot.util import clock, long_work
from mercury_bot.util.text import sanitize

# This is about the default model's 128 tokens. UTF-8 bytes follow token counts better than letters do.
CHUNK_BYTES = 480
MOST_CHUNKS = 16
BATCH_CHUNKS = 128

_BREAK = regex.compile(r"(?<=[.!?]\s|[\n。！？।])")
_WORD = regex.compile(r"\S{1,40}\s*|\s+")

Progress = Callable[[int, int], None]


def split_into_chunks(text: str) -> list[str]:
    """Splits text at sentence ends, into chunks that are short enough for a small model to read in full."""
    chunks, size = [""], 0
    for sentence in _BREAK.split(text.strip()[: CHUNK_BYTES * MOST_CHUNKS]):
        for part in [sentence] if len(sentence.encode()) <= CHUNK_BYTES else _WORD.findall(sentence):
            if size + len(part.encode()) > CHUNK_BYTES:
                chunks.append("")
                size = 0
            chunks[-1] += part
            size += len(part.encode())
    return [chunk.strip() for chunk in chunks if chunk.strip()][:MOST_CHUNKS]


class Indexer:
    def __init__(self, corpus: Corpus, embeddings: EmbeddingService, space: str, kind: str) -> None:
        self._corpus = corpus
        self._embeddings = embeddings
        self._space = space
        self._partition = digest(space, kind, "shelf")
        self._queue = f"{kind}/{space}"
        self._made_at = clock.now()
        self._erased = DeletedDigests()
        self._is_pruned = False
        self._batch: asyncio.Task[bool] | None = None
        self._running: asyncio.Task[None] | None = None

    def start(self, *, also_to_clean_up: bool = False) -> None:
        """Starts indexing if needed. Removals alone start the worker only with `also_to_clean_up`."""
        has_work = self._corpus.unembedded or (also_to_clean_up and self._corpus.unused_digests)
        is_running = self._running and not self._running.done()
        if has_work and self._embeddings.is_available and not is_running:
            self._running = self._embeddings.in_background(
                self._run(self._embeddings.deletion_counts[self._space])
            )

    async def finish(self, progress: Progress = lambda _done, _total: None) -> bool:
        """Waits for indexing, and returns whether it is complete. Cancelling does not stop the indexing."""
        while self._corpus.unembedded:
            if not self._embeddings.is_available:
                return False
            self.start()
            batch = self._next_batch()
            await asyncio.wait([batch])
            if batch.cancelled() or not batch.result():
                return False
            total = len(self._corpus.by_key)
            progress(max(0, total - len(self._corpus.unembedded)), total)
        return not self._embeddings.is_off

    async def _run(self, deletion_counts: int) -> None:
        def may_continue() -> bool:
            return (
                self._embeddings.is_available
                and self._embeddings.deletion_counts[self._space] == deletion_counts
            )

        while may_continue():
            if self._corpus.unembedded:
                await self._next_batch()
            else:
                await self._drop_unneeded()
                if not self._corpus.unembedded:
                    return

    def _next_batch(self) -> asyncio.Task[bool]:
        if not self._batch or self._batch.done():
            self._batch = self._embeddings.in_background(self._embed_batch())
        return self._batch

    async def _embed_batch(self) -> bool:
        deletion_counts, read_at = self._embeddings.deletion_counts[self._space], clock.now()
        batch = await long_work.on_thread(self._queue, self._collect_batch)
        chunks = [chunk for _, chunks in batch for chunk in chunks]
        if not chunks or self._embeddings.deletion_counts[self._space] != deletion_counts:
            return True
        space = digest(self._space)
        if embedded := await self._embeddings.embed_chunks(
            space, self._partition, chunks, read_at, self._erased
        ):
            await long_work.on_thread(self._queue, self._add_to_matrix, batch, embedded)
        if not self._corpus.unembedded:
            self._erased = DeletedDigests()
        return embedded is not None

    def _collect_batch(self) -> list[tuple[CorpusEntry, list[Chunk]]]:
        """Returns the next documents to embed, newest first, since those are most often searched for."""
        batch, size = [], 0
        with self._corpus.lock:
            for entry in long_work.in_steps(reversed(self._corpus.unembedded.values())):
                texts = split_into_chunks(sanitize(entry.document.text)) or [entry.folded[:1]]
                chunks = [
                    Chunk(digest(self._partition, entry.digest, text), entry.digest, text) for text in texts
                ]
                batch.append((entry, chunks))
                if (size := size + len(chunks)) >= BATCH_CHUNKS:
                    break
        return batch

    def _add_to_matrix(self, batch: list[tuple[CorpusEntry, list[Chunk]]], embedded: Embeddings) -> None:
        with self._corpus.lock:
            matrix, start = self._corpus.matrix_for(embedded), 0
            for entry, chunks in batch:
                if self._corpus.unembedded.get(entry.document.key) is entry:
                    matrix.add(entry.slot, embedded.vectors[start : start + len(chunks)])
                    del self._corpus.unembedded[entry.document.key]
                start += len(chunks)

    async def _drop_unneeded(self) -> None:
        if not self._is_pruned:
            self._is_pruned = True
            used = await long_work.on_thread(self._queue, self._used_digests)
            await self._embeddings.prune(digest(self._space), self._partition, used, self._made_at)
        if self._corpus.unused_digests:
            unused = await long_work.on_thread(self._queue, self._pop_unused_digests)
            await self._embeddings.drop(digest(self._space), self._partition, unused)

    def _used_digests(self) -> list[str]:
        with self._corpus.lock:
            return list(self._corpus.digests)

    def _pop_unused_digests(self) -> list[str]:
        with self._corpus.lock:
            unused_digests, self._corpus.unused_digests = self._corpus.unused_digests, set()
        return list(unused_digests)
