"""Ranks messages by their content, speaker and date, and by the messages around them."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from mercury_bot.search.corpus import Corpus
from mercury_bot.search.index import Scored, SearchIndex
from mercury_bot.search.keyword_index import bm25
from mercury_bot.search.scoring import KeywordScores, SemanticScores, standardized
from mercury_bot.search.tokenizer import STOP_WORDS, fold, is_one_letter, words_of
from mercury_bot.search.types import Floats, Integers, Mask
from mercury_bot.util import long_work
from mercury_bot.util.clock import HOUR

T = TypeVar("T")

LONGEST_PAUSE = 3 * HOUR
# The keys are offsets from a message. Earlier messages say more about it than later ones do.
NEIGHBOUR_WEIGHTS = {-2: 0.3, -1: 0.5, 1: 0.3, 2: 0.2}
# Every weight is measured in standard deviations of a ranking's scores.
MEANING_WEIGHT = 1.2
PASSAGE_WEIGHT = 0.7
NEIGHBOURS_MEANING_WEIGHT = 0.3
EPISODE_WEIGHT = 0.8
EXACT_BOOST = 6
SPEAKER_BOOST = 5
DATE_BOOST = 9
LENGTH_BOOST = 1
QUESTION_PENALTY = 0.7
ANSWER_SHARE = 0.3
# A message longer than this is understandable alone, so its context counts for less.
SELF_CONTAINED_WORDS = 50
NAME_WEIGHT = 0.5
LATER_NAME_SHARE = 0.6


class MessageContext:
    """Finds each message's neighbours and its episode, which is a run in one thread with no long pause."""

    def __init__(self, corpus: Corpus) -> None:
        self.version = corpus.version
        threads, times = np.array(corpus.threads), np.array(corpus.times)
        live = np.flatnonzero(corpus.alive)
        order = live[np.lexsort((np.array(corpus.sequences)[live], threads[live]))]
        breaks = np.diff(threads[order]) != 0
        breaks |= (threads[order][1:] < 0) | (np.abs(np.diff(times[order])) > LONGEST_PAUSE)
        in_order = np.concatenate([[0], np.cumsum(breaks)])
        self._episode_count = int(in_order[-1]) + 1
        self.episodes: Integers = np.zeros(len(threads), int)
        self.episodes[order] = in_order
        self._neighbours = {step: np.full(len(threads), -1) for step in NEIGHBOUR_WEIGHTS}
        for distance in (1, 2):
            together = in_order[distance:] == in_order[:-distance]
            earlier, later = order[:-distance][together], order[distance:][together]
            self._neighbours[distance][earlier] = later
            self._neighbours[-distance][later] = earlier

    def neighbour_values(self, values: Floats, step: int) -> Floats:
        """Returns, for each message, the value of the one `step` places later in its episode, or 0."""
        neighbours: Floats = np.append(values, np.float32(0))[self._neighbours[step]]
        return neighbours

    def neighbour_sum(self, values: Floats) -> Floats:
        shares = (share * self.neighbour_values(values, step) for step, share in NEIGHBOUR_WEIGHTS.items())
        return sum(shares, np.zeros_like(values))

    def sum_by_episode(self, values: Floats) -> Floats:
        return np.bincount(self.episodes, values, self._episode_count).astype(np.float32)


class MessageIndex(SearchIndex):
    kind = "messages"
    # This is higher than for facts, because small talk is similar to everything.
    min_similarity = 0.28
    _context: MessageContext | None = None

    async def on_thread(self, work: Callable[[], T]) -> T:
        """An archive can be far larger than a library of facts."""
        return await long_work.on_thread(f"{self.kind}/{self._space}", work)

    def _fuse(self, keyword: KeywordScores, semantic: SemanticScores, usage: Mapping[str, float]) -> Scored:
        if not self._context or self._context.version != self._corpus.version:
            self._context = MessageContext(self._corpus)
        nearby, alive, lengths = self._context, keyword.alive, keyword.lengths
        is_question = np.array(self._corpus.is_question, np.float32)
        by_speaker, names = self._named_speakers(keyword.words)
        terms = [(t.counts, t.weight * (NAME_WEIGHT if t.word in names else 1)) for t in keyword.terms]
        by_words = standardized(bm25(terms, lengths, alive), alive)
        by_meaning = MEANING_WEIGHT * standardized(semantic.scores, semantic.known)

        context = ANSWER_SHARE * nearby.neighbour_values((by_words + by_meaning) * is_question, -1)
        context += PASSAGE_WEIGHT * (_passage_scores(nearby, terms, keyword) - by_words)
        context += EPISODE_WEIGHT * _episode_scores(nearby, terms, keyword)
        context += NEIGHBOURS_MEANING_WEIGHT * nearby.neighbour_sum(by_meaning)
        scores = (
            by_words
            + by_meaning
            + context * np.minimum(1, SELF_CONTAINED_WORDS / lengths.clip(1)) ** 2
            + EXACT_BOOST * keyword.exact
            + SPEAKER_BOOST * by_speaker
            + DATE_BOOST * keyword.on_date
            + LENGTH_BOOST * np.log1p(lengths.clip(max=SELF_CONTAINED_WORDS))
            - QUESTION_PENALTY * is_question
        )

        def with_answers(matched: Mask) -> Mask:
            return matched | (nearby.neighbour_values(matched * is_question, -1) > 0)

        return scores, {
            "exact": keyword.exact,
            "words": with_answers(keyword.matched)
            | (alive & ((by_speaker > 0) | keyword.on_day | keyword.in_period)),
            "meaning": with_answers(semantic.matched),
        }

    def _named_speakers(self, words: list[str]) -> tuple[Floats, set[str]]:
        """Returns each message's speaker boost, and the names in the query. The first name counts most."""
        places, names = {}, set[str]()
        for speaker, number in self._corpus.speaker_numbers.items():
            parts = set(words_of(fold(speaker))).intersection(words) - STOP_WORDS["en"]
            if found := {part for part in parts if not is_one_letter(part)}:
                names |= found
                places[number] = min(map(words.index, found))
        shares = np.zeros(len(self._corpus.speaker_numbers) + 1, np.float32)
        for number, place in places.items():
            shares[number] = 1 if place == min(places.values()) else LATER_NAME_SHARE
        return shares[np.array(self._corpus.speakers)], names


def _passage_scores(
    nearby: MessageContext, terms: list[tuple[Floats, float]], keyword: KeywordScores
) -> Floats:
    """Scores each message with its neighbours, since a query's words are often spread over several."""
    widened = ((counts + nearby.neighbour_sum(counts), weight) for counts, weight in terms)
    scores = bm25(widened, keyword.lengths + nearby.neighbour_sum(keyword.lengths), keyword.alive)
    return standardized(scores, keyword.alive)


def _episode_scores(
    nearby: MessageContext, terms: list[tuple[Floats, float]], keyword: KeywordScores
) -> Floats:
    sizes = nearby.sum_by_episode(keyword.lengths * keyword.alive)
    scores = bm25(((nearby.sum_by_episode(counts), weight) for counts, weight in terms), sizes, sizes > 0)
    return standardized(scores, sizes > 0)[nearby.episodes]
