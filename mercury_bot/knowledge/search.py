"""Ranks passages by words and by meaning together, and lets the re-ranker order the best of them.

The scores are added as they are, and not as ranks. BM25 is large when a query has many rare words that a
passage shares, and small when it is short, casual or in another language. So words lead where they have
evidence, and meaning leads where they have none, with one weight for every corpus.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high
from typing import Literal

from sqlalchemy import Connection

from mercury_bot.knowledge import passages
from mercury_bot.knowledge.base import KnowledgeBase
from mercury_bot.knowledge.passages import Passage
from mercury_bot.knowledge.sources import Source
from mercury_bot.knowledge.splitting import searchable_text, topic_of
from mercury_bot.search import postings
from mercury_bot.search.embedding_service import LONGEST_QUERY_CHARS
from mercury_bot.search.postings import WordScores, key_of, split_key
from mercury_bot.search.terms import query_terms, terms_of
from mercury_bot.store import Transactions
from mercury_bot.util.text import sanitize

CANDIDATES = 50
# These weights are in points of BM25: for a similarity of 1, and for one unit of the re-ranker's log-odds.
MEANING_WEIGHT = 40
RERANK_WEIGHT = 2
PHRASE_WEIGHT = 0.25
# A passage loses this much for each better one of its document, so that near ties show more documents.
REPEAT_PENALTY = 0.5
# Only this many of the best are read for phrases, and by the re-ranker.
READ_FOR_PHRASES, RERANKED = 30, 20
LEAST_SIMILARITY = 0.2
# In a corpus of a few passages, no word that it has is rare.
LEAST_WORD_WEIGHT = 2
_CODE = re.compile(r"\b(?=\w*\d)\w{4,}")

SingleRanking = Literal["words", "meaning"]


@dataclass(frozen=True)
class Match:
    passage: Passage
    score: float
    similarity: float | None
    """It is None if the passage has no vector yet, or search by meaning is not available."""
    coverage: float
    """The share of the query's words that the passage has, weighted by their rarity."""
    shared_words: int
    """A word in the title or a heading, or a code such as ERR4012, adds one more."""
    relevance: float | None = None
    """The re-ranker's log-odds that the passage answers the query."""


class Search:
    """One query over some sources. The caller has checked that the audience may read them."""

    def __init__(
        self, base: KnowledgeBase, database: Transactions, among: Sequence[Source], query: str, language: str
    ) -> None:
        self._base = base
        self._database = database
        self._among = [each for each in among if each.passages]
        self._query = sanitize(query.strip()[:LONGEST_QUERY_CHARS])
        languages = {tag for each in self._among for tag in each.languages}
        self._words = query_terms(self._query, language, languages)
        self._word_of = {term: word for word in self._words for term in word}
        self._codes = set(query_terms(" ".join(_CODE.findall(self._query)), language, languages))

    async def matches(self, limit: int, patience: float, only: SingleRanking | None = None) -> list[Match]:
        """Waits up to `patience` seconds for the embedder. `only` gives one ranking, to compare against."""
        if not (self._among and self._query):
            return []
        count = max(limit, CANDIDATES)
        words = await self._database.read(self._score_words)
        by_words = [] if only == "meaning" else words.best(count)
        similarities = {} if only == "words" else await self._similarities(by_words, count, patience)
        # A passage whose vector is still to come is taken to be as close as the middling candidate.
        usual = median_high(similarities.values()) if similarities else 0
        keys = {*by_words, *(key for key, each in similarities.items() if only or each >= LEAST_SIMILARITY)}
        scores = {
            key: (only != "meaning") * words.of(key) + MEANING_WEIGHT * similarities.get(key, usual)
            for key in keys
        }
        best = sorted(scores, key=lambda key: (-scores[key], key))[: max(limit, READ_FOR_PHRASES)]

        def describe(connection: Connection) -> list[Match]:
            found = passages.numbered(connection, self._among, [*map(split_key, best)])
            keyed = ((key_of(each.source_id, each.number), each) for each in found)
            return [
                self._match(each, scores[key], similarities.get(key), words, not only) for key, each in keyed
            ]

        return _best_first(await self._database.read(describe))

    async def reranked(self, matches: list[Match], patience: float, count: int = RERANKED) -> list[Match]:
        top = matches[:count]
        texts = [
            searchable_text(each.passage.title, each.passage.headings, each.passage.text) for each in top
        ]
        if not (top and (odds := await self._base.reranker.scores(self._query, texts, patience))):
            return matches
        scored = (
            replace(each, score=each.score + RERANK_WEIGHT * value, relevance=value)
            for each, value in zip(top, odds, strict=True)
        )
        return [*_best_first(list(scored)), *matches[count:]]

    def _score_words(self, connection: Connection) -> WordScores:
        total = sum(each.passages for each in self._among)
        mean_length = sum(each.words for each in self._among) / total
        return postings.score(connection, [each.id for each in self._among], self._words, total, mean_length)

    async def _similarities(self, also_of: list[int], count: int, patience: float) -> dict[int, float]:
        embeddings = self._base.embeddings
        if not (patience > 0 and embeddings.is_available):
            return {}
        pairs = [*map(split_key, also_of)]
        wanted = {
            each.index_key: [n for source_id, n in pairs if source_id == each.id] for each in self._among
        }
        asking = embeddings.in_background(embeddings.nearest_passages(self._query, wanted, count))
        await asyncio.wait([asking], timeout=patience)
        if not asking.done() or asking.cancelled() or not (nearest := asking.result()):
            return {}
        for source in self._among:
            self._base.vectors.note_position(source, nearest.positions[source.index_key])
        return {
            key_of(source.id, number): 0 if nearest.is_gibberish else round(similarity, 4)
            for source in self._among
            for number, similarity in nearest.similarities[source.index_key].items()
        }

    def _match(
        self, passage: Passage, score: float, similarity: float | None, words: WordScores, with_phrases: bool
    ) -> Match:
        text = searchable_text(passage.title, passage.headings, passage.text)
        held = [self._word_of.get(term, ()) for term in terms_of(text, passage.language)]
        shared, rarities = set(held) - {()}, words.rarities
        phrases = set(pairwise(self._words)).intersection(pairwise(held)) if with_phrases else set()
        bonus = PHRASE_WEIGHT * sum(max(rarities[first], rarities[second]) for first, second in phrases)
        weights = {word: rarity + LEAST_WORD_WEIGHT for word, rarity in rarities.items()}
        coverage = sum(weights[word] for word in shared) / (sum(weights.values()) or 1)
        is_its_topic = not self._word_of.keys().isdisjoint(
            terms_of(topic_of(passage.title, passage.headings), passage.language)
        )
        return Match(
            passage,
            score + bonus,
            similarity,
            coverage,
            len(shared) + (is_its_topic or bool(shared & self._codes)),
        )


def _best_first(matches: list[Match]) -> list[Match]:
    ordered = sorted(
        matches, key=lambda each: (-round(each.score, 4), each.passage.source, each.passage.path)
    )
    better, scores = Counter[int](), {}
    for each in ordered:
        scores[each] = round(each.score, 4) - REPEAT_PENALTY * better[each.passage.document_id]
        better[each.passage.document_id] += 1
    return sorted(ordered, key=lambda each: -scores[each])
