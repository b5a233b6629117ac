"""The word index of passages, kept in SQL and scored with BM25.

A row lists where one term occurs in one block of a source's passages. So a query reads a few rows for each
word, and a change rewrites only the blocks that it touches. Statistics come only from the sources that are
searched: a full-text index of the database would let hidden sources sway the scores.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select

from mercury_bot.search.keyword_index import rarity
from mercury_bot.search.types import Floats, Integers
from mercury_bot.store.tables import knowledge_postings

K1, B = 0.9, 0.75
BLOCK = 4096
TERMS_IN_A_STATEMENT = 2000
OCCURRENCE = np.dtype([("term", "<i8"), ("number", "<i8"), ("count", "u1"), ("length", "<u2")])
"""A term in the passage with that number, how often it is there, and the passage's length in terms."""
NONE = np.empty(0, OCCURRENCE)
_STORED = np.dtype([("offset", "<u2"), ("count", "u1"), ("length", "<u2")])
# A passage's key holds its source's id above its number.
_NUMBER_BITS = 36

Occurrences = NDArray[Any]
c = knowledge_postings.c


@dataclass(frozen=True)
class WordScores:
    keys: Integers
    """The passages that have any of the words, in ascending order. `split_key` reads one."""
    scores: Floats
    rarities: dict[tuple[int, ...], float]
    """The weight of each word of the query."""

    def best(self, limit: int) -> list[int]:
        among = np.argpartition(-self.scores, limit)[:limit] if len(self.keys) > limit else slice(None)
        return [int(key) for key in self.keys[among]]

    def of(self, key: int) -> float:
        at = int(np.searchsorted(self.keys, key))
        return float(self.scores[at]) if at < len(self.keys) and self.keys[at] == key else 0


def key_of(source_id: int, number: int) -> int:
    return source_id << _NUMBER_BITS | number


def split_key(key: int) -> tuple[int, int]:
    return divmod(key, 1 << _NUMBER_BITS)


def occurrences_in(passages: Sequence[Sequence[int]]) -> Occurrences:
    """Takes the terms of each passage. The passages are numbered from 0."""
    rows = [
        (term, number, min(count, 255), len(terms))
        for number, terms in enumerate(passages)
        for term, count in Counter(terms).items()
    ]
    return np.array(rows, OCCURRENCE)


def update(
    connection: Connection, source_id: int, added: Occurrences, removed: Sequence[tuple[range, Integers]]
) -> None:
    """Adds occurrences, and removes passages, which are given with all of their terms."""
    touched: defaultdict[int, set[int]] = defaultdict(set)
    for block in np.unique(added["number"] // BLOCK).tolist():
        touched[block].update(added["term"][added["number"] // BLOCK == block].tolist())
    for numbers, terms in removed:
        for block in range(numbers.start // BLOCK, (numbers.stop - 1) // BLOCK + 1):
            touched[block].update(terms.tolist())
    gone = [number for numbers, _ in removed for number in numbers]
    for block, touched_terms in touched.items():
        old = _decoded(_take_rows(connection, source_id, block, sorted(touched_terms)))
        both = np.concatenate([old, added[added["number"] // BLOCK == block]])
        kept = both[~np.isin(both["number"], gone)]
        if rows := [{"source_id": source_id, "block": block, **each} for each in _encoded(kept)]:
            connection.execute(insert(knowledge_postings), rows)


def score(
    connection: Connection,
    source_ids: Sequence[int],
    words: Sequence[tuple[int, ...]],
    total: int,
    length: float,
) -> WordScores:
    """`total` counts the passages of these sources, and `length` is their mean number of terms."""
    wanted = c.source_id.in_(source_ids), c.term.in_({term for forms in words for term in forms})
    first_key = c.source_id * (1 << _NUMBER_BITS) + c.block * BLOCK
    found = _decoded(connection.execute(select(c.term, first_key, c.entries).where(*wanted)))
    terms, counts = np.ascontiguousarray(found["term"]), found["count"].astype(np.float32)
    scores = counts * (K1 + 1) / (counts + K1 * (1 - B + B * found["length"] / max(length, 1)))
    rarities, weights = {}, np.zeros(len(found), np.float32)
    for forms in dict.fromkeys(words):
        is_word = np.isin(terms, forms)
        weights[is_word] = rarities[forms] = rarity(int(is_word.sum()), total)
    keys, slots = np.unique(found["number"], return_inverse=True)
    return WordScores(keys, np.bincount(slots, scores * weights).astype(np.float32), rarities)


def _take_rows(
    connection: Connection, source_id: int, block: int, terms: list[int]
) -> Iterator[Sequence[Any]]:
    for start in range(0, len(terms), TERMS_IN_A_STATEMENT):
        some = (
            c.source_id == source_id,
            c.block == block,
            c.term.in_(terms[start : start + TERMS_IN_A_STATEMENT]),
        )
        taking = delete(knowledge_postings).where(*some).returning(c.term, c.entries)
        yield from ((term, block * BLOCK, entries) for term, entries in connection.execute(taking).all())


def _decoded(rows: Iterable[Sequence[Any]]) -> Occurrences:
    """Each row has a term, the number at which its block starts, and its entries."""
    terms, firsts, blobs = tuple(zip(*rows, strict=True)) or ((), (), ())
    stored, sizes = np.frombuffer(b"".join(blobs), _STORED), [len(each) // _STORED.itemsize for each in blobs]
    found = np.empty(len(stored), OCCURRENCE)
    found["term"] = np.repeat(np.array(terms, np.int64), sizes)
    found["number"] = np.repeat(np.array(firsts, np.int64), sizes) + stored["offset"]
    found["count"], found["length"] = stored["count"], stored["length"]
    return found


def _encoded(occurrences: Occurrences) -> Iterator[dict[str, Any]]:
    ordered = occurrences[np.argsort(occurrences["term"], kind="stable")]
    stored = np.empty(len(ordered), _STORED)
    stored["offset"], stored["count"], stored["length"] = (
        ordered["number"] % BLOCK,
        ordered["count"],
        ordered["length"],
    )
    terms, starts = np.unique(ordered["term"], return_index=True)
    for term, (start, end) in zip(terms.tolist(), pairwise([*starts.tolist(), len(stored)]), strict=True):
        yield {"term": term, "entries": stored[start:end].tobytes()}
