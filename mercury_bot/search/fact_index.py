"""Ranks facts by reciprocal rank fusion of exact matches, keywords, meaning and past usage."""

from collections.abc import Mapping

import numpy as np

from mercury_bot.search.index import Scored, SearchIndex
from mercury_bot.search.scoring import KeywordScores, SemanticScores, best_first, standardized
from mercury_bot.search.types import Floats, Integers, Mask

RRF_K = 60
RERANKED = 30
USAGE_WEIGHT = 0.1
# This boost is measured in standard deviations of a ranking's scores.
DATE_BOOST = 2.5
RERANK_MEANING_WEIGHT = 2


class FactIndex(SearchIndex):
    kind = "facts"
    min_similarity = 0.2

    def _fuse(self, keyword: KeywordScores, semantic: SemanticScores, usage: Mapping[str, float]) -> Scored:
        matched = keyword.matched | keyword.in_period
        found = keyword.exact | matched | semantic.matched
        used = np.zeros(len(found), np.float32)
        for key, weight in usage.items():
            if entry := self._corpus.by_key.get(key):
                used[entry.slot] = weight
        reasons = {
            "exact": keyword.exact,
            "words": matched,
            "meaning": semantic.matched,
            "usage": found & (used > 0),
        }
        by_words = standardized(keyword.scores, keyword.alive) + DATE_BOOST * keyword.on_date
        by_meaning = standardized(semantic.scores, semantic.known) + DATE_BOOST * keyword.on_date
        scores = _reciprocal_ranks(by_words, matched | keyword.exact)
        scores += _reciprocal_ranks(by_meaning, found & semantic.known)
        top = best_first(scores, found, keyword.times, RERANKED)
        _rerank(scores, top, by_words + RERANK_MEANING_WEIGHT * by_meaning)
        scores += _reciprocal_ranks(by_words, keyword.exact)
        scores += USAGE_WEIGHT * _reciprocal_ranks(used, reasons["usage"])
        return scores, reasons


def _rerank(scores: Floats, top: Integers, margins: Floats) -> None:
    """Reorders the top results by `margins`, because rank fusion ignores how far ahead a fact was."""
    ranks = _ranks(margins[top])
    # The tiny subtraction keeps two equal scores in their new order.
    scores[top] = scores[top][ranks] - 1e-12 * ranks


def _reciprocal_ranks(scores: Floats, among: Mask) -> Floats:
    reciprocals = np.zeros(len(scores))
    reciprocals[among] = 1 / (RRF_K + 1 + _ranks(scores[among]))
    return reciprocals


def _ranks(scores: Floats) -> Integers:
    """Returns ranks starting at 0. Equal scores share a rank, so that age can break the tie later."""
    return np.searchsorted(np.sort(-scores), -scores)
