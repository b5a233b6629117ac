"""Ranking facts: reciprocal rank fusion of exact text, words, meaning and usage."""

from collections.abc import Mapping

import numpy as np

from mercury_bot.search.evidence import Meaning, Wording, best_first, standardized
from mercury_bot.search.index import Index, Scored
from mercury_bot.search.types import Flags, Floats, Integers

K = 60
HEAD = 30
USAGE_WEIGHT = 0.1
# In standard deviations of a ranking's scores.
DATE_BOOST = 2.5
HEAD_MEANING_WEIGHT = 2


class FactIndex(Index):
    kind = "facts"
    floor = 0.2

    def _fuse(self, wording: Wording, meaning: Meaning, usage: Mapping[str, float]) -> Scored:
        found = wording.exact | wording.matched | meaning.matched
        used = np.zeros(len(found), np.float32)
        for key, weight in usage.items():
            if entry := self._corpus.by_key.get(key):
                used[entry.slot] = weight
        reasons = {
            "exact": wording.exact,
            "words": wording.matched,
            "meaning": meaning.matched,
            "usage": found & (used > 0),
        }
        by_words = standardized(wording.scores, wording.alive) + DATE_BOOST * wording.on_date
        by_meaning = standardized(meaning.scores, meaning.known) + DATE_BOOST * wording.on_date
        scores = _reciprocal_ranks(by_words, wording.matched | wording.exact)
        scores += _reciprocal_ranks(by_meaning, found & meaning.known)
        head = best_first(scores, found, wording.moments, HEAD)
        _rerank(scores, head, by_words + HEAD_MEANING_WEIGHT * by_meaning)
        scores += _reciprocal_ranks(by_words, wording.exact)
        scores += USAGE_WEIGHT * _reciprocal_ranks(used, reasons["usage"])
        return scores, reasons


def _rerank(scores: Floats, head: Integers, merits: Floats) -> None:
    """Ranks forget how far ahead a fact was. The head's sums are dealt out again by that margin."""
    places = _places(merits[head])
    # The hair keeps two equal sums in their new order.
    scores[head] = scores[head][places] - 1e-12 * places


def _reciprocal_ranks(scores: Floats, among: Flags) -> Floats:
    reciprocals = np.zeros(len(scores))
    reciprocals[among] = 1 / (K + 1 + _places(scores[among]))
    return reciprocals


def _places(scores: Floats) -> Integers:
    """From 0. Equal scores share a place, so that age can break the tie at the end."""
    return np.searchsorted(np.sort(-scores), -scores)
