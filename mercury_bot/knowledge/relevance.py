"""Judges whether a match is worth showing to a model that did not ask for it."""

from mercury_bot.knowledge.search import Match

# A passage needs one of these: close in meaning, rich in the message's words, or fair on both counts.
CLOSE, FAIR = 0.45, 0.33
MOST_WORDS, SOME_WORDS = 0.6, 0.3
# Without the embedder, words are all that there is.
WORDS_ALONE = 0.3
LEAST_RELEVANCE = -6.5
MOST_POINTS_BEHIND = 8


def is_clear(match: Match) -> bool:
    if match.relevance is not None and match.relevance < LEAST_RELEVANCE:
        return False
    if match.similarity is None:
        return match.coverage >= MOST_WORDS or (match.coverage >= WORDS_ALONE and match.shared_words > 1)
    has_the_words = match.coverage >= MOST_WORDS and match.shared_words > 1
    return (
        match.similarity >= CLOSE
        or has_the_words
        or (match.similarity >= FAIR and match.coverage >= SOME_WORDS)
    )


def clear_among(matches: list[Match]) -> list[Match]:
    """Takes matches with the best first. If one near the top is clear, those that score as well come too."""
    leading = [each for each in matches if each.score >= matches[0].score - MOST_POINTS_BEHIND]
    return leading if any(map(is_clear, leading[:3])) else []
