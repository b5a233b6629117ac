"""Which messages were said next to which."""

import numpy as np

from mercury_bot.search.corpus import Corpus
from mercury_bot.search.types import Floats, Integers
from mercury_bot.util.clock import HOUR

LONGEST_PAUSE = 3 * HOUR
# By a neighbour's place. What came before says more about a message than what came after.
SHARES = {-2: 0.3, -1: 0.5, 1: 0.3, 2: 0.2}


class Surroundings:
    """A sitting is a stretch of one thread with no long pause. Neighbours belong to the same sitting."""

    def __init__(self, corpus: Corpus) -> None:
        self.version = corpus.version
        threads, moments = np.array(corpus.threads), np.array(corpus.moments)
        live = np.flatnonzero(corpus.alive)
        order = live[np.lexsort((np.array(corpus.turns)[live], threads[live]))]
        breaks = np.diff(threads[order]) != 0
        breaks |= (threads[order][1:] < 0) | (np.abs(np.diff(moments[order])) > LONGEST_PAUSE)
        in_order = np.concatenate([[0], np.cumsum(breaks)])
        self._sitting_count = int(in_order[-1]) + 1
        self.sittings: Integers = np.zeros(len(threads), int)
        self.sittings[order] = in_order
        self._neighbours = {step: np.full(len(threads), -1) for step in SHARES}
        for distance in (1, 2):
            together = in_order[distance:] == in_order[:-distance]
            earlier, later = order[:-distance][together], order[distance:][together]
            self._neighbours[distance][earlier] = later
            self._neighbours[-distance][later] = earlier

    def of_neighbour(self, values: Floats, step: int) -> Floats:
        """For each message, the value of the one `step` places after it, or 0."""
        neighbours: Floats = np.append(values, np.float32(0))[self._neighbours[step]]
        return neighbours

    def of_neighbours(self, values: Floats) -> Floats:
        shares = (share * self.of_neighbour(values, step) for step, share in SHARES.items())
        return sum(shares, np.zeros_like(values))

    def by_sitting(self, values: Floats) -> Floats:
        return np.bincount(self.sittings, values, self._sitting_count).astype(np.float32)
