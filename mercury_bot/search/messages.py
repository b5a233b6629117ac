"""Ranking messages: by what they say, who said it, when, and what was said around them."""

from collections.abc import Mapping

import numpy as np

from mercury_bot.search.corpus import Corpus
from mercury_bot.search.evidence import Meaning, Wording, standardized
from mercury_bot.search.index import Index, Scored
from mercury_bot.search.language import GRAMMAR_WORDS, fold, is_one_letter, words_of
from mercury_bot.search.types import Flags, Floats, Integers
from mercury_bot.search.words import bm25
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


# Every weight is in standard deviations of a ranking's scores.
MEANING_WEIGHT = 1.2
PASSAGE_WEIGHT = 0.7
NEIGHBOURS_MEANING_WEIGHT = 0.3
SITTING_WEIGHT = 0.8
EXACT_BOOST = 6
SPEAKER_BOOST = 5
DATE_BOOST = 9
SUBSTANCE_BOOST = 1
QUESTION_PENALTY = 0.7
ANSWER_SHARE = 0.3
# A longer message says what it is about by itself.
SELF_CONTAINED_WORDS = 50
NAME_WEIGHT = 0.5
LATER_NAME_SHARE = 0.6


class MessageIndex(Index):
    kind = "messages"
    # Small talk is close to everything.
    floor = 0.28
    _surroundings: Surroundings | None = None

    def _fuse(self, wording: Wording, meaning: Meaning, usage: Mapping[str, float]) -> Scored:
        if not self._surroundings or self._surroundings.version != self._corpus.version:
            self._surroundings = Surroundings(self._corpus)
        around, alive, lengths = self._surroundings, wording.alive, wording.lengths
        asks = np.array(self._corpus.asks, np.float32)
        by_speaker, names = self._named_speakers(wording.words)
        terms = [(t.counts, t.weight * (NAME_WEIGHT if t.word in names else 1)) for t in wording.terms]
        by_words = standardized(bm25(terms, lengths, alive), alive)
        by_meaning = MEANING_WEIGHT * standardized(meaning.scores, meaning.known)

        context = ANSWER_SHARE * around.of_neighbour((by_words + by_meaning) * asks, -1)
        context += PASSAGE_WEIGHT * (_of_passages(around, terms, wording) - by_words)
        context += SITTING_WEIGHT * _of_sittings(around, terms, wording)
        context += NEIGHBOURS_MEANING_WEIGHT * around.of_neighbours(by_meaning)
        scores = (
            by_words
            + by_meaning
            + context * np.minimum(1, SELF_CONTAINED_WORDS / lengths.clip(1)) ** 2
            + EXACT_BOOST * wording.exact
            + SPEAKER_BOOST * by_speaker
            + DATE_BOOST * wording.on_date
            + SUBSTANCE_BOOST * np.log1p(lengths.clip(max=SELF_CONTAINED_WORDS))
            - QUESTION_PENALTY * asks
        )

        def with_answers(matched: Flags) -> Flags:
            return matched | (around.of_neighbour(matched * asks, -1) > 0)

        return scores, {
            "exact": wording.exact,
            "words": with_answers(wording.matched) | (alive & ((by_speaker > 0) | wording.on_day)),
            "meaning": with_answers(meaning.matched),
        }

    def _named_speakers(self, words: list[str]) -> tuple[Floats, set[str]]:
        """Each message's share of the boost, and the words that are names. The first named is the subject."""
        places, names = {}, set[str]()
        for speaker, number in self._corpus.speaker_numbers.items():
            parts = set(words_of(fold(speaker))).intersection(words) - GRAMMAR_WORDS["en"]
            if found := {part for part in parts if not is_one_letter(part)}:
                names |= found
                places[number] = min(map(words.index, found))
        shares = np.zeros(len(self._corpus.speaker_numbers) + 1, np.float32)
        for number, place in places.items():
            shares[number] = 1 if place == min(places.values()) else LATER_NAME_SHARE
        return shares[np.array(self._corpus.speakers)], names


def _of_passages(around: Surroundings, terms: list[tuple[Floats, float]], wording: Wording) -> Floats:
    """By the words of each message with its neighbours, among which a question's words are often spread."""
    widened = ((counts + around.of_neighbours(counts), weight) for counts, weight in terms)
    scores = bm25(widened, wording.lengths + around.of_neighbours(wording.lengths), wording.alive)
    return standardized(scores, wording.alive)


def _of_sittings(around: Surroundings, terms: list[tuple[Floats, float]], wording: Wording) -> Floats:
    sizes = around.by_sitting(wording.lengths * wording.alive)
    scores = bm25(((around.by_sitting(counts), weight) for counts, weight in terms), sizes, sizes > 0)
    return standardized(scores, sizes > 0)[around.sittings]
