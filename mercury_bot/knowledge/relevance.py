"""Judges whether the best matches are worth showing to a model that did not ask for them."""

from dataclasses import replace

from mercury_bot.knowledge.search import MEANING_WEIGHT, Match

# Evidence is counted like a score, but with coverage in place of BM25, which grows with the corpus.
COVERAGE_WEIGHT, RELEVANCE_WEIGHT = 12, 1.5
CLEAR = 11.5
LIKELY = 7
"""This is enough for a question to a model that cannot search, for which a miss costs more than a stray."""
USUAL_RELEVANCE = -4
# Without the embedder, words are all that there is.
ENOUGH_COVERAGE = 0.35
MOST_POINTS_BEHIND = 6


def is_clear(match: Match, enough: float) -> bool:
    coverage = match.coverage * min(1, match.shared_words / 2)
    if match.similarity is None:
        return match.shared_words > 1 and coverage >= ENOUGH_COVERAGE
    relevance = USUAL_RELEVANCE if match.relevance is None else match.relevance
    evidence = MEANING_WEIGHT * match.similarity + COVERAGE_WEIGHT * coverage + RELEVANCE_WEIGHT * relevance
    return evidence >= enough


def may_be_clear(matches: list[Match], enough: float) -> bool:
    """Says whether the re-ranker is worth its time: whether a good score from it could make a match clear."""
    return any(is_clear(replace(each, relevance=0), enough) for each in matches[:3])


def clear_among(matches: list[Match], enough: float = CLEAR) -> list[Match]:
    """Takes matches with the best first. If one near the top is clear, those that score as well come too."""
    leading = [each for each in matches if each.score >= matches[0].score - MOST_POINTS_BEHIND]
    return leading if any(is_clear(each, enough) for each in leading[:3]) else []
