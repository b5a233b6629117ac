"""Holds one index's documents and vectors in memory. A document's slot is its position in every array."""

import threading
from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np

from mercury_bot.search.index_folder import digest
from mercury_bot.search.keyword_index import KeywordIndex
from mercury_bot.search.tokenizer import fold, words_of
from mercury_bot.search.types import Document, Embeddings, Floats, Integers
from mercury_bot.util.long_work import in_steps

LONGEST_DOCUMENT_CHARS = 100_000
TOLERATED_EMPTY_SLOTS = 64
QUESTION_TAIL_CHARS = 200
# Means and deviations include this many imaginary unrelated documents, to be stable in a tiny corpus.
SMOOTHING_DOCUMENTS = 20


class VectorMatrix:
    """Holds the vectors of all chunks, for exact similarity search."""

    def __init__(self, fingerprint: str, dimension: int) -> None:
        self.fingerprint = fingerprint
        self._rows: Floats = np.empty((0, dimension), np.float32)
        self._slots = array("q")
        self._to_mean: Floats = np.empty(0)

    def add(self, slot: int, vectors: Floats) -> None:
        used = len(self._slots)
        if used + len(vectors) > len(self._rows):
            grown = np.empty((used * 3 // 2 + len(vectors), self._rows.shape[1]), np.float32)
            grown[:used] = self._rows[:used]
            self._rows = grown
        self._rows[used : used + len(vectors)] = vectors
        self._slots.extend([slot] * len(vectors))

    def renumber(self, new_slots: Integers) -> None:
        """Moves each slot's vectors to its new number. A slot whose new number is -1 is dropped."""
        slots = new_slots[np.array(self._slots)]
        self._rows = self._rows[: len(slots)][slots >= 0]
        self._slots = array("q", slots[slots >= 0].tolist())
        self._to_mean = np.empty(0)

    def compare(self, query: Embeddings, size: int) -> tuple[Floats, Floats]:
        """Returns two similarities for each slot, from its closest chunk, or minus infinity if it has none.

        The first runs from 0 for unrelated texts to 1, for any embedder. The second is the cosine after
        subtracting the mean vector, which ignores what all documents share and so ranks better.
        """
        plain, centred = np.full((2, size), -np.inf, np.float32)
        if not self._slots:
            return plain, centred
        rows, slots = self._rows[: len(self._slots)], np.array(self._slots)

        def similarity_to(vector: Floats) -> Floats:
            # `@` is avoided, because its BLAS threads would spin on the cores that the embedder needs.
            cosines: Floats = np.einsum("ij,j->i", rows, vector)
            return (cosines - query.baseline_similarity) / (1 - query.baseline_similarity)

        if len(self._to_mean) != len(rows):
            self._to_mean = similarity_to(rows.mean(axis=0))
        to_query = similarity_to(query.vectors[0])
        mean_weight = len(rows) / (len(rows) + SMOOTHING_DOCUMENTS)
        shared = mean_weight**2 * self._to_mean.mean()
        products = to_query - mean_weight * (to_query.mean() + self._to_mean) + shared
        lengths = np.sqrt((1 - 2 * mean_weight * self._to_mean + shared).clip(0.05))
        np.maximum.at(plain, slots, to_query)
        np.maximum.at(centred, slots, products / lengths)
        return plain, centred


@dataclass(slots=True, eq=False)
class CorpusEntry:
    document: Document
    folded: str
    digest: str
    sequence: int
    """The order in which the document was added. Replacing the document does not change it."""
    slot: int = -1


class Corpus:
    """Callers must hold `lock`. The event loop must not take it, and reads only the collections' sizes."""

    def __init__(self, space: str) -> None:
        self.lock = threading.Lock()
        self.version = 0
        self.by_key: dict[str, CorpusEntry] = {}
        self.unembedded: dict[str, CorpusEntry] = {}
        self.digests: Counter[str] = Counter()
        self.unused_digests: set[str] = set()
        """Digests of removed documents, whose stored vectors can now be deleted."""
        self.matrix: VectorMatrix | None = None
        self._space = space
        self._reset_slots()

    def put(self, document: Document) -> None:
        old = self.by_key.get(document.key)
        if old and old.document == document:
            return
        self.version += 1
        if old and old.document.text == document.text:
            old.document = document
            self.times[old.slot] = document.at
            self.speakers[old.slot], self.threads[old.slot] = self._speaker_and_thread_ids(document)
            return
        folded = fold(document.text[:LONGEST_DOCUMENT_CHARS])
        entry = CorpusEntry(
            document, folded, digest(self._space, document.text), old.sequence if old else self.version
        )
        self.remove(document.key)
        self._assign_slot(entry)
        self.by_key[document.key] = entry
        self.digests[entry.digest] += 1
        self.unused_digests.discard(entry.digest)
        if folded:
            self.unembedded[document.key] = entry

    def remove(self, key: str) -> None:
        if not (entry := self.by_key.pop(key, None)):
            return
        self.version += 1
        self.unembedded.pop(key, None)
        self.entries[entry.slot] = None
        self.alive[entry.slot] = False
        self.digests[entry.digest] -= 1
        if not self.digests[entry.digest]:
            del self.digests[entry.digest]
            self.unused_digests.add(entry.digest)
        if len(self.entries) > 2 * len(self.by_key) + TOLERATED_EMPTY_SLOTS:
            self._compact()

    def matrix_for(self, embedded: Embeddings) -> VectorMatrix:
        """Returns the vector matrix, replacing it with an empty one if the embedder has changed."""
        if not self.matrix or self.matrix.fingerprint != embedded.fingerprint:
            if self.matrix:
                self.unembedded = {key: entry for key, entry in self.by_key.items() if entry.folded}
            self.matrix = VectorMatrix(embedded.fingerprint, embedded.vectors.shape[1])
        return self.matrix

    def _reset_slots(self) -> None:
        self.entries: list[CorpusEntry | None] = []
        self.words = KeywordIndex()
        self.alive, self.is_question = array("b"), array("b")
        self.times, self.sequences = array("q"), array("q")
        self.speakers, self.threads = array("q"), array("q")
        self.speaker_numbers: dict[str, int] = {}

    def _assign_slot(self, entry: CorpusEntry) -> None:
        entry.slot = len(self.entries)
        speaker, thread = self._speaker_and_thread_ids(entry.document)
        self.entries.append(entry)
        self.words.append(words_of(entry.folded))
        self.alive.append(True)
        self.is_question.append(any(mark in entry.folded[-QUESTION_TAIL_CHARS:] for mark in "?؟"))
        self.times.append(entry.document.at)
        self.sequences.append(entry.sequence)
        self.speakers.append(speaker)
        self.threads.append(thread)

    def _speaker_and_thread_ids(self, document: Document) -> tuple[int, int]:
        """Returns numeric ids for the document's speaker and thread, with -1 where it has none."""
        numbers = self.speaker_numbers
        speaker = numbers.setdefault(document.speaker, len(numbers)) if document.speaker else -1
        return speaker, -1 if document.thread is None else hash(document.thread) % 2**63

    def _compact(self) -> None:
        alive = np.array(self.alive, bool)
        if self.matrix:
            self.matrix.renumber(np.where(alive, np.cumsum(alive) - 1, -1))
        entries = self.entries
        self._reset_slots()
        for entry in in_steps(filter(None, entries)):
            self._assign_slot(entry)
