"""One index's documents. Each has a slot, its place in every array of scores."""

import threading
from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np

from mercury_bot.search.folder import digest
from mercury_bot.search.language import fold, words_of
from mercury_bot.search.meaning import Matrix
from mercury_bot.search.types import Document, Embedded
from mercury_bot.search.words import WordIndex

LONGEST_DOCUMENT_CHARS = 100_000
TOLERATED_EMPTY_SLOTS = 64
QUESTION_TAIL_CHARS = 200


@dataclass(slots=True, eq=False)
class Entry:
    document: Document
    folded: str
    digest: str
    turn: int
    """Its place in the order of putting, which it keeps when it is replaced."""
    slot: int = -1


class Corpus:
    """Hold `lock` to use it. The event loop, which may not, reads only the sizes of the collections."""

    def __init__(self, space: str) -> None:
        self.lock = threading.Lock()
        self.version = 0
        self.by_key: dict[str, Entry] = {}
        self.unembedded: dict[str, Entry] = {}
        self.digests: Counter[str] = Counter()
        self.gone: set[str] = set()
        """The digests whose stored vectors no document needs any more."""
        self.matrix: Matrix | None = None
        self._space = space
        self._empty_the_slots()

    def put(self, document: Document) -> None:
        old = self.by_key.get(document.key)
        if old and old.document == document:
            return
        self.version += 1
        if old and old.document.text == document.text:
            old.document = document
            self.moments[old.slot] = document.at
            self.speakers[old.slot], self.threads[old.slot] = self._numbers_of(document)
            return
        folded = fold(document.text[:LONGEST_DOCUMENT_CHARS])
        entry = Entry(document, folded, digest(self._space, document.text), old.turn if old else self.version)
        self.remove(document.key)
        self._seat(entry)
        self.by_key[document.key] = entry
        self.digests[entry.digest] += 1
        self.gone.discard(entry.digest)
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
            self.gone.add(entry.digest)
        if len(self.entries) > 2 * len(self.by_key) + TOLERATED_EMPTY_SLOTS:
            self._close_up()

    def matrix_for(self, embedded: Embedded) -> Matrix:
        """Starts afresh when the embedder has changed."""
        if not self.matrix or self.matrix.stamp != embedded.stamp:
            if self.matrix:
                self.unembedded = {key: entry for key, entry in self.by_key.items() if entry.folded}
            self.matrix = Matrix(embedded.stamp, embedded.vectors.shape[1])
        return self.matrix

    def _empty_the_slots(self) -> None:
        self.entries: list[Entry | None] = []
        self.words = WordIndex()
        self.alive, self.asks = array("b"), array("b")
        self.moments, self.turns = array("q"), array("q")
        self.speakers, self.threads = array("q"), array("q")
        self.speaker_numbers: dict[str, int] = {}

    def _seat(self, entry: Entry) -> None:
        entry.slot = len(self.entries)
        speaker, thread = self._numbers_of(entry.document)
        self.entries.append(entry)
        self.words.append(words_of(entry.folded))
        self.alive.append(True)
        self.asks.append(any(mark in entry.folded[-QUESTION_TAIL_CHARS:] for mark in "?؟"))
        self.moments.append(entry.document.at)
        self.turns.append(entry.turn)
        self.speakers.append(speaker)
        self.threads.append(thread)

    def _numbers_of(self, document: Document) -> tuple[int, int]:
        """Of its speaker and its thread, or -1 for none."""
        numbers = self.speaker_numbers
        speaker = numbers.setdefault(document.speaker, len(numbers)) if document.speaker else -1
        return speaker, -1 if document.thread is None else hash(document.thread) % 2**63

    def _close_up(self) -> None:
        alive = np.array(self.alive, bool)
        if self.matrix:
            self.matrix.renumber(np.where(alive, np.cumsum(alive) - 1, -1))
        entries = self.entries
        self._empty_the_slots()
        for entry in filter(None, entries):
            self._seat(entry)
