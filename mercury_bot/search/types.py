"""The data types and errors that the search modules share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Document:
    key: str
    text: str
    at: int
    speaker: str | None = None
    thread: int | None = None
    """The id of the conversation. Its documents must be added in the order in which they were said."""


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    score: float
    reasons: tuple[str, ...]
    """Why it matched: any of "exact", "words", "meaning" and "usage"."""


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: list[Hit]
    by_meaning: bool
    """False if semantic search was off, unavailable or too slow."""


class Chunk(NamedTuple):
    """A part of a document that is embedded as one vector."""

    id: str
    document_digest: str
    text: str


@dataclass(frozen=True, slots=True)
class Embeddings:
    fingerprint: str
    """Identifies the embedder. Vectors are comparable only if their fingerprints are equal."""
    vectors: Floats
    baseline_similarity: float
    """The similarity that this embedder gives to unrelated texts."""
    is_gibberish: bool = False
    """True for a query whose vector looks like that of random letters."""


class Position(NamedTuple):
    """How far a store of vectors has followed a knowledge source."""

    number: int = 0
    """It has the passages before this number."""
    revision: int = 0
    """It has made the deletions up to this revision."""


class PassageChanges(NamedTuple):
    """What takes a store of vectors from one position to another."""

    start: Position
    end: Position
    added: list[tuple[int, list[str]]]
    """Each passage's number, and its text in parts that the embedder can read."""
    deleted: list[tuple[int, int]]
    """The first number and the length of each run of passages."""


class Nearest(NamedTuple):
    similarities: dict[str, dict[int, float]]
    """By source and passage number, on a scale from 0 for unrelated texts to 1."""
    positions: dict[str, Position]
    is_gibberish: bool


class Unavailable(Exception):
    """Semantic search cannot work now. The message is logged, so it must contain no user text or key."""


class ChromaOutage(Unavailable):
    """The Chroma server is unreachable. A monitor polls it, so callers do not need to back off."""
