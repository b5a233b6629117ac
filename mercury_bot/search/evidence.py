"""What speaks for each document, before facts and messages weigh it in their own ways."""

import math
from dataclasses import dataclass

import numpy as np
import regex

from mercury_bot.search.corpus import Corpus
from mercury_bot.search.dates import dates_in, nearness
from mercury_bot.search.language import fold, is_unspaced, languages_of, words_of
from mercury_bot.search.meaning import IMAGINED_STRANGERS
from mercury_bot.search.types import Embedded, Flags, Floats, Integers
from mercury_bot.search.words import Term, bm25

FLOOR_GROWTH = 0.0125
FLOOR_FOR_NOISE = 0.85
LEAST_SHARE_OF_BEST = 0.55
_SURROUNDINGS = " \"'“”„«»‘`?!.,;:¿¡。？！「」"
_WORD_LETTER = regex.compile(r"[\p{L}\p{N}]")


@dataclass(frozen=True, slots=True)
class Wording:
    """Every array has one value for each slot of that version of the corpus."""

    version: int
    words: list[str]
    terms: list[Term]
    alive: Flags
    moments: Integers
    lengths: Floats
    exact: Flags
    matched: Flags
    scores: Floats
    on_date: Floats
    """From 0 to 1: said around a date that the query names, or mentioning it."""
    on_day: Flags


@dataclass(frozen=True, slots=True)
class Meaning:
    known: Flags
    matched: Flags
    scores: Floats


def by_wording(corpus: Corpus, query: str, language: str) -> Wording:
    folded = fold(query)
    words = words_of(folded)
    alive, moments, lengths = np.array(corpus.alive, bool), np.array(corpus.moments), corpus.words.lengths
    terms = corpus.words.terms(words, languages_of(words, language), alive)
    matched = np.zeros(len(alive), bool)
    for term in terms:
        if term.is_telling:
            matched |= term.matched
    scores = bm25(((term.counts, term.weight) for term in terms), lengths, alive)
    exact = _exact(corpus, folded.strip(_SURROUNDINGS) or folded, words)
    dates = dates_in(folded)
    on_date = nearness(dates, moments)
    holders = {term.word: term.matched for term in terms}
    for date in dates:
        if all(word in holders for word in date.written):
            on_date[np.all([holders[word] for word in date.written], axis=0)] = 1
    on_day = nearness([date for date in dates if date.day], moments) == 1
    return Wording(
        corpus.version, words, terms, alive, moments, lengths, exact, matched, scores, on_date, on_day
    )


def by_meaning(corpus: Corpus, query: Embedded | None, alive: Flags, floor: float) -> Meaning:
    if query is None:
        return Meaning(alive & False, alive & False, np.zeros(len(alive), np.float32))
    plain, centred = corpus.matrix_for(query).compare(query, len(alive))
    known = alive & np.isfinite(plain)
    # The more documents, the nearer the nearest is by chance.
    floor = FLOOR_FOR_NOISE if query.is_noise else floor + FLOOR_GROWTH * math.log(len(corpus.by_key))
    floor = max(floor, LEAST_SHARE_OF_BEST * float(plain.max(where=known, initial=0)))
    # A text's vector varies in its last digits with its batch, which must not break a tie.
    return Meaning(known, known & (plain >= floor), np.where(known, centred, 0).round(4))


def standardized(scores: Floats, among: Flags) -> Floats:
    """In standard deviations from the mean, and 0 outside `among`."""
    sample = np.concatenate([scores[among], np.zeros(IMAGINED_STRANGERS, scores.dtype)])
    return np.where(among, (scores - sample.mean()) / max(float(sample.std()), 1e-6), 0)


def best_first(scores: Floats, among: Flags, moments: Integers, limit: int) -> Integers:
    """Slots. The newer wins a tie."""
    slots = np.flatnonzero(among)
    if len(slots) > limit:
        slots = slots[scores[slots] >= np.partition(scores[slots], -limit)[-limit]]
    return slots[np.lexsort((slots, moments[slots], scores[slots]))[::-1][:limit]]


def _exact(corpus: Corpus, phrase: str, words: list[str]) -> Flags:
    exact = np.zeros(len(corpus.entries), bool)
    for slot in corpus.words.holding(words) if words else range(len(exact)):
        entry = corpus.entries[slot]
        if entry and phrase in entry.folded:
            exact[slot] = len(words) < 2 or _stands_alone(phrase, entry.folded)
    return exact


def _stands_alone(phrase: str, text: str) -> bool:
    start = -1
    while (start := text.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        if not (_joined(text[start - 1 : start], phrase[0]) or _joined(phrase[-1], text[end : end + 1])):
            return True
    return False


def _joined(*letters: str) -> bool:
    return all(_WORD_LETTER.match(letter) and not is_unspaced(letter) for letter in letters)
