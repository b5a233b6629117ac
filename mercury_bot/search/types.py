from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Document:
    key: str
    text: str
    at: int
    speaker: str | None = None
    thread: int | None = None
    """The conversation. Its documents are put in the order in which they were said."""


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    score: float
    reasons: tuple[str, ...]
    """Of "exact", "words", "meaning" and "usage"."""


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: list[Hit]
    by_meaning: bool
    """False when meaning was off, unavailable or too slow."""


class Piece(NamedTuple):
    """As much of a document as one vector stands for."""

    id: str
    document_digest: str
    text: str


@dataclass(frozen=True, slots=True)
class Embedded:
    stamp: str
    """Vectors can be compared only if they have the same."""
    vectors: Floats
    unrelated: float
    """The similarity that this embedder gives to texts with nothing in common."""
    is_noise: bool = False
    """Of a query: the embedder made no more of it than of random letters."""


class Unavailable(Exception):
    """Why search by meaning cannot work now. It is logged, so it holds no user text and no key."""


class Outage(Unavailable):
    """The Chroma server is away. It is watched, so there is no need to back off."""
