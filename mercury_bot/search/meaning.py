"""One index's vectors, in memory, for exact search."""

from array import array

import numpy as np
import regex

from mercury_bot.search.types import Embedded, Floats, Integers

# About the default model's 128 tokens. Measured in UTF-8, which grows with a script's tokens per letter.
PIECE_BYTES = 480
MOST_PIECES = 16
# Unrelated documents that every mean and spread allows for, so that those of two or three are sane.
IMAGINED_STRANGERS = 20
_BREAK = regex.compile(r"(?<=[.!?]\s|[\n。！？।])")
_WORD = regex.compile(r"\S{1,40}\s*|\s+")


def pieces_of(text: str) -> list[str]:
    """Runs of whole sentences, each short enough for a small model to read to its end."""
    pieces, size = [""], 0
    for sentence in _BREAK.split(text.strip()[: PIECE_BYTES * MOST_PIECES]):
        for part in [sentence] if len(sentence.encode()) <= PIECE_BYTES else _WORD.findall(sentence):
            if size + len(part.encode()) > PIECE_BYTES:
                pieces.append("")
                size = 0
            pieces[-1] += part
            size += len(part.encode())
    return [piece.strip() for piece in pieces if piece.strip()][:MOST_PIECES]


class Matrix:
    def __init__(self, stamp: str, dimension: int) -> None:
        self.stamp = stamp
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
        """A slot whose new number is -1 is dropped."""
        slots = new_slots[np.array(self._slots)]
        self._rows = self._rows[: len(slots)][slots >= 0]
        self._slots = array("q", slots[slots >= 0].tolist())
        self._to_mean = np.empty(0)

    def compare(self, query: Embedded, size: int) -> tuple[Floats, Floats]:
        """For each slot, by its nearest piece, or minus infinity if it has none: two similarities.

        The first runs from 0 for unrelated texts to 1, whatever the embedder. The second is the cosine
        around the mean vector, which leaves out what all these documents share, and so ranks better.
        """
        plain, centred = np.full((2, size), -np.inf, np.float32)
        if not self._slots:
            return plain, centred
        rows, slots = self._rows[: len(self._slots)], np.array(self._slots)

        def similarity_to(vector: Floats) -> Floats:
            # Not `@`, whose BLAS threads would spin on the cores that the embedder needs.
            cosines: Floats = np.einsum("ij,j->i", rows, vector)
            return (cosines - query.unrelated) / (1 - query.unrelated)

        if len(self._to_mean) != len(rows):
            self._to_mean = similarity_to(rows.mean(axis=0))
        to_query = similarity_to(query.vectors[0])
        trust = len(rows) / (len(rows) + IMAGINED_STRANGERS)
        shared = trust**2 * self._to_mean.mean()
        products = to_query - trust * (to_query.mean() + self._to_mean) + shared
        lengths = np.sqrt((1 - 2 * trust * self._to_mean + shared).clip(0.05))
        np.maximum.at(plain, slots, to_query)
        np.maximum.at(centred, slots, products / lengths)
        return plain, centred
