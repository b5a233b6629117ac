"""Splits texts into chunks, and holds the chunks' vectors in memory for exact similarity search."""

from array import array

import numpy as np
import regex

from mercury_bot.search.types import Embeddings, Floats, Integers

# This is about the default model's 128 tokens. UTF-8 bytes follow token counts better than letters do.
CHUNK_BYTES = 480
MOST_CHUNKS = 16
# Means and deviations include this many imaginary unrelated documents, to be stable in a tiny corpus.
SMOOTHING_DOCUMENTS = 20
_BREAK = regex.compile(r"(?<=[.!?]\s|[\n。！？।])")
_WORD = regex.compile(r"\S{1,40}\s*|\s+")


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


class VectorMatrix:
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
