"""Finds the passages of a long text that best match some words, in one pass and without an index."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mercury_bot.attachments.outline import POSITION
from mercury_bot.search.tokenizer import fold, is_unspaced, keywords

PASSAGE_CHARS = 900
MOST_TERMS = 30
STEM_LETTERS = 4
MOST_PASSAGES = 8
MOST_KINDS_OF_MATCH = 500
_BREAK = re.compile(rf"(?m)^(?:({POSITION})|#{{1,6}} )")


class Passage(NamedTuple):
    offset: int
    position: str
    """The page, slide or sheet that it is on."""
    text: str


def best_passages(query: str, parts: Iterable[str]) -> list[Passage]:
    search = _Search(query)
    for part in parts:
        search.feed(part)
    return search.best()[:MOST_PASSAGES]


class _Search:
    """Holds only the best few passages for each set of matching words."""

    def __init__(self, query: str) -> None:
        words = [*dict.fromkeys(keywords(query[:2000]))][:MOST_TERMS]
        self._terms = [*map(_pattern, words)]
        self._query = fold(query[:2000])
        self._found: dict[frozenset[int], list[tuple[int, Passage]]] = {}
        self._passages_with = Counter[int]()
        self._count = self._offset = 0
        self._position = ""

    def feed(self, part: str) -> None:
        for passage in self._split(part):
            folded = fold(f"{passage.position} {passage.text}")
            hits = {at: len(term.findall(folded)) for at, term in enumerate(self._terms)}
            # The query as it stands counts as one more word.
            hits[-1] = folded.count(self._query) if self._query else 0
            matching = frozenset(at for at, count in hits.items() if count)
            self._count += 1
            self._passages_with.update(matching)
            if matching:
                self._make_room()
                (kept := self._found.setdefault(matching, [])).append((-sum(hits.values()), passage))
                kept[:] = sorted(kept)[:MOST_PASSAGES]
        self._offset += len(part)

    def best(self) -> list[Passage]:
        """Returns passages with rare words first, down to half of the best one's score."""
        ranked = sorted(self._found, key=self._score, reverse=True)
        good = (each for each in ranked if self._score(each) >= self._score(ranked[0]) / 2)
        return [passage for each in good for _, passage in self._found[each]]

    def _score(self, matching: frozenset[int]) -> float:
        return sum(math.log(1 + self._count / self._passages_with[at]) for at in matching)

    def _make_room(self) -> None:
        if len(self._found) >= MOST_KINDS_OF_MATCH:
            for weak in sorted(self._found, key=self._score)[: MOST_KINDS_OF_MATCH // 2]:
                del self._found[weak]

    def _split(self, part: str) -> Iterator[Passage]:
        start = 0
        while start < len(part):
            end = min(len(part), start + PASSAGE_CHARS)
            if (opening := _BREAK.match(part, start)) and opening[1]:
                self._position = opening[1]
            breaks = (each for each in _BREAK.finditer(part, start + 1, end + 40) if each.start() <= end)
            # A heading starts a passage, unless it would leave only a page's number before it.
            if found := next((each for each in breaks if each[1] or each.start() > start + 100), None):
                end = found.start()
            elif end < len(part):
                cuts = (part.rfind(mark, start + PASSAGE_CHARS // 3, end) + 1 for mark in ("\n", ". ", " "))
                end = next(filter(None, cuts), end)
            yield Passage(self._offset + start, self._position, part[start:end].strip())
            start = end


def _pattern(word: str) -> re.Pattern[str]:
    """A word matches by its start, so that its other forms do too. A number matches whole."""
    if is_unspaced(word):
        return re.compile(re.escape(word))
    stem = word[: max(STEM_LETTERS, len(word) - 3)] if word.isalpha() else word
    # The test of what precedes comes last, so that the search can skip to the stem.
    start = rf"{re.escape(stem)}(?<!\w.{{{len(stem)}}})"
    return re.compile(start if word.isalpha() and len(word) > 2 else rf"{start}(?!\w)")
