"""Computes each document's keyword and semantic scores, which the fact and message indexes combine."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import regex

from mercury_bot.search.corpus import SMOOTHING_DOCUMENTS, Corpus
from mercury_bot.search.dates import date_proximity, dates_in, local_days
from mercury_bot.search.keyword_index import Term, bm25
from mercury_bot.search.relative_dates import periods_in
from mercury_bot.search.tokenizer import fold, is_unspaced, languages_of, words_of
from mercury_bot.search.types import Embeddings, Floats, Integers, Mask
from mercury_bot.util import clock
from mercury_bot.util.long_work import in_steps

MIN_SIMILARITY_GROWTH = 0.0125
MIN_SIMILARITY_FOR_GIBBERISH = 0.85
LEAST_SHARE_OF_BEST = 0.55
_OUTER_PUNCTUATION = " \"'“”„«»‘`?!.,;:¿¡。？！「」"
_EPOCH = datetime.fromtimestamp(0, UTC).date()
_WORD_LETTER = regex.compile(r"[\p{L}\p{N}]")


@dataclass(frozen=True, slots=True)
class KeywordScores:
    """The keyword evidence for a query. Each array has one value per slot of this version of the corpus."""

    version: int
    words: list[str]
    terms: list[Term]
    alive: Mask
    times: Integers
    lengths: Floats
    exact: Mask
    matched: Mask
    scores: Floats
    on_date: Floats
    """From 0 to 1: how close the document is to a date in the query. Mentioning the date scores 1."""
    on_day: Mask
    in_period: Mask
    """Whether the document is from a period such as "yesterday" that the query names."""


@dataclass(frozen=True, slots=True)
class SemanticScores:
    known: Mask
    matched: Mask
    scores: Floats


def score_keywords(corpus: Corpus, query: str, language: str, zone: str) -> KeywordScores:
    folded = fold(query)
    words = words_of(folded)
    alive, times, lengths = np.array(corpus.alive, bool), np.array(corpus.times), corpus.words.lengths
    today = datetime.fromtimestamp(clock.now() / clock.SECOND, ZoneInfo(zone)).date()
    periods, undated = periods_in(folded, today, languages_of(words, language)[0] == "fr")
    dates = dates_in(folded)
    days, in_period = local_days(times, zone) if dates or periods else times, alive & False
    for first, last in periods:
        in_period |= alive & (days >= (first - _EPOCH).days) & (days <= (last - _EPOCH).days)
    if in_period.any():  # A message that says "yesterday" was most likely written on another day.
        words = words_of(undated)
    terms = corpus.words.terms(words, languages_of(words, language), alive)
    matched = np.zeros(len(alive), bool)
    for term in terms:
        if term.is_distinctive:
            matched |= term.matched
    scores = bm25(((term.counts, term.weight) for term in terms), lengths, alive)
    exact = _exact(corpus, folded.strip(_OUTER_PUNCTUATION) or folded, words)
    on_date = np.maximum(date_proximity(dates, days), in_period)
    slots_by_word = {term.word: term.matched for term in terms}
    for date in dates:
        if all(word in slots_by_word for word in date.written):
            on_date[np.all([slots_by_word[word] for word in date.written], axis=0)] = 1
    on_day = date_proximity([date for date in dates if date.day], days) == 1
    return KeywordScores(
        corpus.version,
        words,
        terms,
        alive,
        times,
        lengths,
        exact,
        matched,
        scores,
        on_date,
        on_day,
        in_period,
    )


def score_semantics(
    corpus: Corpus, query: Embeddings | None, alive: Mask, min_similarity: float
) -> SemanticScores:
    if query is None:
        return SemanticScores(alive & False, alive & False, np.zeros(len(alive), np.float32))
    plain, centred = corpus.matrix_for(query).compare(query, len(alive))
    known = alive & np.isfinite(plain)
    # The threshold grows with the corpus, because more documents make a chance match likelier.
    min_similarity = (
        MIN_SIMILARITY_FOR_GIBBERISH
        if query.is_gibberish
        else min_similarity + MIN_SIMILARITY_GROWTH * math.log(len(corpus.by_key))
    )
    min_similarity = max(min_similarity, LEAST_SHARE_OF_BEST * float(plain.max(where=known, initial=0)))
    # Scores are rounded, because a vector's last digits vary with its batch and must not break a tie.
    return SemanticScores(known, known & (plain >= min_similarity), np.where(known, centred, 0).round(4))


def standardized(scores: Floats, among: Mask) -> Floats:
    """Returns z-scores for the slots in `among`, and 0 for the others."""
    sample = np.concatenate([scores[among], np.zeros(SMOOTHING_DOCUMENTS, scores.dtype)])
    return np.where(among, (scores - sample.mean()) / max(float(sample.std()), 1e-6), 0)


def best_first(scores: Floats, among: Mask, times: Integers, limit: int) -> Integers:
    """Returns the best slots in order. The newer document wins a tie."""
    slots = np.flatnonzero(among)
    if len(slots) > limit:
        slots = slots[scores[slots] >= np.partition(scores[slots], -limit)[-limit]]
    return slots[np.lexsort((slots, times[slots], scores[slots]))[::-1][:limit]]


def _exact(corpus: Corpus, phrase: str, words: list[str]) -> Mask:
    exact = np.zeros(len(corpus.entries), bool)
    for slot in in_steps(corpus.words.candidate_slots(words) if words else range(len(exact))):
        entry = corpus.entries[slot]
        if entry and phrase in entry.folded:
            exact[slot] = len(words) < 2 or _has_word_boundaries(phrase, entry.folded)
    return exact


def _has_word_boundaries(phrase: str, text: str) -> bool:
    start = -1
    while (start := text.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        if not (
            _are_word_letters(text[start - 1 : start], phrase[0])
            or _are_word_letters(phrase[-1], text[end : end + 1])
        ):
            return True
    return False


def _are_word_letters(*letters: str) -> bool:
    return all(_WORD_LETTER.match(letter) and not is_unspaced(letter) for letter in letters)
